psifos_test(sampling SOURCES rotated_groups_test.cpp rows_test.cpp squeezed_rows_test.cpp LINK psifos_sampling)
psifos_test(sampler SOURCES sampler_test.cpp LINK Psifos::psifos psifos_test_support)
add_dependencies(test_sampler psifos psifos_modules)

psifos_command_tests(sampling shots_test.py Formats Flags NoiselessValues Tallies Spaces OtherEngines OpenQasm)
psifos_command_tests(sampling jobs_test.py Repeats Shards Checkpoints Limits Faults Stored)
