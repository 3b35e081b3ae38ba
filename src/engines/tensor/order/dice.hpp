#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

/// Chance and logarithms in plain arithmetic. The C library's differ between CPUs, and an order must not.
namespace psifos::tensor::order {

/// Of an exponent that is not negative. It is infinite past the range of a double.
inline double two_to(std::int64_t exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(std::min<std::int64_t>(exponent, 1024) + 1023)
                               << 52);
}

/// Rises with a positive `x`, and is within 0.008 of its logarithm.
inline double rough_log2(double x) {
  const double line = static_cast<double>(std::bit_cast<std::int64_t>(x)) * 0x1p-52;
  const double fraction = line - static_cast<double>(static_cast<std::int64_t>(line));
  return line - 1023 + 0.3466 * fraction * (1 - fraction);
}

/// SplitMix64.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  std::uint32_t below(std::size_t end) { return static_cast<std::uint32_t>((bits() >> 32) * end >> 32); }

  /// Neither end is drawn.
  double between(double low, double high) {
    return low + (high - low) * (static_cast<double>(bits() >> 32) + 0.5) * 0x1p-32;
  }

  template <class Value>
  void shuffle(std::vector<Value>& values) {
    for (std::size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[below(left)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace psifos::tensor::order
