#include "circuit/matrix_power.hpp"

#include <fmt/core.h>

#include <Eigen/Eigenvalues>
#include <cmath>
#include <numbers>

#include "psifos/errors.hpp"

namespace psifos {
namespace {

/// Products keep exact zeros, but their rounding grows with the power and spoils unitarity.
constexpr double largest_multiplied_power = 64;

Matrix identity(std::size_t size) {
  Matrix result(size);
  for (std::size_t k = 0; k < size; ++k) result(k, k) = 1;
  return result;
}

Matrix product(const Matrix& left, const Matrix& right) {
  Matrix result(left.size());
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (std::size_t k = 0; k < left.size(); ++k) {
      for (std::size_t j = 0; j < left.size(); ++j) result(i, j) += left(i, k) * right(k, j);
    }
  }
  return result;
}

Matrix whole_power(Matrix base, double power) {
  Matrix result = identity(base.size());
  while (power >= 1) {
    if (std::fmod(power, 2) == 1) result = product(result, base);
    power = std::floor(power / 2);
    if (power >= 1) base = product(base, base);
  }
  return result;
}

Complex eigenvalue_power(Complex eigenvalue, double power) {
  // Rounding must not move -1 across the branch cut, nor grow with the power for gates like H and T.
  double half_turns = std::arg(eigenvalue) / std::numbers::pi;
  const double nearest_quarter = std::round(half_turns * 4) / 4;
  if (std::abs(half_turns - nearest_quarter) < 1e-14) half_turns = nearest_quarter;
  if (half_turns < -1 + 1e-12) half_turns += 2;
  return std::polar(1.0, std::fmod(half_turns * power, 2) * std::numbers::pi);
}

/// The Schur form of a unitary matrix is diagonal, and its basis stays orthonormal where eigenvalues repeat.
Matrix spectral_power(const Matrix& matrix, double power) {
  const auto size = static_cast<Eigen::Index>(matrix.size());
  const Eigen::ComplexSchur<Eigen::MatrixXcd> schur(
      Eigen::MatrixXcd(Eigen::Map<const Eigen::MatrixXcd>(matrix.entries().data(), size, size).transpose()));
  Matrix basis(matrix.size());
  Matrix powers(matrix.size());
  for (Eigen::Index i = 0; i < size; ++i) {
    powers(i, i) = eigenvalue_power(schur.matrixT()(i, i), power);
    for (Eigen::Index j = 0; j < size; ++j) basis(i, j) = schur.matrixU()(i, j);
  }
  return product(product(basis, powers), adjoint(basis));
}

}  // namespace

Matrix adjoint(const Matrix& matrix) {
  Matrix result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    for (std::size_t j = 0; j < matrix.size(); ++j) result(i, j) = std::conj(matrix(j, i));
  }
  return result;
}

bool is_unitary(const Matrix& matrix, double tolerance) {
  for (std::size_t a = 0; a < matrix.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      Complex overlap = a == b ? -1 : 0;
      for (std::size_t k = 0; k < matrix.size(); ++k) overlap += matrix(a, k) * std::conj(matrix(b, k));
      if (!(std::abs(overlap) <= tolerance)) return false;
    }
  }
  return true;
}

Matrix principal_power(const Matrix& matrix, double power) {
  const bool whole = power == std::floor(power);
  if (!is_unitary(matrix, 1e-8)) {
    if (whole && power >= 0) return whole_power(matrix, power);
    throw InputError(fmt::format(
        "a matrix that is not unitary is raised to the power {}, but it has only whole powers from 0 up",
        power));
  }
  if (!whole || std::abs(power) > largest_multiplied_power) return spectral_power(matrix, power);
  return whole_power(power < 0 ? adjoint(matrix) : matrix, std::abs(power));
}

}  // namespace psifos
