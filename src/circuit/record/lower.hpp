#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "circuit/circuit.hpp"
#include "circuit/record/circuit.hpp"

namespace psifos::record {

/// A circuit as `prepare` leaves it: `gates`, then `dynamic`, then `measurements`.
struct Source {
  std::uint32_t num_qubits = 0;
  std::uint32_t num_bits = 0;
  std::span<const Gate> gates = {};
  std::span<const Operation> dynamic = {};
  std::span<const Measure> measurements = {};
  std::span<const double> parameters = {};
};

/// Of a Region or a PreparedCircuit.
template <class Prepared>
Source source_of(const Prepared& prepared) {
  return {prepared.num_qubits, prepared.num_bits,     prepared.gates,
          prepared.dynamic,    prepared.measurements, prepared.parameters};
}

struct Lowered {
  std::optional<Circuit> circuit;
  std::string refusal = {};  ///< Why there is none: "it has a loop whose turns depend on outcomes".
};

/// The circuit whose record is the `recorded` bits of the classical memory, in that order, as the source
/// leaves them. A bit may appear more than once.
///
/// Repeats stay loops, and XORs of bits stay parities. A conditional Pauli gate is X and Z steps in a When,
/// and a Pauli channel is a PauliNoise, so the Census of a circuit with only such feedback has no conditional
/// operation. The When may nest, and may hold Stores and Repeats.
Lowered lower(const Source& source, std::span<const Bit> recorded);

/// The record is the whole memory, as in the rows of an Execution.
Lowered lower(const Source& source);

}  // namespace psifos::record
