#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "engines/stabilizer/tableau.hpp"

namespace psifos::stabilizer {

/// A stabilizer state of any width with its global phase, in the CH form of Bravyi and others (2019): a basis
/// state, then H on some qubits, then a circuit C of S, CZ and CX. C leaves |0...0> as it is, and is held as
/// a Tableau's rows are.
class PhasedState {
 public:
  using Words = std::vector<std::uint64_t>;

  explicit PhasedState(std::uint32_t num_qubits);

  void apply(std::span<const CliffordStep> steps);

  /// Qubit i is bit i.
  Complex amplitude(std::span<const std::uint64_t> basis_state) const;

  /// A Pauli, as i^quarters X^x Z^z when it stands between C and the Hadamards.
  struct Pauli {
    Words bits;
    std::uint32_t quarters = 0;

    /// On the right.
    void multiply_by(const Pauli& other) {
      quarters += other.quarters + multiply_strings(bits.data(), other.bits.data(), bits.size() / 2);
    }
  };

  /// The product of i^quarters and the X or Z of each of a Tableau's rows. It holds until the next gate.
  Pauli pauli(std::span<const std::uint32_t> tableau_rows, std::uint32_t quarters) const;

  /// X on each qubit whose bit is set.
  Pauli flips(std::span<const std::uint64_t> basis_state) const;

  /// The amplitude of |0...0> after the Pauli is `unit()` times i to this power, or zero if it is unset.
  std::optional<std::uint32_t> quarters_at_zero(const Pauli& pauli) const;
  Complex unit() const;

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  /// A basis state times i to the power `quarters`.
  struct Image {
    Words bits;
    std::uint32_t quarters = 0;
  };

  Rows rows() { return {bits_.data(), phases_.data(), words_}; }

  /// What a string i^k X^x Z^z that stands between C and the Hadamards makes of the basis state.
  Image image_under(const std::uint64_t* string, std::uint32_t quarters) const;
  Image image_under_row(std::size_t row) const { return image_under(&bits_[2 * words_ * row], phases_[row]); }

  void multiply_by_row(Pauli& pauli, std::size_t row) const;
  void apply_hadamard(Qubit qubit);
  Qubit gather_difference(const Words& difference);

  std::size_t words_;
  Words bits_;
  std::vector<std::uint8_t> phases_;
  Words hadamards_;
  Words basis_;
  std::uint32_t eighths_ = 0;  ///< Of a turn.
};

}  // namespace psifos::stabilizer
