#pragma once

#include <cstdint>
#include <vector>

#include "circuit/gate.hpp"

namespace psifos {

/// One of the few gates that tableaus and frames know.
struct CliffordStep {
  enum class Kind : std::uint8_t { X, Z, H, S, CX, CZ, Swap };

  Kind kind = Kind::X;
  Qubit first = 0;   ///< The control of CX.
  Qubit second = 0;  ///< Equal to `first` in a step on one qubit.

  bool is_pauli() const { return kind <= Kind::Z; }
};

/// A unitary, written exactly as steps in time order and a global phase.
struct CliffordCircuit {
  std::vector<CliffordStep> steps;
  Complex phase = 1;
};

/// Whether the matrix of a bound gate, controls included, is Clifford but for rounding.
bool is_clifford(const Gate& gate);

/// Throws std::invalid_argument unless the gate is Clifford.
void append(CliffordCircuit& circuit, const Gate& gate);

}  // namespace psifos
