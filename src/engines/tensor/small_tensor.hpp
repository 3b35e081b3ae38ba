#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "circuit/matrix.hpp"

namespace psifos::tensor {

/// Every index has two values.
using Index = std::uint32_t;

/// A tensor on the host. Its first index is the lowest bit of an entry's place.
struct SmallTensor {
  std::vector<Index> indices;
  std::vector<Complex> entries;
};

/// The sum of each subset of the strides, with the first as the lowest bit of a subset's number.
inline std::vector<std::size_t> subset_sums(std::span<const std::size_t> strides) {
  std::vector<std::size_t> sums(std::size_t{1} << strides.size());
  for (std::size_t bit = 0, done = 1; bit < strides.size(); ++bit, done *= 2) {
    for (std::size_t lower = 0; lower < done; ++lower) sums[done + lower] = sums[lower] + strides[bit];
  }
  return sums;
}

}  // namespace psifos::tensor
