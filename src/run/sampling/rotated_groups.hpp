#pragma once

#include <cstddef>

#include "circuit/record/circuit.hpp"

namespace psifos {

/// How many groups of qubits have rotations, where no gate or measurement joins one group to another.
std::size_t count_rotated_groups(const record::Circuit& circuit);

}  // namespace psifos
