#include "circuit/open_circuit.hpp"

#include <algorithm>
#include <cmath>

#include "circuit/nesting.hpp"
#include "circuit/slopes.hpp"
#include "circuit/unrolling.hpp"

namespace psifos {
namespace {

bool inputs_steer(const Block& block) {
  bool found = false;
  for (const Operation& operation : block) {
    for_each_nested(operation, [&](const Operation& inner) {
      if (const auto* choice = std::get_if<If>(&inner)) found = found || mentions_input(choice->condition);
      if (const auto* assignment = std::get_if<Assign>(&inner))
        found = found || mentions_input(assignment->value);
    });
  }
  return found;
}

bool reads_memory(const Angle& angle) {
  return angle.expression && angle.expression->reads_memory;
}

/// Well inside the first quadrant, and with no simple relation to any other.
double unremarkable_angle(std::size_t gate, std::size_t angle) {
  return 0.8 + 0.4 * std::sin(static_cast<double>(3 * gate + angle));
}

}  // namespace

OpenCircuit::OpenCircuit(const Circuit& circuit)
    : generic_(has_compact(circuit.operations) ? unrolled(circuit) : circuit),
      first_label_(circuit.labels.size()) {
  const bool steered = inputs_steer(circuit.operations);
  const auto is_open = [&](const Gate& gate) {
    return std::ranges::any_of(gate.angles, [&](const Angle& angle) {
      return mentions_input(angle.expression) || (steered && reads_memory(angle));
    });
  };
  fixed_structure_ = !steered;
  for_each_gate(generic_.operations, [&](Gate& gate) {
    if (!is_open(gate)) return;
    gates_.push_back(gate);
    fixed_structure_ = fixed_structure_ && std::ranges::none_of(gate.angles, reads_memory);
    const std::size_t label = generic_.labels.size();
    generic_.labels.push_back(circuit.labels[gate.label]);
    gate.label = static_cast<std::uint32_t>(label);
    for (std::size_t index = 0; index < gate.angles.size(); ++index) {
      if (gate.angles[index].expression) gate.angles[index] = {unremarkable_angle(label, index)};
    }
  });
}

void OpenCircuit::bind(Gate& gate, std::span<const double> parameters) const {
  const std::optional<std::size_t> index = index_of(gate);
  if (!index) return;
  gate.angles = gates_[*index].angles;
  bind_angles(gate, {parameters, {}});
}

}  // namespace psifos
