psifos_library(executor
  SOURCES branches.cpp distribution.cpp executor.cpp outcome_guard.cpp outcomes.cpp program.cpp saved_results.cpp
          state_file.cpp trajectories.cpp
  LINK psifos_checkpoint psifos_circuit psifos_files psifos_machine psifos_trajectory)
psifos_library(options SOURCES option_table.cpp LINK psifos_engines psifos_text)
psifos_library(run
  SOURCES batch.cpp fingerprint.cpp gradient.cpp growing_state.cpp in_memory.cpp job.cpp monitor.cpp parameter_shift.cpp product.cpp
          readout.cpp recombine.cpp resumable.cpp run.cpp shard_record.cpp shot_batches.cpp stage_runner.cpp
          starting_engine.cpp sweep.cpp
  LINK psifos_adjoint psifos_executor psifos_noise_file psifos_observables psifos_options psifos_plan
       psifos_sweep_table)
