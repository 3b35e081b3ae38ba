#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "circuit/matrix.hpp"

namespace psifos::dense {

/// A qubit's identity in the dense engine. A SWAP exchanges two qubits' wires and moves no amplitude.
using Wire = int;

/// A set of wires, or of an index's bits.
using Mask = std::uint64_t;
constexpr int max_wires = 64;

constexpr Mask bit(int number) {
  return Mask{1} << number;
}

constexpr bool has(Mask set, int number) {
  return ((set >> number) & 1) != 0;
}

constexpr bool is_odd(Mask set) {
  return std::popcount(set) % 2 != 0;
}

constexpr int highest_bit(Mask set) {
  return static_cast<int>(std::bit_width(set)) - 1;
}

template <class Body>
void for_bits(Mask set, const Body& body) {
  for (; set != 0; set &= set - 1) body(std::countr_zero(set));
}

template <class Body>
void for_subsets(Mask set, const Body& body) {
  Mask subset = 0;
  do {
    body(subset);
    subset = (subset - set) & set;
  } while (subset != 0);
}

/// The basis states whose bits in `mask` equal `value`.
struct Condition {
  Mask mask = 0;
  Mask value = 0;

  bool holds(Mask index) const { return (index & mask) == value; }
  Condition with(int number, bool is_set) const {
    return {mask | bit(number), is_set ? value | bit(number) : value};
  }
  Condition without(Mask bits) const { return {mask & ~bits, value & ~bits}; }
};

/// Row-major, like Matrix, but without an allocation.
using Matrix2 = std::array<Complex, 4>;
using Matrix4 = std::array<Complex, 16>;

constexpr Matrix2 identity2{1, 0, 0, 1};
constexpr Matrix2 pauli_x{0, 1, 1, 0};

/// True for what a few roundings can leave of an exact zero.
inline bool negligible(Complex x) {
  return std::norm(x) < 1e-30;
}

inline Complex unit(Complex x) {
  return x / std::sqrt(std::norm(x));
}

inline bool nearly_one(double x) {
  return std::abs(x - 1) < 1e-14;
}

template <std::size_t Entries>
std::array<Complex, Entries> product(const std::array<Complex, Entries>& a,
                                     const std::array<Complex, Entries>& b) {
  constexpr std::size_t size = Entries == 4 ? 2 : 4;
  std::array<Complex, Entries> result{};
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t k = 0; k < size; ++k) {
      const Complex entry = a[row * size + k];
      if (entry == 0.0) continue;
      for (std::size_t column = 0; column < size; ++column)
        result[row * size + column] += entry * b[k * size + column];
    }
  }
  return result;
}

/// `low` on the first qubit and `high` on the second.
inline Matrix4 kronecker(const Matrix2& low, const Matrix2& high) {
  Matrix4 result;
  for (std::size_t row = 0; row < 4; ++row) {
    for (std::size_t column = 0; column < 4; ++column) {
      result[4 * row + column] = low[2 * (row % 2) + column % 2] * high[2 * (row / 2) + column / 2];
    }
  }
  return result;
}

/// The same gate with its two qubits named in the other order.
inline Matrix4 reversed(const Matrix4& matrix) {
  constexpr std::array<std::size_t, 4> other{0, 2, 1, 3};
  Matrix4 result;
  for (std::size_t i = 0; i < 16; ++i) result[i] = matrix[4 * other[i / 4] + other[i % 4]];
  return result;
}

/// Whether a square matrix is diagonal with entries of modulus 1.
inline bool is_phases(std::span<const Complex> matrix) {
  const std::size_t size = std::size_t{1} << (std::countr_zero(matrix.size()) / 2);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column < size; ++column) {
      const Complex entry = matrix[row * size + column];
      if (row == column ? !nearly_one(std::norm(entry)) : !negligible(entry)) return false;
    }
  }
  return true;
}

inline bool is_pauli_x(const Matrix2& m) {
  return negligible(m[0]) && negligible(m[1] - 1.0) && negligible(m[2] - 1.0) && negligible(m[3]);
}

}  // namespace psifos::dense
