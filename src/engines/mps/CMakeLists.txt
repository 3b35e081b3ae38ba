psifos_library(mps
  SOURCES chain.cpp engine.cpp estimate.cpp expectations.cpp fusion.cpp gauge.cpp grouping.cpp listing.cpp losses.cpp
          meter.cpp order.cpp router.cpp saving.cpp splits.cpp state.cpp subsystems.cpp sums.cpp walks.cpp
  LINK psifos_engine_interface psifos_linalg)
