#pragma once

#include <optional>

#include "engines/dense/algebra.hpp"

namespace psifos::dense {

/// On one wire: the |1> half times 1 + i slant, and then the real matrix (1, upper; lower, 1).
struct Skew {
  double slant = 0;
  double upper = 0;
  double lower = 0;
};

/// Any unitary on two wires but for a gate on each afterwards, in 11 multiply-adds an amplitude and not 16:
/// a Skew on each wire, a diagonal, and (1, i t; i t, 1) on |00>, |11> and on |01>, |10>.
struct PairFactors {
  std::array<Skew, 2> skews = {};
  std::array<Complex, 3> diagonal = {};  ///< Its first entry is 1, and is left out.
  double even_tangent = 0;
  double odd_tangent = 0;
  double gain = 1;  ///< The product of the factors is this times a unitary.

  /// The same gate with its two wires named in the other order.
  PairFactors reversed() const;

  Matrix4 unitary() const;
};

struct FactoredPair {
  PairFactors factors;
  std::array<Matrix2, 2> after;  ///< By wire.
};

/// Cartan's decomposition. Nothing if the matrix is not unitary, or if a factor would be very large.
std::optional<FactoredPair> factor_pair(const Matrix4& matrix);

}  // namespace psifos::dense
