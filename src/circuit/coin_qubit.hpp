#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "circuit/circuit.hpp"

namespace psifos {

/// A reader that needs random classical bits adds a last qubit, which it flips at random, measures and
/// resets. It says so with this among the circuit's labels, since no noise model may touch that qubit.
constexpr std::string_view coin_label = "<coin>";

inline std::optional<Qubit> coin_qubit(const Circuit& circuit) {
  if (std::ranges::find(circuit.labels, coin_label) == circuit.labels.end()) return std::nullopt;
  return circuit.num_qubits - 1;
}

}  // namespace psifos
