# Each program has a line of its own.
psifos_test(lowering SOURCES lowering_test.cpp LINK psifos_qasm psifos_test_modules)
psifos_test(tableaus SOURCES tableau_shots_test.cpp LINK psifos_near_clifford_tableaus psifos_test_modules)
psifos_test(fault_shots SOURCES draws_test.cpp fault_shots_test.cpp LINK psifos_near_clifford_faults psifos_sampling psifos_test_modules)
psifos_test(near_clifford SOURCES engine_test.cpp state_test.cpp
            LINK psifos_qasm psifos_request psifos_test_observables)
add_dependencies(test_near_clifford psifos_modules)
psifos_command_tests(near_clifford command_test.py SurfaceCode Studies Pieces)
