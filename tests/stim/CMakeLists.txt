psifos_test(stim
  SOURCES gates_test.cpp reading_test.cpp translations_test.cpp
  LINK psifos_formats psifos_test_modules)
psifos_command_tests(stim command_test.py Formats SweepBits NoiseFiles)
