psifos_test(tensor SOURCES contractor_test.cpp engine_test.cpp
            LINK psifos_tensor psifos_dense psifos_test_modules psifos_test_observables)
psifos_command_tests(tensor command_test.py Planning Stored)
psifos_command_tests(tensor fixtures_test.py Fixtures)
