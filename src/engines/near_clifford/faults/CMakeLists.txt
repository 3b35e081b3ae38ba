psifos_library(near_clifford_faults
  SOURCES columns.cpp compile.cpp coordinates.cpp draws.cpp effects.cpp families.cpp model.cpp noise.cpp outcome_tables.cpp
          paths.cpp program.cpp schedule.cpp signs.cpp steps.cpp t_gates.cpp tape.cpp
  LINK psifos_execute psifos_stabilizer)
