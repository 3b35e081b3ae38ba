add_library(psifos_test_support STATIC compare.cpp process.cpp random_circuits.cpp reference.cpp)
target_include_directories(psifos_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(psifos_test_support PUBLIC psifos_execute GTest::gtest)

# The modules that the command loads, and what tests of samplers need: see shot_spaces.hpp.
add_library(psifos_test_modules STATIC loaded_modules.cpp random_records.cpp record_reference.cpp)
target_link_libraries(psifos_test_modules PUBLIC psifos_test_support psifos_machine psifos_record)
add_dependencies(psifos_test_modules psifos_modules)
