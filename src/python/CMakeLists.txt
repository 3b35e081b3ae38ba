# The Python package. The build folder's python/ is laid out as a wheel installs it, and can go on Python's path.
option(PSIFOS_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
if(NOT PSIFOS_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED HINTS "${nanobind_folder}")
find_package(nlohmann_json REQUIRED)

nanobind_add_module(psifos_python NB_SUPPRESS_WARNINGS bind_circuits.cpp bind_runs.cpp bind_sampling.cpp calls.cpp)
target_link_libraries(psifos_python PRIVATE psifos_building psifos_request nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Another copy of Psifos in the process, such as an application's, must not stand in for this one.
target_link_options(psifos_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(psifos_python psifos_modules)

set(package "${PROJECT_BINARY_DIR}/python/psifos")
set_target_properties(psifos_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}"
                                               BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS psifos_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:psifos> DESTINATION bin COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  return()
endif()

set(patterns *.py *.pyi *.toml *.typed)
list(TRANSFORM patterns PREPEND "${package}/" OUTPUT_VARIABLE old_links)
file(GLOB_RECURSE old_links ${old_links})
list(TRANSFORM patterns PREPEND psifos/)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/psifos" ${patterns})
foreach(link IN LISTS old_links)
  file(REMOVE "${link}")
endforeach()
foreach(source IN LISTS sources)
  get_filename_component(folder "${package}/${source}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/psifos/${source}" "${package}/${source}" SYMBOLIC)
endforeach()
file(CREATE_LINK ../../bin "${package}/bin" SYMBOLIC)
file(CREATE_LINK ../../lib "${package}/lib" SYMBOLIC)

# PennyLane finds its devices in the metadata of installed packages.
file(WRITE "${package}.dist-info/METADATA" "Metadata-Version: 2.1\nName: psifos\nVersion: ${PROJECT_VERSION}\n")
file(WRITE "${package}.dist-info/entry_points.txt"
     "[pennylane.plugins]\npsifos.qubit = psifos.pennylane:PsifosQubit\n")
