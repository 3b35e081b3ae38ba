psifos_library(near_clifford_tableaus SOURCES compile.cpp dry_run.cpp encoder.cpp LINK psifos_execute)
