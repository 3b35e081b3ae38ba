psifos_library(
  stabilizer
  SOURCES amplitudes.cpp engine.cpp outcome_space.cpp phased_state.cpp state.cpp tableau.cpp
          frames/batcher.cpp frames/channels.cpp frames/compile.cpp frames/cost.cpp frames/formulas.cpp
          frames/lower_region.cpp frames/reference_run.cpp frames/region_shots.cpp frames/translate.cpp
  LINK psifos_engine_interface)
