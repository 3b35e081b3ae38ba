#pragma once

#include <span>
#include <utility>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/circuit.hpp"

namespace psifos::density {

/// Each qubit has two wires: its bit of the row's index, and of the column's.
constexpr Qubit row_wire(Qubit qubit) {
  return 2 * qubit;
}

constexpr Qubit column_wire(Qubit qubit) {
  return 2 * qubit + 1;
}

/// Rewrites gates and channels as gates on the wires, in the forms that the tile kernel runs fastest. They
/// give the density matrix times some positive number, so whoever reads it divides by the trace.
///
/// While a qubit is *paired*, its column wire holds row XOR column. A Pauli channel then leaves that wire
/// alone, and so becomes controlled 2x2 matrices on the row wires. CX needs no change of form.
class Doubler {
 public:
  explicit Doubler(std::uint32_t num_qubits) : paired_(num_qubits) {}

  void add(const Gate& gate);
  void add(const Channel& channel);

  bool paired(Qubit qubit) const { return paired_[qubit]; }

  /// The gates since the last call.
  std::vector<Gate> take() { return std::exchange(gates_, {}); }

  /// Its gates must have been taken.
  void save(checkpoint::Writer& out) const {
    for (const bool paired : paired_) out.flag(paired);
    out.flag(pairs_pay_);
    out.real(trace_);
  }

  void load(checkpoint::Reader& in) {
    for (auto&& paired : paired_) paired = in.flag();
    pairs_pay_ = in.flag();
    trace_ = in.real();
  }

 private:
  void set_paired(Qubit qubit, bool paired);
  void add_matrix(std::vector<Qubit> wires, Matrix matrix, std::vector<Control> controls = {});
  void add_kraus(std::span<const Qubit> qubits, std::span<const Matrix> kraus);
  void add_mixture(std::span<const Qubit> qubits, std::span<const PauliTerm> terms);
  void add_block(std::span<const Qubit> qubits, std::size_t differences, std::span<const double> factors);

  std::vector<bool> paired_;
  bool pairs_pay_ = false;  ///< Pauli channels on several qubits occur, as a rule after each CX.
  double trace_ = 1;
  std::vector<Gate> gates_;
};

}  // namespace psifos::density
