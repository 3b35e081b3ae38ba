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

void diagonalise_gram(machine::PrincipalAxes& job) {
  const MatrixView& matrix = job.matrix;
  const std::size_t order = matrix.columns;
  const Integer n = dimension(order);
  const Integer k = dimension(matrix.rows);
  const double one = 1;
  const double zero = 0;
  const Session session;
  if (job.is_gram) {
    std::copy_n(matrix.data, order * order, job.axes.data);
  } else {
    session->zherk("L", "N", &n, &k, &one, matrix.data, &n, &zero, job.axes.data, &n, 1, 1);
  }

  // The least that zheevd takes leaves no room for its blocked algorithms.
  constexpr std::size_t block_room = 128;
  const Integer work_size = dimension(order * (order + block_room) + block_room * block_room);
  const Integer reals_size = dimension(2 * order * order + 5 * order + 1);
  const Integer integers_size = dimension(5 * order + 3);
  const auto work =
      std::make_unique_for_overwrite<double[]>(2 * (static_cast<std::size_t>(work_size) + order));
  const auto reals = std::make_unique_for_overwrite<double[]>(static_cast<std::size_t>(reals_size));
  std::vector<Integer> integers(static_cast<std::size_t>(integers_size));
  job.weights.resize(order);
  Integer status = 0;
  session->zheevd("V", "L", &n, job.axes.data, &n, job.weights.data(), reinterpret_cast<Complex*>(work.get()),
                  &work_size, reals.get(), &reals_size, integers.data(), &integers_size, &status, 1, 1);
  require_success("zheevd", static_cast<int>(status));
}

// LAPACK reads a row-major matrix as its transpose, so each function works on the transposed problem.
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
