psifos_library(record SOURCES census.cpp LINK psifos_circuit)
