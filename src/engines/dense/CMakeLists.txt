psifos_library(dense
  SOURCES addresses.cpp block_factors.cpp dense_state.cpp drift.cpp encoder.cpp frontier.cpp fuser.cpp graph.cpp journal.cpp ordering.cpp
          pair_factors.cpp pauli_sums.cpp phase_table.cpp readout.cpp reduced_matrix.cpp remaining_gates.cpp
          rotation_table.cpp rotations.cpp scheduler.cpp stage_planner.cpp tile_chooser.cpp turn_merger.cpp pass_costs.cpp
  LINK psifos_engine_interface)
# Matrices are finite, so complex products need not check for NaN, which would treble their cost.
target_compile_options(psifos_dense PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

add_subdirectory(batch)

psifos_library(dense_engine
  SOURCES adjoint/adjoint.cpp adjoint/descent.cpp adjoint/rounds.cpp engine.cpp estimate.cpp initial.cpp rates.cpp
          tiny_circuits.cpp
  LINK psifos_dense psifos_dense_batch)
