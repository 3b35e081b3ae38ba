# Each program has a line of its own.
psifos_test(lowering SOURCES lowering_test.cpp LINK psifos_qasm psifos_test_modules)
psifos_test(tableaus SOURCES tableau_shots_test.cpp LINK psifos_near_clifford_tableaus psifos_test_modules)
