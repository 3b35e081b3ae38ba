if(TARGET psifos-deck)
  psifos_shell_tests(deck deck_test.sh)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT "PSIFOS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/psifos")
endif()

if(TARGET Psifos::teuchos)
  psifos_test(teuchos SOURCES acceptor_test.cpp LINK Psifos::teuchos psifos_internal)
  # Trilinos may install an old GoogleTest among its headers, which would hide a system-wide one.
  if(EXISTS "${PSIFOS_TEUCHOS_INCLUDE_DIR}/gtest")
    get_target_property(headers GTest::gtest INTERFACE_INCLUDE_DIRECTORIES)
    list(GET headers 0 headers)
    file(CREATE_LINK "${headers}/gtest" "${CMAKE_CURRENT_BINARY_DIR}/gtest" SYMBOLIC)
    target_include_directories(test_teuchos BEFORE PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
endif()

# Never built: it tells clang-tidy how to compile the sources that only a build on Trilinos's Kokkos has.
if(TARGET Psifos::teuchos_all AND NOT TARGET Psifos::teuchos)
  add_library(teuchos_sources OBJECT EXCLUDE_FROM_ALL acceptor_test.cpp "${PROJECT_SOURCE_DIR}/src/teuchos/timers.cpp"
                                                      "${PROJECT_SOURCE_DIR}/examples/trilinos/ising.cpp")
  target_link_libraries(teuchos_sources PRIVATE psifos_internal Kokkos::kokkos Psifos::teuchos_all GTest::gmock)
  set_target_properties(teuchos_sources PROPERTIES UNITY_BUILD OFF)
endif()
