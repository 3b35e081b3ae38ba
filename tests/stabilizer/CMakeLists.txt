psifos_test(stabilizer SOURCES frame_sampler_test.cpp frames_test.cpp phased_state_test.cpp tableau_test.cpp
            LINK psifos_stabilizer psifos_dense psifos_execute psifos_test_modules)
