#pragma once

#include <cstdint>
#include <vector>

#include "engines/dense/fuser.hpp"

namespace psifos::dense {

/// The qubit that owns each wire.
std::vector<Qubit> qubits_on_wires(const Fuser& fuser, std::uint32_t num_qubits);

/// All that waits in a fuser or is owed by its graph, as plain gates on qubits. They take the amplitudes in
/// memory, divided by their gain, to the true state.
std::vector<Gate> remaining_gates(Fuser fuser, std::uint32_t num_qubits);

}  // namespace psifos::dense
