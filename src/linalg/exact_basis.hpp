#pragma once

#include <vector>

#include "linalg/algebra.hpp"

/// Factorings that lose nothing but rounding noise. Each leaves its matrix as it was.
namespace psifos::linalg {

/// A part of a matrix whose norm is below this share of the whole is rounding noise.
constexpr double rounding_level = 1e-13;

/// Whether a matrix of this shape is factored exactly by a kernel of ours, with no library.
constexpr bool is_small(double rows, double columns) {
  return rows * columns * (rows < columns ? rows : columns) <= 32768 && rows + columns <= 1024;
}

inline bool is_small(const Tensor& matrix) {
  return is_small(static_cast<double>(matrix.rows), static_cast<double>(matrix.columns));
}

/// Orthonormal rows that span those of a matrix, or the weightiest part of them. The matrix times the adjoint
/// of `basis`, times `basis`, is what is kept of it.
struct RowBasis {
  Tensor basis;
  std::vector<double> singular_values = {};  ///< Of each row, if the rows are singular vectors.
  double kept_weight = 0;                    ///< Like the next, a squared norm. Set if anything was dropped.
  double dropped_weight = 0;
  bool capped = false;  ///< More was dropped than was allowed, to keep to a rank.
  double density = 1;   ///< See `density_of`.
};

/// With as few rows as the matrix's rank.
RowBasis least_basis(const Algebra& algebra, const Tensor& matrix);

/// Quicker, but a large matrix may get more rows than its rank. It never gets more than it has.
Tensor spanning_basis(const Algebra& algebra, const Tensor& matrix);

/// A matrix with the same Gram matrix, and no more rows than columns.
Tensor fewer_rows(const Algebra& algebra, const Tensor& matrix);

/// The singular vectors of one sector's entries, which it destroys, largest first.
RowBasis singular_basis(const Algebra& algebra, Tensor entries);

}  // namespace psifos::linalg
