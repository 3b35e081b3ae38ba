# The entry points are compiled here too, so that they are kept working. tests/fuzz/build links them to libFuzzer.
psifos_test(fuzz
  SOURCES libfuzzer.cpp quick_test.cpp target.cpp text_targets.cpp
  LINK psifos_noise_file psifos_observables psifos_sweep_table)
