# Each program has a line of its own.
psifos_test(lowering SOURCES lowering_test.cpp LINK psifos_qasm psifos_test_modules)
