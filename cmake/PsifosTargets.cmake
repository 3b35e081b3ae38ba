# Settings and helpers that every folder shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
elseif(CMAKE_CXX_VISIBILITY_PRESET)
  # A parent's choice would leave the shared library with nothing to export.
  set(CMAKE_CXX_VISIBILITY_PRESET default)
endif()

# Most of a file's time goes to the headers that its neighbours include too. So the names in a target's anonymous
# namespaces must differ.
option(PSIFOS_UNITY_BUILD "Compile sources in batches, which more than halves a full build" ON)
set(CMAKE_UNITY_BUILD ${PSIFOS_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# An unoptimised simulator is never what someone who names no build type wants.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(PROJECT_IS_TOP_LEVEL)
    set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
  else()
    string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
  endif()
endif()

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" flags)
psifos_record("build type" "${CMAKE_BUILD_TYPE}")
psifos_record("compiler" "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} (${CMAKE_CXX_COMPILER})")
psifos_record("flags" "${flags}")
psifos_record("options" "PSIFOS_ENABLE_CUDA=${PSIFOS_ENABLE_CUDA} PSIFOS_MODULE_ONLY=${PSIFOS_MODULE_ONLY}")

# The build tree is laid out like an installation, so that programs find modules the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(NOT PSIFOS_MODULE_DIRECTORY)
  set(PSIFOS_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/psifos")
endif()
if(NOT PSIFOS_MODULE_DESTINATION)
  set(PSIFOS_MODULE_DESTINATION lib/psifos)
endif()
# Installed files go on finding libraries outside the system's folders, a shared Kokkos among them.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Public headers, version and warnings.
add_library(psifos_common INTERFACE)
target_include_directories(psifos_common INTERFACE "${PROJECT_SOURCE_DIR}/src/include"
                                                   "${PROJECT_SOURCE_DIR}/kernels/include"
                                                   "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(psifos_common INTERFACE PSIFOS_VERSION="${PROJECT_VERSION}")
target_compile_options(psifos_common INTERFACE -Wall -Wextra -Wshadow)

# psifos_library(NAME SOURCES ... [LINK ...]) makes the static library psifos_NAME from a folder of src/.
function(psifos_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_library(psifos_${name} STATIC ${arg_SOURCES})
  target_include_directories(psifos_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(psifos_${name} PUBLIC psifos_common fmt::fmt ${arg_LINK})
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(psifos_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
