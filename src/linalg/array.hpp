#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "circuit/matrix.hpp"

namespace psifos::linalg {

/// A row-major matrix of any shape on the host, for gates and other small work. See Tensor for the large.
struct Array {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Complex> entries;

  Array() = default;
  Array(std::size_t num_rows, std::size_t num_columns)
      : rows(num_rows), columns(num_columns), entries(num_rows * num_columns) {}
  explicit Array(const Matrix& matrix)
      : rows(matrix.size()), columns(matrix.size()), entries(matrix.entries()) {}

  std::size_t size() const { return entries.size(); }
  Complex& operator()(std::size_t row, std::size_t column) { return entries[row * columns + column]; }
  Complex operator()(std::size_t row, std::size_t column) const { return entries[row * columns + column]; }
  std::span<Complex> row(std::size_t index) { return {entries.data() + index * columns, columns}; }
  std::span<const Complex> row(std::size_t index) const {
    return {entries.data() + index * columns, columns};
  }

  /// Regroups the same entries into this many rows.
  void reshape(std::size_t num_rows) {
    rows = num_rows;
    columns = entries.size() / num_rows;
  }
};

constexpr double bytes_per_entry = sizeof(Complex);

/// Smaller products take plain loops, so that a job with small bonds never pays for loading BLAS.
constexpr double largest_plain_product = 16384;

/// A product without the checks for infinities that make the built-in one slow in a loop.
inline Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Array identity(std::size_t size);
Array transposed(const Array& array);

/// The product of `left`, regrouped into rows of `inner` entries, and `right`, regrouped into `inner` rows.
Array contract(std::span<const Complex> left, std::span<const Complex> right, std::size_t inner);

/// The operations, as the planner counts them, of a product with this many complex multiplications.
double contraction_cost(double multiplications);

double squared_norm(std::span<const Complex> values);

/// The sum of conj(a[i]) b[i].
Complex inner_product(std::span<const Complex> a, std::span<const Complex> b);

/// Adds `factor` times `source` to `target`.
void add_scaled(std::span<Complex> target, Complex factor, std::span<const Complex> source);

void scale(std::span<Complex> values, Complex factor);

/// Scales to unit norm, unless all are zero, and returns the norm that they had.
double normalise(std::span<Complex> values);

}  // namespace psifos::linalg
