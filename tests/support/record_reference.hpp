#pragma once

#include <cstdint>

#include "circuit/record/circuit.hpp"
#include "support/reference.hpp"

namespace psifos::test {

/// The exact chance of each raw row, from a density matrix for each value of the classical bits. It suits up
/// to about five qubits and ten such bits, and leaves out ObservablePart::tracked.
Probabilities reference_rows(const record::Circuit& circuit, record::RowKind kind);

struct RecordRecipe {
  std::uint32_t qubits = 4;
  int instructions = 30;
  bool rotations = true;
  /// Whether a When or a Mixture may hold more than Paulis, Pauli noise and Stores.
  bool conditional_gates = true;
  bool noise = true;
};

/// Every kind of instruction that the recipe allows, with at most eight bits of record.
record::Circuit random_record_circuit(const RecordRecipe& recipe, std::uint64_t seed);

/// A circuit with the same rows, whose qubits are scattered among `num_qubits`, which are two or more.
record::Circuit scattered(const record::Circuit& circuit, std::uint32_t num_qubits, std::uint64_t seed);

}  // namespace psifos::test
