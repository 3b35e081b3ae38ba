#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "linalg/exact_basis.hpp"

namespace psifos::linalg {

/// A Gram matrix tells squared singular values apart down to about this share of their sum.
constexpr double gram_resolution = 1e-14;

/// What may be dropped of a matrix, smallest singular values first. Weights are squared norms.
struct Cut {
  std::uint64_t max_rank = UINT64_MAX;
  double allowed_weight = 0;
  double allowed_share = 0;  ///< Of the matrix's weight. The larger of the two allowances holds.
  /// The share `gram_resolution` may go as well, which makes the work several times quicker.
  bool coarse = false;

  bool allows_any() const { return allowed_weight > 0 || allowed_share > 0; }
};

/// The basis of each matrix that is left by the cut. It has at least one row.
std::vector<RowBasis> leading_bases(const Algebra& algebra, std::span<const Tensor> matrices, const Cut& cut);

/// The same for a coarse cut of one matrix, of which only the Gram matrix is known.
RowBasis leading_basis_from_gram(const Algebra& algebra, const Tensor& gram, const Cut& cut);

}  // namespace psifos::linalg
