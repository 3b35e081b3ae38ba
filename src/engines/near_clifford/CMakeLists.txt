psifos_add_subfolders()

psifos_library(near_clifford
  SOURCES engine.cpp samplers.cpp stabilizer_noise.cpp state_costs.cpp trial.cpp
  LINK psifos_engine_interface psifos_near_clifford_faults psifos_near_clifford_tableaus)
