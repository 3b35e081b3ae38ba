psifos_test(noise
  SOURCES file_test.cpp methods_test.cpp wide_test.cpp
  LINK psifos_qasm psifos_request psifos_test_support)
add_dependencies(test_noise psifos_modules psifos)

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME noise.TheExampleAgreesWithTheory
           COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/examples/noise_study.py" --psifos $<TARGET_FILE:psifos>)
endif()
