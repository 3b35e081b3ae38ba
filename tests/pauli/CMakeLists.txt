psifos_test(pauli
  SOURCES caps_test.cpp plain_propagation.cpp propagation_test.cpp saving_test.cpp sum_test.cpp
  LINK psifos_test_observables psifos_test_modules)
target_compile_definitions(test_pauli PRIVATE STORED_PROPAGATIONS="${CMAKE_CURRENT_SOURCE_DIR}/version-1")
