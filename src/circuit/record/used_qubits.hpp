#pragma once

#include "circuit/record/circuit.hpp"

namespace psifos::record {

/// The same circuit on only the qubits that it names, in their order, if most of its qubits are idle. A file
/// may number qubits by their coordinates, and a tableau grows as the square of the highest number.
Circuit without_idle_qubits(Circuit circuit);

}  // namespace psifos::record
