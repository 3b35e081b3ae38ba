psifos_library(
  stabilizer
  SOURCES amplitudes.cpp engine.cpp frame_program.cpp frames.cpp outcome_space.cpp state.cpp
          tableau.cpp frames/batcher.cpp frames/channels.cpp frames/compile.cpp frames/cost.cpp
          frames/reference_run.cpp frames/translate.cpp
  LINK psifos_engine_interface)
