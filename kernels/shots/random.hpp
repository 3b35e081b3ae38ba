#pragma once

#include <cstdint>

#include "../portability.hpp"

namespace psifos::kernels {

/// SplitMix64, whose draws can be taken in any order. Philox would cost more than all else in a fast shot.
struct DrawStream {
  std::uint64_t start = 0;

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t bits(std::uint64_t draw) const {
    std::uint64_t word = start + (draw + 1) * 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }

  /// In [0, 1).
  KOKKOS_FORCEINLINE_FUNCTION double uniform(std::uint64_t draw) const {
    return static_cast<double>(static_cast<std::int64_t>(bits(draw) >> 11)) * 0x1p-53;
  }

  /// Another stream, in place of that draw.
  KOKKOS_FORCEINLINE_FUNCTION DrawStream branch(std::uint64_t draw) const { return {bits(draw)}; }
};

}  // namespace psifos::kernels
