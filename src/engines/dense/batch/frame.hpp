#pragma once

#include <utility>
#include <vector>

#include "circuit/pauli.hpp"
#include "engines/dense/algebra.hpp"
#include "kernels/batches/code.hpp"

namespace psifos::dense::batch {

using kernels::batches::Mask;

/// Up to a phase, the Pauli string that flips the bits of an index in `flip` and tests those in `sign`.
struct Masks {
  Mask flip = 0;
  Mask sign = 0;

  bool operator==(const Masks&) const = default;
  Masks& operator^=(const Masks& other) { return *this = {flip ^ other.flip, sign ^ other.sign}; }
  bool anticommutes(const Masks& other) const { return is_odd((flip & other.sign) ^ (sign & other.flip)); }
};

/// It takes |p> to |p XOR flip>, times the parity of p within `sign`, and times -1 and i as the flags say.
struct SignedString {
  Masks masks;
  bool negative = false;
  bool imaginary = false;
};

/// The CX, SWAP and Pauli gates so far. They move no amplitude, but change where each qubit is found.
class Frame {
 public:
  explicit Frame(int num_qubits) {
    for (int qubit = 0; qubit < num_qubits; ++qubit) qubits_.push_back({Mask{1} << qubit, Mask{1} << qubit});
  }

  /// Its X is the flip alone, and its Z the sign alone.
  const Masks& of(Qubit qubit) const { return qubits_[qubit]; }

  /// The product of the Pauli gates.
  const Masks& paulis() const { return paulis_; }

  void cx(Qubit control, Qubit target) {
    qubits_[control].flip ^= qubits_[target].flip;
    qubits_[target].sign ^= qubits_[control].sign;
  }

  void swap(Qubit first, Qubit second) { std::swap(qubits_[first], qubits_[second]); }
  void apply(const PauliFactor& pauli) { paulis_ ^= masks_of(pauli); }

  Masks masks_of(const PauliFactor& pauli) const {
    const Masks& own = qubits_[pauli.qubit];
    return {pauli.axis == Axis::Z ? 0 : own.flip, pauli.axis == Axis::X ? 0 : own.sign};
  }

  /// What a string on distinct qubits, in any order, does to the amplitudes as they are stored.
  SignedString translate(const PauliString& string) const {
    Masks masks;
    int ys = 0;
    for (const PauliFactor& factor : string) {
      masks ^= masks_of(factor);
      ys += factor.axis == Axis::Y ? 1 : 0;
    }
    return {masks, (ys / 2 % 2 != 0) != masks.anticommutes(paulis_), ys % 2 != 0};
  }

 private:
  std::vector<Masks> qubits_;
  Masks paulis_;
};

}  // namespace psifos::dense::batch
