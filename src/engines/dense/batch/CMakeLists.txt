psifos_library(dense_batch
  SOURCES costs.cpp drafter.cpp gates.cpp outputs.cpp rows.cpp scheduler.cpp
  LINK psifos_engine_interface)
