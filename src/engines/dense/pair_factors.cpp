#include "engines/dense/pair_factors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace psifos::dense {
namespace {

constexpr Complex imaginary_unit{0, 1};

/// In this basis, a gate on each wire is a real rotation, and XX, YY and ZZ are diagonal.
constexpr Matrix4 magic_basis = [] {
  constexpr Complex one{std::numbers::sqrt2 / 2, 0};
  constexpr Complex i{0, std::numbers::sqrt2 / 2};
  return Matrix4{one, i, 0, 0, 0, 0, i, one, 0, 0, i, -one, one, -i, 0, 0};
}();

Matrix4 transposed(const Matrix4& matrix) {
  Matrix4 result;
  for (std::size_t i = 0; i < 16; ++i) result[i] = matrix[4 * (i % 4) + i / 4];
  return result;
}

Matrix4 adjoint(const Matrix4& matrix) {
  Matrix4 result = transposed(matrix);
  for (Complex& entry : result) entry = std::conj(entry);
  return result;
}

/// Jacobi's method on the real and imaginary parts of a symmetric unitary at once. Unlike an eigensolver
/// given a mixture of the two, it loses no accuracy where eigenvalues are close. Returns the real rotation
/// whose rows are the eigenvectors, and leaves the eigenvalues on the diagonal.
Matrix4 diagonalize_symmetric(Matrix4& matrix) {
  constexpr int most_sweeps = 12;
  Matrix4 rotation = kronecker(identity2, identity2);
  bool moved = true;
  for (int sweep = 0; sweep < most_sweeps && moved; ++sweep) {
    moved = false;
    for (std::size_t q = 1; q < 4; ++q) {
      for (std::size_t p = 0; p < q; ++p) {
        const Complex gap = matrix[5 * p] - matrix[5 * q];
        const Complex coupling = matrix[4 * p + q] + matrix[4 * q + p];
        if (negligible(coupling)) continue;
        moved = true;
        const double angle =
            std::atan2(2 * (gap * std::conj(coupling)).real(), std::norm(gap) - std::norm(coupling)) / 4;
        const auto rotate = [cosine = std::cos(angle), sine = std::sin(angle)](Complex& a, Complex& b) {
          const Complex old_a = a;
          a = cosine * old_a + sine * b;
          b = cosine * b - sine * old_a;
        };
        for (std::size_t k = 0; k < 4; ++k) rotate(matrix[4 * k + p], matrix[4 * k + q]);
        for (std::size_t k = 0; k < 4; ++k) {
          rotate(matrix[4 * p + k], matrix[4 * q + k]);
          rotate(rotation[4 * p + k], rotation[4 * q + k]);
        }
      }
    }
  }
  return rotation;
}

/// Undoes a positive factor and the rounding, which would otherwise pile up from gate to gate.
Matrix2 made_unitary(const Matrix2& m) {
  const double length = std::sqrt(std::norm(m[0]) + std::norm(m[1]));
  const Complex phase = unit(m[0] * m[3] - m[1] * m[2]) / length;
  return {m[0] / length, m[1] / length, -phase * std::conj(m[1]), phase * std::conj(m[0])};
}

/// The low and the high factor, each unitary, if the matrix is a product of two such.
std::array<Matrix2, 2> split_product(const Matrix4& matrix) {
  const auto by_modulus = [](Complex a, Complex b) { return std::norm(a) < std::norm(b); };
  const auto pivot = static_cast<std::size_t>(std::ranges::max_element(matrix, by_modulus) - matrix.begin());
  // Bits 0 and 2 of an entry's number are the low wire's column and row; bits 1 and 3 are the high wire's.
  std::array<Matrix2, 2> parts;
  for (std::size_t i = 0; i < 4; ++i) {
    const std::size_t place = 4 * (i / 2) + i % 2;
    parts[0][i] = matrix[(pivot & 0b1010) | place];
    parts[1][i] = matrix[(pivot & 0b0101) | 2 * place];
  }
  for (Complex& entry : parts[1]) entry /= matrix[pivot];
  return {made_unitary(parts[0]), made_unitary(parts[1])};
}

/// A unitary is diag(1, `on_one`) times the result, but for a factor.
Skew skew_of(const Matrix2& unitary, Complex& on_one) {
  const Complex ratio = unitary[1] / unitary[0];
  const double slant = negligible(ratio) ? 0 : ratio.imag() / ratio.real();
  const Complex second_row = unitary[3] / Complex(1, slant);
  on_one = second_row / unitary[0];
  return {slant, ratio.real(), (unitary[2] / second_row).real()};
}

Matrix2 matrix_of(const Skew& skew) {
  const Complex slanted{1, skew.slant};
  return {1, skew.upper * slanted, skew.lower, slanted};
}

/// Large factors lose no accuracy, but several of them would leave the range of a float. False for NaN.
bool is_moderate(const PairFactors& factors) {
  const auto moderate = [](double x) { return std::abs(x) < 0x1p12; };
  return moderate(factors.even_tangent) && moderate(factors.odd_tangent) &&
         std::ranges::all_of(factors.skews,
                             [&](const Skew& skew) { return moderate(skew.slant) && moderate(skew.upper); });
}

/// `phases` is the diagonal, in the magic basis, that follows the gates in `before`.
PairFactors factors_of(const std::array<Matrix2, 2>& before, const std::array<Complex, 4>& phases) {
  PairFactors factors;
  Complex low;
  Complex high;
  factors.skews = {skew_of(before[0], low), skew_of(before[1], high)};
  const Complex even = phases[0] + phases[1];
  const Complex odd = phases[2] + phases[3];
  factors.diagonal = {low * odd / even, high * odd / even, low * high};
  factors.even_tangent = ((phases[0] - phases[1]) / even).imag();
  factors.odd_tangent = ((phases[2] - phases[3]) / odd).imag();
  const auto first_row = [](const Skew& skew) { return 1 + std::norm(matrix_of(skew)[1]); };
  factors.gain = std::sqrt(first_row(factors.skews[0]) * first_row(factors.skews[1]) *
                           (1 + factors.even_tangent * factors.even_tangent));
  return factors;
}

}  // namespace

PairFactors PairFactors::reversed() const {
  return {{skews[1], skews[0]}, {diagonal[1], diagonal[0], diagonal[2]}, even_tangent, odd_tangent, gain};
}

Matrix4 PairFactors::unitary() const {
  const Complex even = imaginary_unit * even_tangent;
  const Complex odd = imaginary_unit * odd_tangent;
  Matrix4 mixing{1, 0, 0, even, 0, 1, odd, 0, 0, odd, 1, 0, even, 0, 0, 1};
  for (std::size_t i = 0; i < 16; ++i) mixing[i] *= (i % 4 == 0 ? 1 : diagonal[i % 4 - 1]) / gain;
  return product(mixing, kronecker(matrix_of(skews[0]), matrix_of(skews[1])));
}

std::optional<FactoredPair> factor_pair(const Matrix4& matrix) {
  constexpr double tolerance = 1e-14;
  const Matrix4 in_magic = product(adjoint(magic_basis), product(matrix, magic_basis));
  Matrix4 square = product(transposed(in_magic), in_magic);
  const Matrix4 rotation = diagonalize_symmetric(square);
  const auto before = split_product(product(magic_basis, product(rotation, adjoint(magic_basis))));
  std::array<Complex, 4> phases;
  for (std::size_t i = 0; i < 4; ++i) phases[i] = std::sqrt(square[5 * i]);

  // With one of the two signs, what is left is a gate on each wire. Only a result that gives the matrix
  // back is returned.
  for (int sign = 0; sign < 2; ++sign, phases[0] = -phases[0]) {
    const PairFactors factors = factors_of(before, phases);
    if (!is_moderate(factors)) continue;
    const Matrix4 unitary = factors.unitary();
    const auto after = split_product(product(matrix, adjoint(unitary)));
    const auto close = [](Complex a, Complex b) { return std::norm(a - b) < tolerance * tolerance; };
    if (std::ranges::equal(product(kronecker(after[0], after[1]), unitary), matrix, close))
      return FactoredPair{factors, after};
  }
  return std::nullopt;
}

}  // namespace psifos::dense
