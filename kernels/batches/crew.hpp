#pragma once

#include "../amplitudes/lanes.hpp"
#include "kernels/batches.hpp"

namespace psifos::kernels::batches {

/// A CPU gives each lane of a vector a row of its own. The rows of one vector are a *block*.
using Lane = Lanes<double, simd_bytes>::Lane;
using Value = Packed<Lane>;
constexpr std::size_t lanes = sizeof(Lane) / sizeof(double);
static_assert(most_lanes % lanes == 0);

constexpr bool on_gpu = is_gpu<Space>;
constexpr int warp_bits = 5;

/// One row's number in a block's array.
KOKKOS_FORCEINLINE_FUNCTION Packed<double> value_in_lane(const Value* values, std::size_t index,
                                                         std::size_t lane) {
  const double* parts = reinterpret_cast<const double*>(values + index) + lane;
  return {parts[0], parts[lanes]};
}

KOKKOS_FORCEINLINE_FUNCTION void set_in_lane(Value* values, std::size_t index, std::size_t lane,
                                             const Packed<double>& value) {
  double* parts = reinterpret_cast<double*>(values + index) + lane;
  parts[0] = value.re;
  parts[lanes] = value.im;
}

KOKKOS_FORCEINLINE_FUNCTION bool is_odd(Mask bits) {
#ifdef __CUDA_ARCH__
  return (__popc(bits) & 1) != 0;
#else
  return __builtin_parity(bits) != 0;
#endif
}

/// A state passes through once, so it is kept out of a GPU's first cache, which the coefficients need.
KOKKOS_FORCEINLINE_FUNCTION Value load_once(const Value* address) {
#ifdef __CUDA_ARCH__
  const double2 parts = __ldcg(reinterpret_cast<const double2*>(address));
  return {parts.x, parts.y};
#else
  return *address;
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void store_once(Value* address, const Value& value) {
#ifdef __CUDA_ARCH__
  __stcg(reinterpret_cast<double2*>(address), {value.re, value.im});
#else
  *address = value;
#endif
}

/// The real and the imaginary part of conj(left) right.
template <class Part>
KOKKOS_FORCEINLINE_FUNCTION Part real_overlap(const Packed<Part>& left, const Packed<Part>& right) {
  return left.re * right.re + left.im * right.im;
}

template <class Part>
KOKKOS_FORCEINLINE_FUNCTION Part imaginary_overlap(const Packed<Part>& left, const Packed<Part>& right) {
  return left.re * right.im - left.im * right.re;
}

/// The threads that share one tile of one block: one on a CPU, and on a GPU one for each group. A team has
/// several crews if the tiles are small.
struct Crew {
  std::uint32_t rank;
  int bits;
  std::uint32_t block;
  std::uint32_t part;  ///< Which tile.
  Lane* sums;          ///< By slot. Each warp of each tile has its own, which a later kernel adds up.

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t size() const { return on_gpu ? 1U << bits : 1; }

  /// All the crew must call it. A GPU's threads do so once for a slot; a CPU's, once for each group.
  KOKKOS_FORCEINLINE_FUNCTION void add(std::uint32_t slot, Lane value, [[maybe_unused]] bool first) const {
#ifdef __CUDA_ARCH__
    for (int bit = bits < warp_bits ? bits : warp_bits; bit-- > 0;)
      value += __shfl_xor_sync(~0U, value, 1 << bit);
    if (rank % (1U << warp_bits) == 0) sums[slot] = value;
#else
    sums[slot] = first ? value : sums[slot] + value;
#endif
  }
};

/// The sums that crews leave: by block, then piece, then slot.
struct PartialSums {
  Lane* data;
  std::uint32_t slots;
  int piece_bits;       ///< Of a whole state.
  int tile_piece_bits;  ///< Of one tile.

  KOKKOS_FORCEINLINE_FUNCTION Lane* of(std::size_t block, std::size_t piece) const {
    return data + ((block << piece_bits) + piece) * slots;
  }

  /// Over the first 2^part_bits tiles.
  KOKKOS_FORCEINLINE_FUNCTION double total(std::size_t row, std::uint32_t slot, int part_bits) const {
    const double* first = reinterpret_cast<const double*>(of(row / lanes, 0) + slot) + row % lanes;
    double sum = 0;
    PSIFOS_LOAD_AHEAD
    for (std::size_t piece = 0; piece < std::size_t{1} << (part_bits + tile_piece_bits); ++piece)
      sum += first[piece * slots * lanes];
    return sum;
  }
};

}  // namespace psifos::kernels::batches
