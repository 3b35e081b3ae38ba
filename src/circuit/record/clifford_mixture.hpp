#pragma once

#include <optional>
#include <span>
#include <vector>

#include "circuit/circuit.hpp"
#include "circuit/record/circuit.hpp"

namespace psifos::record {

/// The channel as a mixture of Clifford gates and resets, if it is one on at most two qubits. Only the map
/// counts, not how its Kraus matrices are written. As much of the probability as can goes to Paulis. The
/// bodies act on positions in `channel.qubits`.
std::optional<Mixture> as_clifford_mixture(const Channel& channel);

/// The same mixture on the qubits at those positions.
Mixture placed_on(Mixture mixture, std::span<const Qubit> qubits);

}  // namespace psifos::record
