psifos_test(differential SOURCES cases.cpp differential_test.cpp LINK psifos_qasm psifos_test_observables)
add_dependencies(test_differential psifos_modules)
# The reference takes most of the test's time.
set_source_files_properties(cases.cpp PROPERTIES COMPILE_OPTIONS -O1)
