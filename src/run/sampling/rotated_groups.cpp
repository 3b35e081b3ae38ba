#include "run/sampling/rotated_groups.hpp"

#include <set>

#include "base/disjoint_sets.hpp"

namespace psifos {
namespace {

void join_qubits(const record::Block& block, DisjointSets& groups, std::set<Qubit>& rotated) {
  const auto join = [&](const PauliString& string) {
    for (const PauliFactor& factor : string) groups.join(string.front().qubit, factor.qubit);
  };
  for (const record::Instruction& instruction : block) {
    if (const auto* cliffords = std::get_if<record::Cliffords>(&instruction)) {
      for (const CliffordStep& step : cliffords->steps) groups.join(step.first, step.second);
    } else if (const auto* rotation = std::get_if<record::Rotation>(&instruction)) {
      join(rotation->axis);
      rotated.insert(rotation->axis.front().qubit);
    } else if (const auto* measurement = std::get_if<record::Measurement>(&instruction)) {
      join(measurement->observable);
    } else if (const auto* repeat = std::get_if<record::Repeat>(&instruction)) {
      join_qubits(repeat->body, groups, rotated);
    } else if (const auto* when = std::get_if<record::When>(&instruction)) {
      join_qubits(when->body, groups, rotated);
    } else if (const auto* mixture = std::get_if<record::Mixture>(&instruction)) {
      for (const record::Block& body : mixture->bodies) join_qubits(body, groups, rotated);
    }
  }
}

}  // namespace

std::size_t count_rotated_groups(const record::Circuit& circuit) {
  DisjointSets groups(circuit.num_qubits);
  std::set<Qubit> rotated;
  join_qubits(circuit.instructions, groups, rotated);
  std::set<std::size_t> roots;
  for (const Qubit qubit : rotated) roots.insert(groups.find(qubit));
  return roots.size();
}

}  // namespace psifos
