#include "engines/dense/block_factors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "circuit/matrix_power.hpp"

// A QR factoring by blocks. In the order of a Gray code, neighbouring blocks of rows differ in one wire, so
// what mixes two of them acts on that wire and those within a block, under the control of the rest.
namespace psifos::dense {
namespace {

constexpr Mask gray(Mask number) {
  return number ^ number >> 1;
}

/// Mixes two rows so that (a, b) in a column would become (r, 0), with r real.
void mix_rows(Matrix& matrix, std::size_t upper, std::size_t lower, Complex a, Complex b) {
  const double r = std::sqrt(std::norm(a) + std::norm(b));
  a /= r;
  b /= r;
  for (std::size_t column = 0; column < matrix.size(); ++column) {
    const Complex x = matrix(upper, column);
    const Complex y = matrix(lower, column);
    matrix(upper, column) = std::conj(a) * x + std::conj(b) * y;
    matrix(lower, column) = a * y - b * x;
  }
}

/// Two blocks of rows of a matrix, which differ in one bit of their number.
struct BlockPair {
  std::size_t size = 0;  ///< Of a block.
  Mask upper = 0;
  Mask lower = 0;

  /// The row of the matrix, and the index in a factor, of row i of the upper block and then the lower.
  std::size_t row(std::size_t i) const { return (i < size ? upper : lower) * size + i % size; }
  std::size_t index(std::size_t i) const { return upper < lower ? i : i ^ size; }
};

/// Makes a block of columns triangular in the upper rows, with a real diagonal, and zero in the lower ones.
/// Returns what undoes that.
Matrix clear_lower(Matrix& matrix, const BlockPair& pair, Mask columns) {
  Matrix done(2 * pair.size);
  for (std::size_t i = 0; i < done.size(); ++i) done(i, i) = 1;
  for (std::size_t pivot = 0; pivot < pair.size; ++pivot) {
    const std::size_t column = columns * pair.size + pivot;
    for (std::size_t other = pivot + 1; other < done.size(); ++other) {
      const Complex a = matrix(pair.row(pivot), column);
      const Complex b = matrix(pair.row(other), column);
      if (negligible(b) && negligible(a - std::abs(a))) continue;
      mix_rows(matrix, pair.row(pivot), pair.row(other), a, b);
      mix_rows(done, pair.index(pivot), pair.index(other), a, b);
    }
  }
  return adjoint(done);
}

Matrix diagonal_part(const Matrix& matrix, const BlockPair& pair) {
  Matrix part(2 * pair.size);
  for (std::size_t i = 0; i < part.size(); ++i) {
    for (std::size_t j = 0; j < part.size(); ++j)
      part(pair.index(i), pair.index(j)) = matrix(pair.row(i), pair.row(j));
  }
  return part;
}

}  // namespace

std::vector<BlockFactor> block_factors(std::span<const Wire> targets, Matrix unitary, std::size_t width) {
  const std::span<const Wire> inner = targets.first(width - 1);
  const std::span<const Wire> outer = targets.subspan(width - 1);
  const std::size_t size = std::size_t{1} << inner.size();
  const Mask blocks = unitary.size() / size;
  std::vector<BlockFactor> factors;
  const auto add = [&](const BlockPair& pair, Matrix matrix) {
    BlockFactor factor{{inner.begin(), inner.end()}, {}, std::move(matrix)};
    for (int i = 0; i < std::ssize(outer); ++i) {
      if (has(pair.upper ^ pair.lower, i)) {
        factor.targets.push_back(outer[i]);
      } else {
        factor.where = factor.where.with(outer[i], has(pair.upper, i));
      }
    }
    factors.push_back(std::move(factor));
  };
  for (Mask columns = 0; columns + 2 < blocks; ++columns) {
    for (Mask lower = blocks - 1; lower > columns; --lower) {
      const BlockPair pair{size, gray(lower - 1), gray(lower)};
      add(pair, clear_lower(unitary, pair, gray(columns)));
    }
  }
  // A triangular unitary with a positive diagonal is the identity, so only the last two blocks are left.
  const BlockPair last{size, gray(blocks - 2), gray(blocks - 1)};
  add(last, diagonal_part(unitary, last));
  std::ranges::reverse(factors);
  return factors;
}

}  // namespace psifos::dense
