psifos_library(study SOURCES convergence.cpp gradient.cpp parameter_shift.cpp row.cpp series.cpp sweep.cpp
  LINK psifos_run)
