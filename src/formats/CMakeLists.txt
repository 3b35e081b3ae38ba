psifos_add_subfolders()

psifos_library(text SOURCES limits.cpp text.cpp)
psifos_library(files SOURCES atomic_file.cpp)
psifos_library(observables SOURCES observables.cpp LINK psifos_qasm)
psifos_library(sweep_table SOURCES sweep_table.cpp table_cells.cpp LINK psifos_text)

find_package(nlohmann_json REQUIRED)
psifos_library(results SOURCES result_json.cpp result_text.cpp shard_json.cpp LINK psifos_shard nlohmann_json::nlohmann_json)
psifos_library(json_document SOURCES json_document.cpp LINK psifos_text nlohmann_json::nlohmann_json)
psifos_library(noise_file SOURCES noise_file.cpp LINK psifos_circuit psifos_json_document)
# The file is small, and the JSON library is slow to optimise.
set_source_files_properties(noise_file.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(json_document.cpp PROPERTIES COMPILE_OPTIONS -O1)
