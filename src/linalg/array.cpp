#include "linalg/array.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/lapack.hpp"

namespace psifos::linalg {

Array identity(std::size_t size) {
  Array result(size, size);
  for (std::size_t i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Array transposed(const Array& array) {
  constexpr std::size_t strip = 8;
  Array result(array.columns, array.rows);
  for (std::size_t first = 0; first < array.rows; first += strip) {
    const std::size_t end = std::min(first + strip, array.rows);
    for (std::size_t j = 0; j < array.columns; ++j) {
      for (std::size_t i = first; i < end; ++i) result(j, i) = array(i, j);
    }
  }
  return result;
}

Array contract(std::span<const Complex> left, std::span<const Complex> right, std::size_t inner) {
  Array result(left.size() / inner, right.size() / inner);
  if (static_cast<double>(result.size() * inner) > largest_plain_product) {
    // BLAS only reads the factors.
    lapack::solver().multiply(
        {.left = {const_cast<Complex*>(left.data()), result.rows, inner, inner},
         .right = {const_cast<Complex*>(right.data()), inner, result.columns, result.columns},
         .result = {result.entries.data(), result.rows, result.columns, result.columns}});
    return result;
  }
  for (std::size_t i = 0; i < result.rows; ++i) {
    for (std::size_t k = 0; k < inner; ++k) {
      add_scaled(result.row(i), left[i * inner + k], right.subspan(k * result.columns, result.columns));
    }
  }
  return result;
}

double contraction_cost(double multiplications) {
  return 50 + std::min(multiplications, largest_plain_product) + 0.2 * multiplications;
}

double squared_norm(std::span<const Complex> values) {
  double real = 0;
  double imaginary = 0;
  for (const Complex value : values) {
    real += value.real() * value.real();
    imaginary += value.imag() * value.imag();
  }
  return real + imaginary;
}

Complex inner_product(std::span<const Complex> a, std::span<const Complex> b) {
  Complex sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += times(std::conj(a[i]), b[i]);
  return sum;
}

void add_scaled(std::span<Complex> target, Complex factor, std::span<const Complex> source) {
  if (factor == 0.0) return;
  for (std::size_t i = 0; i < target.size(); ++i) target[i] += times(factor, source[i]);
}

void scale(std::span<Complex> values, Complex factor) {
  for (Complex& value : values) value = times(value, factor);
}

double normalise(std::span<Complex> values) {
  const double norm = std::sqrt(squared_norm(values));
  if (norm > 0) scale(values, 1 / norm);
  return norm;
}

}  // namespace psifos::linalg
