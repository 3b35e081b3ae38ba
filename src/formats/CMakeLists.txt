psifos_add_subfolders()

find_package(nlohmann_json REQUIRED)

psifos_library(formats
  SOURCES circuit_file.cpp convergence_text.cpp noise_file.cpp observables.cpp plan_json.cpp plan_text.cpp
          result_json.cpp result_text.cpp shard_json.cpp shard_reader.cpp small_demand.cpp
          state_file.cpp sweep_table.cpp table_cells.cpp
  LINK psifos_json_document psifos_machine psifos_qasm psifos_qsim psifos_result psifos_stim)
# The JSON library is slow to optimise, and noise files are small.
set_source_files_properties(noise_file.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(shard_reader.cpp PROPERTIES COMPILE_OPTIONS -O1)

psifos_library(shot_formats SOURCES detector_list.cpp shot_formats.cpp LINK psifos_result)
