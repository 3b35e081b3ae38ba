psifos_library(adjoint SOURCES adjoint.cpp descent.cpp rounds.cpp LINK psifos_checkpoint psifos_dense_engine)
