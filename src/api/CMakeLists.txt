find_package(nlohmann_json REQUIRED)

psifos_library(options SOURCES option_table.cpp LINK psifos_engines psifos_shot_formats)
psifos_library(request SOURCES calibrate.cpp merge.cpp request.cpp run.cpp sampling.cpp sweep_rules.cpp
  LINK psifos_options psifos_sampling psifos_shard psifos_study)
psifos_library(building SOURCES building.cpp LINK psifos_builder)

add_library(psifos_api SHARED circuit.cpp expression.cpp installation.cpp result.cpp sampler.cpp shards.cpp
  simulator.cpp)
target_include_directories(psifos_api PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/include>"
                                             $<INSTALL_INTERFACE:include>)
target_compile_features(psifos_api INTERFACE cxx_std_17)
target_link_libraries(psifos_api PRIVATE psifos_building psifos_json_document psifos_qasm psifos_request)
target_link_options(psifos_api PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# Structs in the public headers may grow with each minor version, so programs are then built again.
set_target_properties(psifos_api PROPERTIES OUTPUT_NAME psifos VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" BUILD_WITH_INSTALL_RPATH ON)
# It reads one small report, and the JSON library is slow to optimise.
set_source_files_properties(installation.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(NOT PROJECT_IS_TOP_LEVEL)
  # The parent may have left this project out of its default build.
  add_dependencies(psifos_api psifos psifos_modules)
endif()

cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL psifos_link_whole psifos_api)
psifos_export(psifos_api psifos)
install(DIRECTORY ../include/psifos DESTINATION include COMPONENT library)
