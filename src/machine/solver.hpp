#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/tensors.hpp"
#include "psifos/precision.hpp"

namespace psifos::machine {

/// Asks for the eigenvectors of a matrix's Gram matrix, which are its right singular vectors.
struct PrincipalAxes {
  kernels::MatrixView matrix;
  bool is_gram = false;         ///< The matrix is the Gram matrix already.
  double weight = 0;            ///< The Gram matrix's trace.
  kernels::MatrixView axes;     ///< Square. It gets a row for each, conjugated: they are a basis of the rows.
  std::vector<double> weights;  ///< It gets the squared singular values, smallest first.
  /// If the solver sets this, it has put off the axes. A call writes so many of the last.
  std::function<void(std::size_t count)> write_axes = nullptr;
};

/// Which factor of A = L Q is left in the place of A. L is lower triangular, and Q has orthonormal rows.
enum class LqFactor : std::uint8_t { Triangle, Basis };

/// Products of column-major matrices of one shape. The matrices of each factor, like the results, follow each
/// other without gaps.
struct ProductBatch {
  struct Factor {
    const void* entries = nullptr;
    bool transposed = false;
  };

  Precision precision = Precision::Double;
  Factor left;
  Factor right;
  void* result = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t inner = 0;
  std::size_t count = 1;
};

/// The products and factorings of a library, on matrices in one space's memory. A matrix that is factored has
/// no gaps between its rows, and room for one more row and column after them, since OpenBLAS may read so far.
class Solver {
 public:
  virtual ~Solver() = default;

  virtual void multiply(const kernels::Product& product) = 0;
  virtual void multiply_batch(const ProductBatch& batch) = 0;

  virtual void find_axes(std::span<PrincipalAxes> batch) = 0;

  /// What lies above the diagonal of a triangle is of no use. A basis needs no more rows than columns.
  virtual void factor_lq(const kernels::MatrixView& matrix, LqFactor wanted) = 0;

  /// Replaces the first rows by a basis of all, but for a squared norm of `negligible`, and returns how many.
  /// Unset, with nothing changed, if the library cannot pivot.
  virtual std::optional<std::size_t> pivoted_basis(const kernels::MatrixView& matrix, double negligible) = 0;

  /// For a matrix with no more rows than columns, which it destroys. Returns the singular values, largest
  /// first, and fills `basis`, of the same shape, with their rows.
  virtual std::vector<double> singular_basis(const kernels::MatrixView& matrix,
                                             const kernels::MatrixView& basis) = 0;
};

}  // namespace psifos::machine
