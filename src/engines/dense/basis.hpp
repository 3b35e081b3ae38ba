#pragma once

#include <vector>

#include "engines/dense/algebra.hpp"

namespace psifos::dense {

/// A basis over GF(2) in which each vector's lowest bit, its pivot, is in no other.
class Basis {
 public:
  /// Makes room for `vector` unless that would take more than `most` vectors. Returns whether it fits.
  bool include(Mask vector, std::size_t most) {
    for (const Mask known : vectors_) vector ^= has(vector, std::countr_zero(known)) ? known : 0;
    if (vector == 0) return true;
    if (vectors_.size() == most) return false;
    for (Mask& known : vectors_) known ^= has(known, std::countr_zero(vector)) ? vector : 0;
    vectors_.push_back(vector);
    return true;
  }

  const std::vector<Mask>& vectors() const { return vectors_; }

  /// Bit i is set if vectors()[i] is a term of `vector`, which must fit.
  Mask coordinates(Mask vector) const {
    Mask terms = 0;
    for (std::size_t i = 0; i < vectors_.size(); ++i)
      terms |= (vector >> std::countr_zero(vectors_[i]) & 1) << i;
    return terms;
  }

 private:
  std::vector<Mask> vectors_;
};

}  // namespace psifos::dense
