#pragma once

#include "engines/near_clifford/faults/model.hpp"

namespace psifos::near_clifford::faults {

/// A model of the same shots whose rows have as few signs as can be found. Gauges clear some, those that no
/// shot changes join the fixed angles, and those that always agree share a bit.
Model with_fewer_signs(const Model& model, Effort& effort);

/// The column with sign i of the model in bit `new_bits[i]`, or without it where that is UINT64_MAX.
SparseBits with_signs_moved(const Model& model, BitsView column, std::span<const std::uint64_t> new_bits,
                            Effort& effort);

}  // namespace psifos::near_clifford::faults
