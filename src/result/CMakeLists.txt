psifos_library(result
  SOURCES assembly.cpp convergence.cpp cotangents.cpp distribution.cpp finite.cpp outcomes.cpp packed_rows.cpp plan_report.cpp result.cpp
          saved_results.cpp shifted_run.cpp subsystems.cpp tallies.cpp truncation.cpp
  LINK psifos_checkpoint psifos_circuit)
