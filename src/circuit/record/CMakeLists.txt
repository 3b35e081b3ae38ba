psifos_library(record
  SOURCES census.cpp cheapest_combination.cpp clifford_mixture.cpp gates.cpp logic.cpp lower.cpp
    used_qubits.cpp
  LINK psifos_circuit)
