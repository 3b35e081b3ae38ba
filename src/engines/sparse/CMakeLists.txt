psifos_library(
  sparse
  SOURCES branch.cpp engine.cpp expectations.cpp gate_order.cpp readout.cpp saving.cpp small_outputs.cpp
          sparser_basis.cpp state.cpp table.cpp
  LINK psifos_engine_interface)
