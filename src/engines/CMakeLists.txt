psifos_add_subfolders()

psifos_library(engine_interface SOURCES engine.cpp state_engine.cpp LINK psifos_execute)
psifos_library(engines SOURCES registry.cpp
  LINK psifos_dense_engine psifos_stabilizer psifos_sparse psifos_mps psifos_cut psifos_pauli psifos_density
       psifos_trajectory psifos_near_clifford psifos_tensor)
