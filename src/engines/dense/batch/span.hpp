#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace psifos::dense::batch {

/// The span of some bit vectors under XOR. Each vector of its basis has a highest bit, its pivot, which the
/// others lack.
template <class Bits>
class Span {
 public:
  int rank() const { return rank_; }
  std::span<const Bits> basis() const { return std::span(basis_).first(rank_); }
  bool contains(Bits vector) const { return remainder(vector) == 0; }

  /// False if it was there already.
  bool add(Bits vector) {
    vector = remainder(vector);
    if (vector == 0) return false;
    const Bits pivot = std::bit_floor(vector);
    for (int i = 0; i < rank_; ++i) basis_[i] ^= (basis_[i] & pivot) != 0 ? vector : 0;
    pivots_[rank_] = pivot;
    basis_[rank_++] = vector;
    return true;
  }

 private:
  Bits remainder(Bits vector) const {
    for (int i = 0; i < rank_; ++i) vector ^= (vector & pivots_[i]) != 0 ? basis_[i] : 0;
    return vector;
  }

  std::array<Bits, 8 * sizeof(Bits)> basis_{};
  std::array<Bits, 8 * sizeof(Bits)> pivots_{};
  int rank_ = 0;
};

}  // namespace psifos::dense::batch
