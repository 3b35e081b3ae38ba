find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

psifos_library(checkpoint
  SOURCES checkpoint.cpp contents.cpp growing_file.cpp lists.cpp pace.cpp storage.cpp stream.cpp LINK psifos_base)
target_include_directories(psifos_checkpoint SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
