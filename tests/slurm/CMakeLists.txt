# templates_test.py needs root and Slurm's packages, so .ci/slurm runs it.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME slurm.Placement COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/placement_test.py")
  set_tests_properties(slurm.Placement PROPERTIES ENVIRONMENT "PSIFOS=$<TARGET_FILE:psifos>" SKIP_RETURN_CODE 77)
endif()
