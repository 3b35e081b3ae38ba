#pragma once

#include "engines/state_engine.hpp"

namespace psifos::near_clifford {

/// Clifford gates plus rotations. Its cost grows with the active dimension, and not with the qubits.
const StateEngine& engine();

}  // namespace psifos::near_clifford
