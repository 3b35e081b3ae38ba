#pragma once

// Tables that turn the bits of a number into a place in a tensor.

#include <cstring>
#include <span>
#include <vector>

#include "../portability.hpp"

namespace psifos::kernels {

/// The sum of the strides whose bits are set in a number, from a table for each of its bytes.
struct Spread {
  std::int64_t start = 0;
  int bytes = 0;

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t operator()(const std::int64_t* tables, std::int64_t number) const {
    std::int64_t offset = 0;
    for (int byte = 0; byte < bytes; ++byte)
      offset += tables[start + 256 * byte + (number >> 8 * byte & 255)];
    return offset;
  }
};

/// Lays a kernel's tables end to end, so that one copy takes them to a GPU.
class OffsetTables {
 public:
  /// The first words are zero, and are where a kernel raises the largest parts that it has met.
  explicit OffsetTables(std::size_t results = 1) : words_(results) {}

  /// Returns where it starts, like the next.
  std::int64_t add_list(std::span<const std::int64_t> values) {
    const auto start = static_cast<std::int64_t>(words_.size());
    words_.insert(words_.end(), values.begin(), values.end());
    return start;
  }

  /// The sum of each subset.
  std::int64_t add_sums(std::span<const std::int64_t> strides) {
    const std::size_t start = words_.size();
    words_.resize(start + (std::size_t{1} << strides.size()));
    std::size_t done = 1;
    for (const std::int64_t stride : strides) {
      for (std::size_t lower = 0; lower < done; ++lower)
        words_[start + done + lower] = words_[start + lower] + stride;
      done *= 2;
    }
    return static_cast<std::int64_t>(start);
  }

  Spread add_spread(std::span<const std::int64_t> strides) {
    Spread spread{static_cast<std::int64_t>(words_.size()), 0};
    for (std::size_t first = 0; first < strides.size(); first += 8, ++spread.bytes)
      add_sums(strides.subspan(first, std::min<std::size_t>(8, strides.size() - first)));
    return spread;
  }

  std::span<std::int64_t> words() { return words_; }

 private:
  std::vector<std::int64_t> words_;
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real larger_magnitude(Real largest, Real part) {
  const Real magnitude = part < 0 ? -part : part;
  return magnitude > largest ? magnitude : largest;
}

/// Numbers that are not negative are ordered as their bits are.
template <class ExecSpace>
KOKKOS_FORCEINLINE_FUNCTION void raise_largest(std::int64_t* tables, double largest) {
  std::int64_t bits = 0;
  memcpy(&bits, &largest, sizeof bits);
  if constexpr (is_gpu<ExecSpace>) {
    if (bits <= *static_cast<volatile std::int64_t*>(tables)) return;
  }
  Kokkos::atomic_fetch_max(tables, bits);
}

}  // namespace psifos::kernels
