#pragma once

#include <cstdint>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/matrix.hpp"

namespace psifos::tensor {

/// Equally many numbers for each of some strings, which are to be multiplied by 2 to that string's exponent.
struct Scaled {
  std::vector<Complex> values;
  std::vector<std::int64_t> exponents;

  Complex at(std::size_t place) const;

  /// Whether some string has only values below `size`.
  bool has_string_below(double size) const;

  void save(checkpoint::Writer& out) const;
  static Scaled load(checkpoint::Reader& in);
};

/// The first slices of a contraction, added up.
class SliceSum {
 public:
  std::uint64_t slices() const { return slices_; }
  std::size_t size() const { return sum_.values.size(); }
  const Scaled& so_far() const { return sum_; }

  void add(Scaled slice);

  /// Leaves it empty. Without a slice, the sum is `size` zeros.
  Scaled take(std::size_t size);

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  std::uint64_t slices_ = 0;
  Scaled sum_;
};

}  // namespace psifos::tensor
