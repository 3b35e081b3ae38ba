find_package(Eigen3 REQUIRED NO_MODULE)

psifos_library(execute
  SOURCES branches.cpp branching.cpp channel_branches.cpp ensemble.cpp executor.cpp flat_code.cpp
          fold_feedback.cpp growing_state.cpp initial_state.cpp loop_turns.cpp methods.cpp outcome_guard.cpp
          program.cpp rehearsal.cpp sampled_rows.cpp saved_execution.cpp saved_gates.cpp shot_batches.cpp
          spectrum.cpp state.cpp state_trial.cpp trajectories.cpp trajectory_costs.cpp trial.cpp
          unraveling.cpp
  LINK psifos_machine psifos_record psifos_result)
target_link_libraries(psifos_execute PRIVATE Eigen3::Eigen)
# Eigen is slow to compile, and the matrices are finite, so complex products need not check for NaN.
set_source_files_properties(spectrum.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
