#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/shots/tableau_vector.hpp"

namespace psifos::kernels::tableau {

PSIFOS_ON_ANY_SPACE std::uint32_t x_row(std::uint32_t qubit) {
  return 2 * qubit;
}

PSIFOS_ON_ANY_SPACE std::uint32_t z_row(std::uint32_t qubit) {
  return 2 * qubit + 1;
}

/// A Pauli on the circuit's qubits: i^power times the X or Z of each row, in order.
struct Pauli {
  const std::uint32_t* rows = nullptr;
  std::uint32_t count = 0;
  unsigned power = 0;
};

constexpr std::uint32_t no_coordinate = UINT32_MAX;

/// The Clifford C of a state C (v x |0...0>), where the Vector v is on the first `dimension` coordinates.
/// Those are *active*, and the rest *dormant*.
///
/// It holds the rows C^dagger X_q C and C^dagger Z_q C, each as i^k X^x Z^z, so a gate multiplies whole rows.
/// One more row is *in hand*: the Pauli that is being rotated about or measured. `FixedWords` is `words`, or
/// 0.
template <int FixedWords, bool Interleaved>
struct Frame {
  Array<std::uint64_t, Interleaved> bits;  ///< For each row, `words` of x and then as many of z.
  Array<std::uint16_t, Interleaved> powers;
  std::uint32_t num_qubits = 0;
  std::uint32_t words = 1;
  std::uint32_t dimension = 0;

  PSIFOS_ON_ANY_SPACE std::size_t width() const { return FixedWords != 0 ? FixedWords : words; }
  PSIFOS_ON_ANY_SPACE std::uint32_t hand() const { return 2 * num_qubits; }

  PSIFOS_ON_ANY_SPACE std::uint64_t& x(std::size_t row, std::size_t word) const {
    return bits[2 * width() * row + word];
  }
  PSIFOS_ON_ANY_SPACE std::uint64_t& z(std::size_t row, std::size_t word) const {
    return x(row, width() + word);
  }
  PSIFOS_ON_ANY_SPACE bool has_x(std::size_t row, std::uint32_t coordinate) const {
    return (x(row, word_of(coordinate)) & bit_of(coordinate)) != 0;
  }

  /// The active coordinates among 64.
  PSIFOS_ON_ANY_SPACE std::uint64_t active_mask(std::size_t word) const {
    if (dimension / 64 != word) return dimension / 64 > word ? UINT64_MAX : 0;
    return bit_of(dimension) - 1;
  }

  PSIFOS_ON_ANY_SPACE void set_identity() {
    dimension = 0;
    for (std::size_t index = 0; index < 2 * width() * hand(); ++index) bits[index] = 0;
    for (std::uint32_t row = 0; row < hand(); ++row) powers[row] = 0;
    for (std::uint32_t qubit = 0; qubit < num_qubits; ++qubit) {
      x(x_row(qubit), word_of(qubit)) = bit_of(qubit);
      z(z_row(qubit), word_of(qubit)) = bit_of(qubit);
    }
  }

  /// After a gate G, the row of P is the old row of G^dagger P G.
  template <class Step>
  PSIFOS_ON_ANY_SPACE void apply(Step step) const {
    const std::size_t x1 = x_row(step.first);
    const std::size_t x2 = x_row(step.second);
    switch (step.kind) {
      case Step::Kind::X:
        return apply_factor(x1);
      case Step::Kind::Z:
        return apply_factor(x1 + 1);
      case Step::Kind::H:
        return exchange(x1, x1 + 1);
      case Step::Kind::S:
        powers[x1] += 3;
        return multiply(x1, x1 + 1);
      case Step::Kind::CX:
        multiply(x1, x2);
        return multiply(x2 + 1, x1 + 1);
      case Step::Kind::CZ:
        multiply(x1, x2 + 1);
        return multiply(x2, x1 + 1);
      case Step::Kind::Swap:
        exchange(x1, x2);
        return exchange(x1 + 1, x2 + 1);
    }
  }

  /// Applies the X or Z of a row as a gate.
  PSIFOS_ON_ANY_SPACE void apply_factor(std::size_t row) const { powers[row ^ 1] += 2; }

  /// Puts C^dagger P C in hand.
  PSIFOS_ON_ANY_SPACE void take(Pauli pauli) const {
    const bool any = pauli.count > 0;
    const std::size_t first = any ? pauli.rows[0] : 0;
    for (std::size_t word = 0; word < 2 * width(); ++word) x(hand(), word) = any ? x(first, word) : 0;
    powers[hand()] = static_cast<std::uint16_t>(pauli.power + (any ? powers[first] : 0));
    for (std::uint32_t factor = 1; factor < pauli.count; ++factor) multiply(hand(), pauli.rows[factor]);
  }

  /// A dormant coordinate that the row in hand flips, or `no_coordinate`.
  PSIFOS_ON_ANY_SPACE std::uint32_t flipped_dormant() const {
    for (std::uint32_t word = 0; word < width(); ++word) {
      const std::uint64_t flipped = x(hand(), word) & ~active_mask(word);
      if (flipped != 0) return 64 * word + highest_one(flipped);
    }
    return no_coordinate;
  }

  /// What the row in hand does to the vector, if it flips nothing dormant. The dimension is below 64.
  PSIFOS_ON_ANY_SPACE ActivePauli active_part() const {
    return {x(hand(), 0) & active_mask(0), z(hand(), 0) & active_mask(0), powers[hand()] & 3U};
  }

  /// Adds an active coordinate in |0>, after which the row in hand flips nothing dormant. CX gates from the
  /// dormant `pivot` do that, and leave the state alone.
  PSIFOS_ON_ANY_SPACE void activate(std::uint32_t pivot) {
    for (std::uint32_t row = 0; row <= hand(); ++row) {
      const bool spreads = has_x(row, pivot);
      std::uint64_t crossings = 0;
      for (std::size_t word = 0; word < width(); ++word) {
        const std::uint64_t own = word == word_of(pivot) ? bit_of(pivot) : 0;
        const std::uint64_t targets = x(hand(), word) & ~active_mask(word) & ~own;
        crossings ^= z(row, word) & targets;
        if (spreads) x(row, word) ^= targets;
      }
      if (odd_ones(crossings) != 0) z(row, word_of(pivot)) ^= bit_of(pivot);
    }
    swap_coordinates(pivot, dimension++);
  }

  /// Multiplies C by V = (A + B)/sqrt 2. B is the Hermitian Pauli in hand, signed by the outcome, and A is Z
  /// on a `pivot` that B flips. If that is dormant, V projects the state on the outcome.
  PSIFOS_ON_ANY_SPACE void reflect(Pauli pauli, bool outcome, std::uint32_t pivot) const {
    // V R V is R B A if R anticommutes with A alone, -R B A if with B alone, and -R = R (B A)^2 if with both.
    z(hand(), word_of(pivot)) ^= bit_of(pivot);
    if (outcome) powers[hand()] += 2;
    for (std::uint32_t factor = 0; factor < pauli.count; ++factor) {
      if (!has_x(pauli.rows[factor] ^ 1, pivot)) apply_factor(pauli.rows[factor]);
    }
    for (std::uint32_t row = 0; row < hand(); ++row) {
      if (has_x(row, pivot)) multiply(row, hand());
    }
    for (std::uint32_t factor = 0; factor < pauli.count; ++factor) multiply(pauli.rows[factor] ^ 1, hand());
  }

  /// Follows Vector::project for the Pauli in hand. Its pivot becomes dormant, and later coordinates move
  /// down.
  PSIFOS_ON_ANY_SPACE void retire(Pauli pauli, bool outcome) {
    const ActivePauli active = active_part();
    const std::uint32_t pivot = active.pivot();
    if (active.x == 0) hadamard(pivot);
    reflect(pauli, outcome, pivot);
    const std::uint64_t moving = active_mask(0) & (0 - bit_of(pivot));
    if (pivot == --dimension) return;
    for (std::size_t half_row = 0; half_row < 2 * std::size_t{hand()}; ++half_row) {
      std::uint64_t& word = bits[half_row * width()];
      word = (word & ~moving) | (((word & moving) >> 1) & moving) | (((word >> pivot) & 1) << dimension);
    }
  }

  /// Multiplies C by H on a coordinate.
  PSIFOS_ON_ANY_SPACE void hadamard(std::uint32_t coordinate) const {
    const std::size_t word = word_of(coordinate);
    for (std::uint32_t row = 0; row <= hand(); ++row) {
      const std::uint64_t differing = (x(row, word) ^ z(row, word)) & bit_of(coordinate);
      powers[row] += (x(row, word) & z(row, word) & bit_of(coordinate)) != 0 ? 2 : 0;
      x(row, word) ^= differing;
      z(row, word) ^= differing;
    }
  }

  PSIFOS_ON_ANY_SPACE void swap_coordinates(std::uint32_t a, std::uint32_t b) const {
    if (a == b) return;
    for (std::size_t half_row = 0; half_row < 2 * std::size_t{hand() + 1}; ++half_row) {
      std::uint64_t& with_a = bits[half_row * width() + word_of(a)];
      std::uint64_t& with_b = bits[half_row * width() + word_of(b)];
      const std::uint64_t differ = ((with_a >> (a % 64)) ^ (with_b >> (b % 64))) & 1;
      with_a ^= differ << (a % 64);
      with_b ^= differ << (b % 64);
    }
  }

 private:
  PSIFOS_ON_ANY_SPACE static std::size_t word_of(std::uint32_t coordinate) {
    return FixedWords == 1 ? 0 : coordinate / 64;
  }

  PSIFOS_ON_ANY_SPACE static std::uint64_t bit_of(std::uint32_t coordinate) {
    return std::uint64_t{1} << (coordinate % 64);
  }

  /// On the right.
  PSIFOS_ON_ANY_SPACE void multiply(std::size_t row, std::size_t by) const {
    const std::size_t count = width();
    std::uint64_t crossings = 0;
    for (std::size_t word = 0; word < count; ++word) {
      const std::uint64_t by_x = bits[2 * count * by + word];
      const std::uint64_t by_z = bits[2 * count * by + count + word];
      const std::uint64_t own_z = bits[2 * count * row + count + word];
      crossings ^= own_z & by_x;
      bits[2 * count * row + word] ^= by_x;
      bits[2 * count * row + count + word] = own_z ^ by_z;
    }
    powers[row] += powers[by] + 2 * odd_ones(crossings);
  }

  PSIFOS_ON_ANY_SPACE void exchange(std::size_t a, std::size_t b) const {
    for (std::size_t word = 0; word < 2 * width(); ++word) {
      const std::uint64_t of_a = x(a, word);
      x(a, word) = x(b, word);
      x(b, word) = of_a;
    }
    const std::uint16_t power = powers[a];
    powers[a] = powers[b];
    powers[b] = power;
  }
};

}  // namespace psifos::kernels::tableau
