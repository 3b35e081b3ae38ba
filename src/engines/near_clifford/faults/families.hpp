#pragma once

#include <vector>

#include "engines/near_clifford/faults/model.hpp"

namespace psifos::near_clifford::faults {

/// Independent flips of one rate, whose columns are one column moved up by different numbers of bits.
struct Family {
  SparseBits column;
  double rate = 0;
  std::vector<std::uint32_t> shifts = {};
};

/// Each of the model's rates is in one. Only a column that fits a kernels::ShortColumn is ever moved.
std::vector<Family> families_of(const Model& model, Effort& effort);

}  // namespace psifos::near_clifford::faults
