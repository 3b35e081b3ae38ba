psifos_library(near_clifford_tableaus
  SOURCES compile.cpp dry_run.cpp encoder.cpp framed_vector.cpp matrix_forms.cpp outcomes.cpp phase_keeper.cpp
          state.cpp
  LINK psifos_execute psifos_stabilizer)
