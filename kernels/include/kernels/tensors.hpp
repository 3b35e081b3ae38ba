#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace psifos::kernels {

class Contractions;

using TensorEntry = std::complex<double>;

/// A row-major matrix in one space's memory. A tensor is one whose indices are grouped into rows and columns.
struct MatrixView {
  TensorEntry* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;  ///< From one row to the next.
};

/// Where a copy reads or writes: entry (i, j) lies at i * row_stride + j * column_stride. A list that is not
/// empty renumbers the rows or columns first. Lists are in the host's memory.
struct Window {
  TensorEntry* data = nullptr;
  std::size_t row_stride = 0;
  std::size_t column_stride = 1;
  std::span<const std::uint32_t> rows = {};
  std::span<const std::uint32_t> columns = {};
};

struct Copy {
  Window from;
  Window to;
  std::size_t rows = 0;
  std::size_t columns = 0;
  double factor = 1;
  std::span<const double> row_factors = {};  ///< If there are any, each row is multiplied by its own too.
  bool upper_triangle = false;               ///< Entries below the diagonal are left out.
  bool conjugate = false;
};

/// The factor of a product that enters as its conjugate transpose.
enum class Adjoint : std::uint8_t { Neither, Left, Right };

struct Product {
  MatrixView left;
  MatrixView right;
  MatrixView result;
  Adjoint adjoint = Adjoint::Neither;

  std::size_t inner() const { return adjoint == Adjoint::Left ? left.rows : left.columns; }
};

/// One space's memory for tensors, and the steps on them that are no library's. Several threads may call it
/// at once. No result depends on `threads`, and spans are in the host's memory.
class Tensors {
 public:
  virtual ~Tensors() = default;

  /// Uninitialised.
  virtual std::shared_ptr<TensorEntry> allocate(std::size_t entries) = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  /// The queue of a GPU's work, for a library to add to from the calling thread. Null on the host.
  virtual void* stream() = 0;

  /// The steps of a tensor network, on this memory.
  virtual Contractions& contractions() = 0;

  virtual void zero(const MatrixView& matrix, int threads) = 0;
  virtual void copy(const Copy& copy, int threads) = 0;

  /// Multiplies each group of `size` rows by a row-major square matrix.
  virtual void transform(std::span<const TensorEntry> matrix, std::size_t size, const MatrixView& from,
                         const MatrixView& to, int threads) = 0;

  /// The squared norm of each row.
  virtual void row_weights(const MatrixView& matrix, std::span<double> weights, int threads) = 0;

  /// For each row, whole words with a bit for each entry that is not zero.
  virtual void find_nonzeros(const MatrixView& matrix, std::span<std::uint64_t> words, int threads) = 0;

  /// For a product that is too small to gain from BLAS.
  virtual void multiply(const Product& product) = 0;

  /// Pivoted Gram-Schmidt on a small matrix, which it destroys. It stops once what is left has at most the
  /// share `negligible` of the squared norm, and returns the rank that it reached. Row k of `basis` is then a
  /// unit vector, and row k of `overlaps` says how much of it each row of the matrix held.
  virtual std::size_t orthonormalise(const MatrixView& matrix, const MatrixView& basis,
                                     const MatrixView& overlaps, double negligible) = 0;
};

}  // namespace psifos::kernels
