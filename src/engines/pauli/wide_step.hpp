#pragma once

#include <functional>
#include <span>

#include "circuit/pauli_transfer.hpp"
#include "kernels/paulis.hpp"

namespace psifos::pauli {

/// A step on more than two qubits, for the ascending patterns that occur. `on_growth` is often told how many
/// bytes it has come to need, and may throw.
kernels::WideStep wide_step(std::span<const Qubit> qubits, PauliTransfer& transfer,
                            std::span<const PauliPattern> patterns,
                            const std::function<void(double bytes)>& on_growth);

}  // namespace psifos::pauli
