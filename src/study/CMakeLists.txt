psifos_library(study SOURCES angle_columns.cpp batched_rows.cpp convergence.cpp gradient.cpp parameter_shift.cpp row.cpp series.cpp sweep.cpp
  LINK psifos_run)
