psifos_test(circuit
  SOURCES compact_test.cpp long_runs_test.cpp rotation_finder_test.cpp
  LINK psifos_builder psifos_qasm psifos_request psifos_test_support)
target_compile_definitions(test_circuit PRIVATE RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/released")
add_dependencies(test_circuit psifos_modules)

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME circuit.stored_jobs COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/stored_jobs_test.py")
  set_tests_properties(circuit.stored_jobs PROPERTIES ENVIRONMENT "PSIFOS=$<TARGET_FILE:psifos>")
endif()
