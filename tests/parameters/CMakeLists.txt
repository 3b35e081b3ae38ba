find_package(nlohmann_json REQUIRED)

psifos_test(parameters
  SOURCES batch_test.cpp gradient_test.cpp sweep_test.cpp
  LINK psifos_qasm psifos_request psifos_test_support nlohmann_json::nlohmann_json)
add_dependencies(test_parameters psifos_modules)

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME parameters.TheVqeExampleReachesTheGroundEnergy
           COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/examples/vqe.py" --psifos $<TARGET_FILE:psifos>)
endif()
