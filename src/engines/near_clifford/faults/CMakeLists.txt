psifos_library(near_clifford_faults SOURCES compile.cpp LINK psifos_execute)
