#pragma once

#include <cmath>

#include "linalg/array.hpp"
#include "support/random_circuits.hpp"

/// Plain loops on matrices, to hold the kernels and the libraries to.
namespace psifos::test {

using linalg::Array;

inline Array random_array(std::size_t rows, std::size_t columns, RandomCircuits& random) {
  Array array(rows, columns);
  for (Complex& entry : array.entries) entry = {random.angle(), random.angle()};
  return array;
}

inline Array adjoint(const Array& array) {
  Array result = transposed(array);
  for (Complex& entry : result.entries) entry = std::conj(entry);
  return result;
}

inline Array plain_product(const Array& left, const Array& right) {
  Array result(left.rows, right.columns);
  for (std::size_t row = 0; row < left.rows; ++row) {
    for (std::size_t k = 0; k < left.columns; ++k)
      linalg::add_scaled(result.row(row), left(row, k), right.row(k));
  }
  return result;
}

inline double distance(Array a, const Array& b) {
  linalg::add_scaled(a.entries, -1, b.entries);
  return std::sqrt(linalg::squared_norm(a.entries));
}

inline double distance_from_orthonormal(const Array& rows) {
  return distance(plain_product(rows, adjoint(rows)), linalg::identity(rows.rows));
}

/// The norm of what a basis misses of a matrix's rows.
inline double left_out(const Array& matrix, const Array& basis) {
  return distance(plain_product(plain_product(matrix, adjoint(basis)), basis), matrix);
}

}  // namespace psifos::test
