#pragma once

#include <span>
#include <vector>

#include "circuit/pauli.hpp"
#include "plan/part.hpp"
#include "result/small_outputs.hpp"

namespace psifos::plan {

/// Every axis of every qubit of the subsystems: what they depend on is in the light cone of these.
std::vector<PauliFactor> factors_of(const SmallDemand& demand);

/// Has each of some parts on different qubits ask for its own piece of every small output. A part that none
/// of them concerns is asked for nothing, if it has another use.
void share_small_outputs(const SmallDemand& demand, std::span<Part> parts);

}  // namespace psifos::plan
