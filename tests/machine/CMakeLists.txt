find_package(nlohmann_json REQUIRED)

# stand_in(NAME SOURCE) makes lib/stand-ins/NAME.so in the build tree, with no search path of its own.
function(stand_in name source)
  add_library(stand_in_${name} SHARED stand_ins/${source})
  target_link_libraries(stand_in_${name} PRIVATE psifos_common)
  target_compile_options(stand_in_${name} PRIVATE -O0)
  set_target_properties(stand_in_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/stand-ins")
  add_dependencies(test_machine stand_in_${name})
endfunction()

psifos_test(machine
  SOURCES test_doctor.cpp test_fallback.cpp test_host.cpp test_modules.cpp installation.cpp
  LINK psifos_machine psifos_plan psifos_test_support nlohmann_json::nlohmann_json)
add_dependencies(test_machine psifos psifos_modules)

stand_in(driver driver.cpp)
stand_in(module module.cpp)
target_link_libraries(stand_in_module PRIVATE ${CMAKE_DL_LIBS})
stand_in(dependency dependency.cpp)
stand_in(gpu_blas gpu_blas.cpp)
stand_in(needs_library needs.cpp)
target_compile_definitions(stand_in_needs_library PRIVATE NEEDED=stand_in_dependency)
target_link_libraries(stand_in_needs_library PRIVATE stand_in_dependency)
stand_in(needs_newer_driver needs.cpp)
target_compile_definitions(stand_in_needs_newer_driver PRIVATE NEEDED=cuFutureFunction)
stand_in(needs_other_kokkos needs.cpp)
target_compile_definitions(stand_in_needs_other_kokkos PRIVATE NEEDED=kokkos_future_function)
stand_in(hide_driver hide_driver.cpp)
target_compile_options(stand_in_hide_driver PRIVATE -fno-sanitize=all -fno-stack-protector)
target_link_options(stand_in_hide_driver PRIVATE -fno-sanitize=all -nostdlib)

add_test(NAME machine.EveryProblemIsDocumented
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_documented.cmake")

add_test(NAME machine.AGpuTestFailsIfItsGpuIsRequired COMMAND test_machine --gtest_filter=RealCard.*)
set_tests_properties(machine.AGpuTestFailsIfItsGpuIsRequired PROPERTIES
  ENVIRONMENT "PSIFOS_REQUIRE_GPU=1;CUDA_VISIBLE_DEVICES=" PASS_REGULAR_EXPRESSION "no GPU is usable.*FAILED")

add_test(NAME machine.TheInterfaceVersionFollowsTheHeaders
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_interface.cmake")
