psifos_library(
  stabilizer
  SOURCES amplitudes.cpp engine.cpp frame_program.cpp frames.cpp outcome_space.cpp state.cpp
          tableau.cpp
  LINK psifos_engine_interface)
