#pragma once

#include "../amplitudes/lanes.hpp"
#include "offsets.hpp"

namespace psifos::kernels {

/// Moves one tile through scratch. A tile has the lowest indices of both tensors, so it is read in runs and
/// written in runs.
template <class ExecSpace, class Real>
struct PermuteKernel {
  static constexpr int most_tile_bits = 10;
  static constexpr int team_size = 128;
  using Bounds = Kokkos::LaunchBounds<team_size>;

  const Packed<Real>* from;
  Packed<Real>* to;
  Real factor;
  int tile_size;
  int outer_bits;
  std::int64_t row_size;
  std::int64_t rows;    ///< The tables' starts, from here on.
  std::int64_t reads;   ///< In the order of `from`, which is that of the slots.
  std::int64_t writes;  ///< In the order of `to`, like the next.
  std::int64_t slots;
  Spread outer_from;
  Spread outer_to;
  std::int64_t* tables = nullptr;

  /// The gaps keep a GPU's threads on different banks.
  KOKKOS_FORCEINLINE_FUNCTION static int padded(int slot) { return slot + (slot >> 5); }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t item, void* scratch) const {
    assume_fast_scratch(scratch);
    auto* const tile = static_cast<Packed<Real>*>(scratch);
    const std::int64_t row = item >> outer_bits;
    const std::int64_t outer = item - (row << outer_bits);
    const Packed<Real>* const source = from + tables[rows + row] + outer_from(tables, outer);
    Packed<Real>* const target = to + row * row_size + outer_to(tables, outer);
    const int step = is_gpu<ExecSpace> ? team_size : 1;
    team.team_barrier();
    PSIFOS_LOAD_AHEAD
    for (int first = 0; first < (is_gpu<ExecSpace> ? 1 << most_tile_bits : tile_size); first += step) {
      const int entry = first + team.team_rank();
      if (entry < tile_size) tile[padded(entry)] = source[tables[reads + entry]];
    }
    team.team_barrier();
    PSIFOS_LOAD_AHEAD
    for (int first = 0; first < (is_gpu<ExecSpace> ? 1 << most_tile_bits : tile_size); first += step) {
      const int entry = first + team.team_rank();
      if (entry >= tile_size) break;
      const Packed<Real> value = tile[padded(static_cast<int>(tables[slots + entry]))];
      target[tables[writes + entry]] = {factor * value.re, factor * value.im};
    }
  }
};

/// A host thread takes neighbouring entries, and a GPU's thread entries that lie `items` apart.
template <class ExecSpace, class Real>
struct LargestPartKernel {
  static constexpr std::int64_t entries_each = is_gpu<ExecSpace> ? 32 : 4096;

  const Packed<Real>* entries;
  std::int64_t count;
  std::int64_t items;
  std::int64_t* tables = nullptr;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = is_gpu<ExecSpace> ? item : item * entries_each;
    const std::int64_t step = is_gpu<ExecSpace> ? items : 1;
    Real real = 0;
    Real imaginary = 0;
    PSIFOS_LOAD_AHEAD
    for (std::int64_t taken = 0; taken < entries_each; ++taken) {
      const std::int64_t place = first + taken * step;
      const Packed<Real> value = entries[place < count ? place : first];
      real = larger_magnitude(real, value.re);
      imaginary = larger_magnitude(imaginary, value.im);
    }
    raise_largest<ExecSpace>(tables, larger_magnitude(real, imaginary));
  }
};

}  // namespace psifos::kernels
