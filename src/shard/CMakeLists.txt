psifos_library(shard SOURCES estimates.cpp membership.cpp merge.cpp reader.cpp
  LINK psifos_json_document psifos_run)
# The JSON library is slow to optimise further.
set_source_files_properties(reader.cpp PROPERTIES COMPILE_OPTIONS -O1)
