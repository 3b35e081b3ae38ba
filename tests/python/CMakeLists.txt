if(NOT PSIFOS_BUILD_PYTHON)
  return()
endif()

# Importing Qiskit or PennyLane takes seconds, so the files that need one share a process.
file(GLOB qiskit CONFIGURE_DEPENDS test_qiskit*.py)
file(GLOB pennylane CONFIGURE_DEPENDS test_pennylane*.py)
file(GLOB package CONFIGURE_DEPENDS test_*.py)
list(REMOVE_ITEM package ${qiskit} ${pennylane})

find_package(Python REQUIRED COMPONENTS Interpreter)
get_filename_component(programs "${Python_EXECUTABLE}" DIRECTORY)
set(environment "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python" "PATH=path_list_prepend:${programs}")

function(psifos_python_test name)
  add_test(NAME python.${name} COMMAND ${ARGN} --quiet WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT_MODIFICATION "${environment}")
endfunction()

foreach(subject IN ITEMS package qiskit pennylane)
  psifos_python_test(${subject} "${Python_EXECUTABLE}" -m pytest ${${subject}})
endforeach()
psifos_python_test(device_suite_analytic "${programs}/pl-device-test" --device=psifos.qubit --shots=None)
psifos_python_test(device_suite_shots "${programs}/pl-device-test" --device=psifos.qubit --shots=20000)
