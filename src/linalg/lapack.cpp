#include "linalg/lapack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>

#include "linalg/lapack_library.hpp"
#include "psifos/errors.hpp"

namespace psifos::linalg::lapack {
namespace {

using kernels::MatrixView;

Integer dimension(std::size_t size) {
  if (size > std::numeric_limits<int>::max()) {
    throw LimitError(fmt::format("a matrix needs {} entries, but LAPACK may count in 32 bits", size));
  }
  return static_cast<Integer>(size);
}

/// Some OpenBLAS kernels read one column past the end of a matrix.
std::vector<Complex> padded(std::size_t size, std::size_t column) {
  return std::vector<Complex>(size + column);
}

/// Calls a routine once to learn the workspace that it wants, and again with it. Returns its status.
template <typename Call>
int with_workspace(std::size_t column, const Call& call) {
  Integer status = 0;
  Integer size = -1;
  Complex wanted;
  call(&wanted, &size, &status);
  size = dimension(static_cast<std::size_t>(wanted.real()));
  call(padded(static_cast<std::size_t>(size), column).data(), &size, &status);
  return static_cast<int>(status);
}

void require_success(const char* routine, int status) {
  if (status != 0)
    throw std::runtime_error(fmt::format("LAPACK's {} failed with status {}", routine, status));
}

std::size_t longer_side(const MatrixView& matrix) {
  dimension(matrix.rows * matrix.columns);
  return std::max(matrix.rows, matrix.columns);
}

/// Turns the first `rank` reflectors of a factorisation into the rows of its basis.
void form_basis(const MatrixView& matrix, std::size_t rank, const std::vector<Complex>& reflectors) {
  const Integer m = dimension(matrix.columns);
  const Integer k = dimension(rank);
  require_success("zungqr", with_workspace(longer_side(matrix), [&](Complex* work, In size, Integer* status) {
                    Session()->zungqr(&m, &k, &k, matrix.data, &m, reflectors.data(), work, size, status);
                  }));
}

/// A Hermitian matrix as reflections of a real tridiagonal one, and the eigenvectors of that.
struct Tridiagonalised {
  std::vector<Complex> reflectors;
  std::vector<Complex> scales;
  std::vector<double> vectors;
};

/// The steps of zheevd, of which the last is put off: a split keeps only about half of the eigenvectors.
void diagonalise_gram(machine::PrincipalAxes& job) {
  const MatrixView& matrix = job.matrix;
  const std::size_t order = matrix.columns;
  const Integer n = dimension(order);
  const auto found = std::make_shared<Tridiagonalised>(Tridiagonalised{
      padded(order * order, order), std::vector<Complex>(order), std::vector<double>(order * (order + 1))});
  if (job.is_gram) {
    std::copy_n(matrix.data, order * order, found->reflectors.begin());
  } else {
    const Integer k = dimension(matrix.rows);
    const double one = 1;
    const double zero = 0;
    Session()->zherk("L", "N", &n, &k, &one, matrix.data, &n, &zero, found->reflectors.data(), &n, 1, 1);
  }

  job.weights.resize(order);
  std::vector<double> beside_diagonal(order);
  require_success("zhetrd", with_workspace(order, [&](Complex* work, In size, Integer* status) {
                    Session()->zhetrd("L", &n, found->reflectors.data(), &n, job.weights.data(),
                                      beside_diagonal.data(), found->scales.data(), work, size, status, 1);
                  }));
  const Integer reals_size = dimension(order * (order + 4) + 1);
  const Integer integers_size = dimension(5 * order + 3);
  std::vector<double> reals(static_cast<std::size_t>(reals_size) + order);
  std::vector<Integer> integers(static_cast<std::size_t>(integers_size));
  Integer failure = 0;
  Session()->dstedc("I", &n, job.weights.data(), beside_diagonal.data(), found->vectors.data(), &n,
                    reals.data(), &reals_size, integers.data(), &integers_size, &failure, 1);
  require_success("dstedc", static_cast<int>(failure));

  job.write_axes = [found, order, n, axes = job.axes.data](std::size_t count) {
    const std::size_t first = (order - count) * order;
    std::copy_n(found->vectors.data() + first, count * order, axes + first);
    const Integer wanted = dimension(count);
    // The size that zunmtr asks for leaves out the triangle of its blocked algorithm.
    constexpr std::size_t block = 65;
    const Integer size = dimension(block * (count + block));
    Integer status = 0;
    Session()->zunmtr("L", "L", "N", &n, &wanted, found->reflectors.data(), &n, found->scales.data(),
                      axes + first, &n, padded(static_cast<std::size_t>(size), order).data(), &size, &status,
                      1, 1, 1);
    require_success("zunmtr", static_cast<int>(status));
  };
}

// LAPACK reads a row-major matrix as its transpose, so each function works on the transposed problem.
template <class Entry>
void multiply_each(Routines::Product<Entry>* routine, const machine::ProductBatch& batch) {
  const Integer m = dimension(batch.rows);
  const Integer n = dimension(batch.columns);
  const Integer k = dimension(batch.inner);
  const auto& [left, left_transposed] = batch.left;
  const auto& [right, right_transposed] = batch.right;
  const Entry one = 1;
  const Entry zero = 0;
  for (Integer index = 0; index < dimension(batch.count); ++index) {
    routine(left_transposed ? "T" : "N", right_transposed ? "T" : "N", &m, &n, &k, &one,
            static_cast<const Entry*>(left) + index * m * k, left_transposed ? &k : &m,
            static_cast<const Entry*>(right) + index * k * n, right_transposed ? &n : &k, &zero,
            static_cast<Entry*>(batch.result) + index * m * n, &m, 1, 1);
  }
}

class LapackSolver final : public machine::Solver {
 public:
  void multiply(const kernels::Product& product) override {
    const auto& [left, right, result, adjoint] = product;
    const Integer m = dimension(result.columns);
    const Integer n = dimension(result.rows);
    const Integer k = dimension(product.inner());
    const Integer left_stride = dimension(left.stride);
    const Integer right_stride = dimension(right.stride);
    const Integer result_stride = dimension(result.stride);
    const Complex one = 1;
    const Complex zero = 0;
    Session()->zgemm(adjoint == kernels::Adjoint::Right ? "C" : "N",
                     adjoint == kernels::Adjoint::Left ? "C" : "N", &m, &n, &k, &one, right.data,
                     &right_stride, left.data, &left_stride, &zero, result.data, &result_stride, 1, 1);
  }

  void multiply_batch(const machine::ProductBatch& batch) override {
    const Session session;
    if (batch.precision == Precision::Single) return multiply_each(session->cgemm, batch);
    multiply_each(session->zgemm, batch);
  }

  void find_axes(std::span<machine::PrincipalAxes> batch) override {
    for (machine::PrincipalAxes& job : batch) diagonalise_gram(job);
  }

  void factor_lq(const MatrixView& matrix, machine::LqFactor wanted) override {
    const Integer m = dimension(matrix.columns);
    const Integer n = dimension(matrix.rows);
    std::vector<Complex> reflectors(matrix.rows);
    require_success("zgeqrf",
                    with_workspace(longer_side(matrix), [&](Complex* work, In size, Integer* status) {
                      Session()->zgeqrf(&m, &n, matrix.data, &m, reflectors.data(), work, size, status);
                    }));
    if (wanted == machine::LqFactor::Basis) form_basis(matrix, matrix.rows, reflectors);
  }

  std::optional<std::size_t> pivoted_basis(const MatrixView& matrix, double negligible) override {
    const Integer m = dimension(matrix.columns);
    const Integer n = dimension(matrix.rows);
    std::size_t rank = std::min(matrix.rows, matrix.columns);
    std::vector<Integer> pivots(matrix.rows);
    std::vector<Complex> reflectors(rank);
    std::vector<double> norms(2 * matrix.rows);
    require_success("zgeqp3",
                    with_workspace(longer_side(matrix), [&](Complex* work, In size, Integer* status) {
                      Session()->zgeqp3(&m, &n, matrix.data, &m, pivots.data(), reflectors.data(), work, size,
                                        norms.data(), status);
                    }));
    for (double tail = 0; rank > 1; --rank) {
      for (std::size_t row = rank - 1; row < matrix.rows; ++row)
        tail += std::norm(matrix.data[row * matrix.stride + rank - 1]);
      if (tail > negligible) break;
    }
    form_basis(matrix, rank, reflectors);
    return rank;
  }

  std::vector<double> singular_basis(const MatrixView& matrix, const MatrixView& basis) override {
    return lapack::singular_basis(matrix, basis, Method::DivideAndConquer);
  }
};

}  // namespace

machine::Solver& solver() {
  static LapackSolver instance;
  return instance;
}

std::vector<double> singular_basis(const MatrixView& matrix, const MatrixView& basis, Method method) {
  const std::size_t rank = matrix.rows;
  const std::size_t longer = longer_side(matrix);
  const std::size_t entries = rank * longer;
  const Integer m = dimension(longer);
  const Integer n = dimension(rank);
  std::vector<Complex> input = padded(entries, longer);
  std::vector<Complex> other = padded(rank * rank, longer);
  std::vector<double> values(rank);
  std::vector<double> reals(rank * std::max(5 * rank + 7, 2 * longer + 2 * rank + 1));
  std::vector<Integer> integers(8 * rank);

  std::copy_n(matrix.data, entries, input.begin());
  if (method == Method::DivideAndConquer) {
    const int failure = with_workspace(longer, [&](Complex* work, In size, Integer* status) {
      Session()->zgesdd("S", &m, &n, input.data(), &m, values.data(), basis.data, &m, other.data(), &n, work,
                        size, reals.data(), integers.data(), status, 1);
    });
    if (failure != 0 || !std::isfinite(squared_norm({basis.data, entries}) + squared_norm(other)))
      return singular_basis(matrix, basis, Method::QrIteration);
  } else {
    require_success("zgesvd", with_workspace(longer, [&](Complex* work, In size, Integer* status) {
                      Session()->zgesvd("S", "N", &m, &n, input.data(), &m, values.data(), basis.data, &m,
                                        other.data(), &n, work, size, reals.data(), status, 1, 1);
                    }));
  }
  return values;
}

}  // namespace psifos::linalg::lapack
