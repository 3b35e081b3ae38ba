psifos_test(engines SOURCES outside_engine_test.cpp program_test.cpp search_trial_test.cpp
            LINK psifos_request psifos_test_support)
