if(TARGET psifos-deck)
  psifos_shell_tests(deck deck_test.sh)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT "PSIFOS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/psifos")
endif()

if(TARGET Psifos::teuchos)
  psifos_test(teuchos SOURCES acceptor_test.cpp LINK Psifos::teuchos psifos_internal)
endif()
