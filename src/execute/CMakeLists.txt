psifos_library(execute
  SOURCES branches.cpp branching.cpp channel_branches.cpp executor.cpp flat_code.cpp fold_feedback.cpp
          growing_state.cpp initial_state.cpp loop_turns.cpp methods.cpp outcome_guard.cpp program.cpp rehearsal.cpp
          sampled_rows.cpp saved_execution.cpp saved_gates.cpp shot_batches.cpp state.cpp state_trial.cpp
          trajectories.cpp trial.cpp unraveling.cpp
  LINK psifos_machine psifos_record psifos_result)
