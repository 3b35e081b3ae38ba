psifos_library(pauli
  SOURCES bits_as_qubits.cpp cost.cpp engine.cpp propagator.cpp saving.cpp step_queue.cpp steps.cpp sum.cpp wide_step.cpp
  LINK psifos_engine_interface)
