#pragma once

#include <cstdint>
#include <vector>

#include "engines/tensor/small_tensor.hpp"

namespace psifos::tensor {

/// Contracts neighbours wherever that makes no tensor larger, and scales each to entries near 1. Indices that
/// are `kept` are never summed. Returns the power of two that the network has lost. Which tensors are joined
/// does not depend on their entries.
std::int64_t absorb_small_tensors(std::vector<SmallTensor>& tensors, const std::vector<bool>& kept);

}  // namespace psifos::tensor
