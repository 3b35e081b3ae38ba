#pragma once

#include <optional>

#include "engines/near_clifford/faults/model.hpp"

namespace psifos::near_clifford::faults {

/// A model of the same shots that needs no amplitudes, if the rotations are commuting T gates and only coins
/// vary a noiseless shot. `model` is the tape's own, and `reduced` is that with fewer signs. See
/// kernels::ReversedTGates.
std::optional<Model> with_t_gates(const Tape& tape, const Steering& steering, const Model& model,
                                  const Model& reduced, double shots, Effort& effort);

}  // namespace psifos::near_clifford::faults
