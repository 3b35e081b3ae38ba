psifos_test(run
  SOURCES executor_test.cpp gates_test.cpp results_test.cpp truncation_test.cpp
  LINK psifos_execute psifos_formats psifos_options psifos_test_support)
