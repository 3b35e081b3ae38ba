psifos_test(plan
  SOURCES caps_test.cpp choices_test.cpp devices_test.cpp dynamic_test.cpp estimates_test.cpp
          results_test.cpp shortcuts_test.cpp
  LINK psifos_qasm psifos_request psifos_test_support)
add_dependencies(test_plan psifos_modules)
