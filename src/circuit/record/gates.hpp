#pragma once

#include <optional>
#include <string>

#include "circuit/gate.hpp"
#include "circuit/record/circuit.hpp"

/// Gates as Clifford steps and Pauli rotations, up to a global phase. These add only `Cliffords` and
/// `Rotation` to a block, and steps join those at its end.
namespace psifos::record {

void append_step(Block& block, CliffordStep step);

/// exp(-i angle axis / 2), for any axis and angle. A multiple of pi/2 becomes steps, and one of pi becomes X
/// and Z steps alone.
void append_rotation(Block& block, const PauliString& axis, double angle);

/// Every angle must hold a value. A Clifford gate gives steps alone, and a Pauli gate X and Z steps. Returns
/// why it is refused, if it is: "the gate 'unitary' is not unitary". The block is then unchanged.
[[nodiscard]] std::optional<std::string> append_gate(Block& block, const Gate& gate);

}  // namespace psifos::record
