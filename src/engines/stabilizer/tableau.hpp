#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "circuit/clifford.hpp"
#include "circuit/pauli.hpp"

namespace psifos::stabilizer {

/// Multiplies X^x Z^z on the right by another such string. Each is `words` of x bits, then of z bits.
/// Returns the power of i that the reordering costs: 0 or 2.
inline std::uint8_t multiply_strings(std::uint64_t* __restrict left, const std::uint64_t* __restrict right,
                                     std::size_t words) {
  std::uint64_t crossings = 0;
  for (std::size_t word = 0; word < words; ++word) {
    crossings ^= left[words + word] & right[word];
    left[word] ^= right[word];
    left[words + word] ^= right[words + word];
  }
  return static_cast<std::uint8_t>(2 * (std::popcount(crossings) % 2));
}

/// The position of the lowest set bit at or after word `first_word`.
inline std::optional<std::size_t> lowest_bit(const std::uint64_t* bits, std::size_t words,
                                             std::size_t first_word = 0) {
  for (std::size_t word = first_word; word < words; ++word) {
    if (bits[word] != 0) return 64 * word + static_cast<std::size_t>(std::countr_zero(bits[word]));
  }
  return std::nullopt;
}

/// Strings i^k X^x Z^z, each with `words` of x bits and then of z bits.
struct Rows {
  std::uint64_t* bits;
  std::uint8_t* phases;
  std::size_t words;

  std::uint64_t* operator[](std::size_t row) const { return bits + 2 * words * row; }

  void multiply(std::size_t row, std::size_t by) const {
    phases[row] += phases[by] + multiply_strings((*this)[row], (*this)[by], words);
  }

  void exchange(std::size_t a, std::size_t b) const {
    std::swap_ranges((*this)[a], (*this)[a + 1], (*this)[b]);
    std::swap(phases[a], phases[b]);
  }
};

/// The rows are those of a Tableau.
void apply_steps(Rows rows, std::span<const CliffordStep> steps);

/// The state C|0...0>, held as the rows C^dagger X_q C and C^dagger Z_q C, each of the form i^k X^x Z^z.
///
/// In this inverse form a gate multiplies whole rows, a certain outcome is read from one row, and a random
/// one multiplies rows again, so nothing is ever transposed.
class Tableau {
 public:
  explicit Tableau(std::uint32_t num_qubits);

  static double bytes(std::uint32_t num_qubits);
  static std::size_t x_row(Qubit qubit) { return 2 * std::size_t{qubit}; }
  static std::size_t z_row(Qubit qubit) { return 2 * std::size_t{qubit} + 1; }

  std::uint32_t num_qubits() const { return num_qubits_; }
  std::size_t words() const { return words_; }

  /// A row's x bits, followed by its z bits.
  const std::uint64_t* bits(std::size_t row) const { return &bits_[2 * words_ * row]; }

  /// A row's k, modulo 4.
  std::uint8_t phase(std::size_t row) const { return phases_[row] % 4; }

  void apply(std::span<const CliffordStep> steps);

  /// The outcome of measuring a qubit, unless both are equally likely.
  std::optional<bool> certain_outcome(Qubit qubit) const;

  /// 1, 0 or -1.
  double expectation(const PauliString& string) const;

  /// Does nothing if the outcome is certain. Returns how many rows it multiplied.
  std::size_t collapse(Qubit qubit, bool outcome);

  /// Whether the rows are the same. Those of one state need not be.
  bool operator==(const Tableau& other) const;

 private:
  std::uint32_t num_qubits_;
  std::size_t words_;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint8_t> phases_;
};

}  // namespace psifos::stabilizer
