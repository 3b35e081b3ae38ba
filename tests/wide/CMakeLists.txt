psifos_command_tests(wide command_test.py Caps Convergence SmallOutputs Stored Sampling)
