#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "circuit/pauli_transfer.hpp"
#include "engines/engine.hpp"

namespace psifos::pauli {

struct Step {
  std::vector<Qubit> qubits;
  std::variant<TransferMatrix, Gate, Channel> action;
  bool is_idle = false;  ///< It does nothing to the state that it meets.
};

/// Why a region cannot be turned into steps.
std::optional<std::string> obstacle_to_steps(const Region& region);

/// A region from its end to its start. What a qubit does between two wider operations is one matrix, and its
/// first matrix includes its start in |0>: so a qubit leaves the strings as soon as nothing earlier joins it
/// to another, and at the end only the identity is left. A gate that only meets qubits in |0>, and leaves
/// them so, joins none.
std::vector<Step> backward_steps(const Region& region, TransferCache& transfers);

}  // namespace psifos::pauli
