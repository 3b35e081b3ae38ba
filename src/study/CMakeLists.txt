psifos_library(study SOURCES batch.cpp convergence.cpp gradient.cpp parameter_shift.cpp row.cpp sweep.cpp
  LINK psifos_run)
