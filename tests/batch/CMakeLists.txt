psifos_test(batch
  SOURCES kernels_test.cpp trajectories_test.cpp
  LINK psifos_trajectory psifos_test_modules)
