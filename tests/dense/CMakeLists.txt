# The same tests run on the modules that the command loads, and on the kernels linked in directly.
add_library(dense_tests OBJECT drift_test.cpp gates_test.cpp measurement_test.cpp module_test.cpp passes_test.cpp
                                pauli_test.cpp)
target_link_libraries(dense_tests PUBLIC psifos_dense psifos_machine psifos_test_support)
target_compile_options(dense_tests PRIVATE -O0)

psifos_test(dense SOURCES loaded_modules_test.cpp LINK dense_tests psifos_test_modules)
add_dependencies(test_dense psifos_modules)
# The cache's size sets the tiles of a host module, and with them the layout of a wide state.
add_test(NAME dense.EveryHostModuleWithALargeCache COMMAND test_dense --gtest_filter=*/host*)
set_tests_properties(dense.EveryHostModuleWithALargeCache PROPERTIES ENVIRONMENT PSIFOS_TEST_L2_BYTES=2097152)

if(PSIFOS_ENABLE_CUDA)
  # This program cannot start without the driver, not even to list its tests.
  add_executable(test_dense_linked linked_module.cpp)
  target_link_libraries(test_dense_linked PRIVATE dense_tests psifos_kernels Kokkos::kokkos GTest::gtest_main)
  add_test(NAME dense_linked COMMAND bash "${PROJECT_SOURCE_DIR}/tests/gpu/run_linked.sh" $<TARGET_FILE:test_dense_linked>)
  set_tests_properties(dense_linked PROPERTIES SKIP_RETURN_CODE 77)
else()
  psifos_test(dense_linked SOURCES linked_module.cpp LINK dense_tests psifos_kernels)
endif()
