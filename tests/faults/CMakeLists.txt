psifos_shell_tests(faults faults_test.sh)
psifos_shell_tests(limits limits_test.sh)
psifos_shell_tests(saved_files saved_files_test.sh)
