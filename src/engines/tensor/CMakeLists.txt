psifos_add_subfolders()

psifos_library(tensor
  SOURCES absorb.cpp agenda.cpp contraction.cpp elements.cpp engine.cpp known_orders.cpp network.cpp
          partial_shots.cpp partial_sums.cpp passes.cpp run.cpp scaled.cpp trial.cpp
  LINK psifos_engine_interface psifos_linalg psifos_tensor_order)
