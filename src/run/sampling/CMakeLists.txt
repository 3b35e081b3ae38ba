psifos_library(sampling
  SOURCES batched_shots.cpp circuit_forms.cpp job.cpp kernel_shots.cpp noiseless.cpp rotated_groups.cpp
          shot_source.cpp silenced_program.cpp squeezed_rows.cpp stream_sink.cpp tally_sink.cpp whole_job.cpp
  LINK psifos_record psifos_run psifos_shot_formats)
