#pragma once

#include <span>
#include <vector>

#include "engines/dense/algebra.hpp"

namespace psifos::dense {

/// A matrix on some wires, where others have given values.
struct BlockFactor {
  std::vector<Wire> targets;
  Condition where;
  Matrix matrix;
};

/// Splits a unitary into controlled ones on `width` of its targets each, in the order in which they act.
/// `width` is at least 1, and less than the number of targets.
std::vector<BlockFactor> block_factors(std::span<const Wire> targets, Matrix unitary, std::size_t width);

}  // namespace psifos::dense
