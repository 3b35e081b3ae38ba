#pragma once

#include <span>

#include "plan/part.hpp"

namespace psifos::plan {

/// Follows the qubits that are still |0> or |1> through the opening gates, and removes them as controls.
/// The state is unchanged, global phase included.
void settle_known_controls(Part& part);

/// Drops what cannot change the distribution of `registers`, nor the observables and subsystems. The state
/// may change.
void drop_unobserved(Part& part, std::span<const Register> registers);

}  // namespace psifos::plan
