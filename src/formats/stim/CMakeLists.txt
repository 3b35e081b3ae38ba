psifos_library(stim
  SOURCES instruction_set.cpp listing.cpp parser.cpp scanner.cpp tags.cpp targets.cpp to_circuit.cpp to_record.cpp
  LINK psifos_qasm psifos_record)
