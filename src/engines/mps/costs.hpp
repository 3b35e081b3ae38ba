#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "linalg/array.hpp"

/// What the steps on a matrix product state cost on one core, in the planner's operations.
namespace psifos::mps {

/// The work between two ticks.
constexpr double operations_per_tick = 2e7;

/// A cheaper gate is over before another thread has woken.
constexpr double least_cost_to_share = 2e4;

/// An outcome less likely than this is zero but for rounding.
constexpr double negligible_probability = 1e-22;

/// The entropy of so many wires comes from their density matrix. That costs less than taking them to an end
/// of the chain, which widens every bond that they pass.
constexpr std::size_t few_for_a_density_matrix = 7;

inline double real(std::size_t count) {
  return static_cast<double>(count);
}

/// Factoring a matrix of this shape that has no zeros. `singular` if that takes its singular values in full
/// precision.
inline double factoring_cost(double rows, double columns, bool singular) {
  const double size = rows * columns;
  const double plain = 400 + 25 * size + 0.8 * size * std::min(rows, columns);
  return singular ? 4 * plain : plain;
}

/// The products around the factoring, when a gate on two sites makes a matrix of this shape.
inline double pair_products_cost(double rows, double columns) {
  return 600 + 10 * rows * columns +
         2 * linalg::contraction_cost(rows * columns * std::min(rows, columns) / 2);
}

/// Moving the gauge past a site with these bonds, in either direction.
inline double gauge_cost(double left, double right) {
  return left * right == 1 ? 0
                           : factoring_cost(2 * std::max(left, right), std::min(left, right), false) +
                                 linalg::contraction_cost(2 * left * right * std::min(left, right));
}

/// The peak memory of a split, in multiples of its matrix.
constexpr double split_copies(bool truncating) {
  return truncating ? 12 : 5;
}

/// What one shot spends on a tensor with this many entries, at most. Shots whose outcomes agree so far share
/// the work on the tensor.
constexpr double sampling_cost(double entries) {
  return (entries > 2 ? 50 : 20) + 0.3 * entries;
}

}  // namespace psifos::mps
