# A C++17 application of an installed Psifos.
cmake_minimum_required(VERSION 3.22)
project(Installed CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Psifos 99 QUIET)
if(Psifos_FOUND)
  message(FATAL_ERROR "Psifos ${Psifos_VERSION} passed for version 99")
endif()
find_package(Psifos QUIET COMPONENTS misspelt)
if(Psifos_FOUND OR NOT Psifos_NOT_FOUND_MESSAGE MATCHES "no component misspelt.*psifos")
  message(FATAL_ERROR "a missing component was not reported: '${Psifos_NOT_FOUND_MESSAGE}'")
endif()
find_package(Psifos 0.1 REQUIRED)

# Each header compiles alone, without a warning, and does not raise the standard.
get_target_property(include Psifos::psifos INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB headers RELATIVE "${include}" "${include}/psifos/v1/*.hpp")
list(REMOVE_ITEM headers psifos/v1/deck.hpp) # It needs Teuchos.
add_executable(app library.cpp)
foreach(header IN LISTS headers ITEMS psifos/errors.hpp psifos/options.hpp)
  set(source "${PROJECT_BINARY_DIR}/${header}.cpp")
  file(WRITE "${source}" "#include <${header}>\nstatic_assert(__cplusplus == 201703L);\n")
  target_sources(app PRIVATE "${source}")
endforeach()
target_link_libraries(app PRIVATE Psifos::psifos)
target_compile_options(app PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
set_target_properties(app PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
