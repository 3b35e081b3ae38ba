#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace psifos {

/// Whether every magnitude is below 2^`exponent`, which a NaN's is not. It works on the bits, without a
/// branch, so that it runs at the speed of memory.
inline bool all_below(std::span<const double> values, int exponent) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const std::uint64_t to_carry = sign - (static_cast<std::uint64_t>(exponent + 1023) << 52);
  std::uint64_t carries = 0;
  for (const double value : values) carries |= (std::bit_cast<std::uint64_t>(value) & ~sign) + to_carry;
  return (carries & sign) == 0;
}

inline bool all_finite(std::span<const double> values) {
  return all_below(values, 1024);
}

}  // namespace psifos
