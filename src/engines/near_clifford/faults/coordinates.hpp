#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engines/near_clifford/faults/tape.hpp"
#include "engines/stabilizer/tableau.hpp"

namespace psifos::near_clifford::faults {

/// What a row does to the dense vector. See kernels::ActiveStep.
struct ActivePauli {
  std::uint32_t x = 0;
  std::uint32_t z = 0;
  bool negative = false;
};

/// A basis in which the state is a dense vector on a few *active* coordinates, and |0> on the *dormant* ones.
/// Its first rows are those of a stabilizer::Tableau. Further ones hold other Paulis, which follow each
/// change of basis but no gate.
class Coordinates {
 public:
  Coordinates(std::uint32_t num_qubits, Effort& effort);

  std::size_t qubit_rows() const { return 2 * std::size_t{num_qubits_}; }
  std::uint32_t dimension() const { return static_cast<std::uint32_t>(active_.size()); }

  void apply(std::span<const CliffordStep> steps);

  /// Writes a Pauli on the qubits into one of the further rows.
  void load(std::size_t row, PauliView pauli);

  bool has_x(std::size_t row, std::size_t coordinate) const { return get_bit(x_bits(row), coordinate); }
  bool has_z(std::size_t row, std::size_t coordinate) const { return get_bit(z_bits(row), coordinate); }
  bool anticommute(std::size_t a, std::size_t b) const;

  /// A dormant coordinate that the row flips.
  std::optional<std::size_t> dormant_flip(std::size_t row) const;

  /// How many coordinates rotations about all these rows would activate, or `most` if that is fewer.
  std::uint32_t activations(std::span<const std::size_t> some_rows, std::uint32_t most) const;

  /// For a row that flips no dormant coordinate.
  ActivePauli on_active(std::size_t row) const;

  /// Makes the row X on a dormant coordinate that it flips, and that the highest active one.
  void activate(std::size_t row, std::size_t coordinate);

  /// Measures a row that flips that dormant coordinate, with outcome 0. It becomes Z there.
  void collapse(std::size_t row, std::size_t coordinate);

  /// Measures the row as ActiveVector does, without its sign. It becomes Z on the coordinate that is
  /// returned, which is now dormant.
  std::size_t deactivate(std::size_t row, std::uint32_t pivot);

 private:
  stabilizer::Rows rows() { return {bits_.data(), phases_.data(), words_}; }
  std::span<const std::uint64_t> x_bits(std::size_t row) const { return {&bits_[2 * words_ * row], words_}; }
  std::span<const std::uint64_t> z_bits(std::size_t row) const {
    return {&bits_[2 * words_ * row + words_], words_};
  }

  void isolate(std::size_t row, std::size_t coordinate);
  void hadamard(std::size_t coordinate);

  Effort& effort_;
  std::uint32_t num_qubits_;
  std::size_t words_;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint8_t> phases_;
  std::vector<std::size_t> active_;  ///< By bit of the dense vector's index.
  std::vector<std::uint64_t> dormant_;
};

}  // namespace psifos::near_clifford::faults
