psifos_add_subfolders()

psifos_library(run
  SOURCES batch_job.cpp fingerprint.cpp inputs.cpp job.cpp monitor.cpp product.cpp readout_errors.cpp recombine.cpp resumable.cpp
          shard_tally.cpp small_product.cpp stage_runner.cpp stage_recovery.cpp
  LINK psifos_formats psifos_plan)
