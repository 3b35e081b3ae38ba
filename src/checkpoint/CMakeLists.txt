find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

psifos_library(checkpoint_format SOURCES contents.cpp stream.cpp values.cpp)
target_include_directories(psifos_checkpoint_format SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
psifos_library(checkpoint SOURCES checkpoint.cpp pace.cpp storage.cpp LINK psifos_checkpoint_format psifos_files)
