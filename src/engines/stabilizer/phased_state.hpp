#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/stabilizer/tableau.hpp"

namespace psifos::stabilizer {

/// A stabilizer state of any width with its global phase, in the CH form of Bravyi and others (2019): a basis
/// state, then H on some qubits, then a circuit C of S, CZ and CX. C leaves |0...0> as it is, and is held as
/// a Tableau's rows are.
class PhasedState {
 public:
  explicit PhasedState(std::uint32_t num_qubits);

  void apply(std::span<const CliffordStep> steps);

  /// Qubit i is bit i.
  Complex amplitude(std::span<const std::uint64_t> basis_state) const;

 private:
  using Words = std::vector<std::uint64_t>;

  /// A basis state times i to the power `quarters`.
  struct Image {
    Words bits;
    std::uint32_t quarters = 0;
  };

  Rows rows() { return {bits_.data(), phases_.data(), words_}; }

  /// What a string i^k X^x Z^z that stands between C and the Hadamards makes of the basis state.
  Image image_under(const std::uint64_t* string, std::uint32_t quarters) const;
  Image image_under_row(std::size_t row) const { return image_under(&bits_[2 * words_ * row], phases_[row]); }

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
