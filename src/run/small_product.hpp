#pragma once

#include <span>
#include <vector>

#include "result/small_outputs.hpp"

namespace psifos {

/// What one independent group gives for its own piece of each small output.
struct SmallFactor {
  std::vector<Qubit> qubits;  ///< The circuit's number for each, ascending.
  SmallOutputs outputs;
};

/// The small outputs of the groups' product. A qubit that is in none of them is |0>.
SmallOutputs multiply_small_outputs(const SmallDemand& demand, std::span<const SmallFactor> factors);

}  // namespace psifos
