#pragma once

#include <cstdint>
#include <vector>

// What the kernels need to take expectations of Pauli strings. A string is, up to a factor, a set of
// index bits to flip and a set whose parity gives a sign.

namespace psifos::kernels {

/// Strings that share their flips, and so the products conj(state[i ^ flips]) * state[i].
struct SurveyBatch {
  static constexpr int size = 4;

  std::uint64_t signs[size] = {};       ///< Index bits, for the sign of a whole tile.
  std::uint32_t tile_signs[size] = {};  ///< This and the next are in a tile's coordinates.
  std::uint32_t tile_flips = 0;
  std::uint32_t imaginary = 0;  ///< Which part of the products to sum: the other must sum to zero.
};

/// Many strings for one read of the state.
///
/// A tile is an index XOR every combination of `basis`, so flips of any number of bits fit in one. The
/// basis starts with the Geometry::low_bits single lowest bits, and the lowest bit of each vector is in
/// no other.
struct Survey {
  static constexpr int most_batches = 64;

  int bits = 0;
  std::vector<std::uint64_t> basis;
  std::vector<SurveyBatch> batches;
};

/// Adds coefficient * (-1)^parity(i & signs) * state[i] to the amplitude at i ^ flips. Terms cost least next
/// to others with the same `flips` and `imaginary`.
struct ImageTerm {
  std::uint64_t flips = 0;
  std::uint64_t signs = 0;
  double coefficient = 0;
  bool imaginary = false;  ///< The coefficient stands for itself times i.
};

}  // namespace psifos::kernels
