psifos_library(cut
  SOURCES engine.cpp expectations.cpp partition.cpp product_sum.cpp row_factors.cpp saving.cpp schedule.cpp state.cpp
  LINK psifos_mps psifos_dense_engine)
