#include "circuit/record/used_qubits.hpp"

#include <algorithm>
#include <utility>

namespace psifos::record {
namespace {

template <class Visit>
struct QubitWalk {
  Visit visit;

  void walk(Block& block) const {
    for (Instruction& instruction : block) std::visit(*this, instruction);
  }

  void walk(PauliString& string) const {
    for (PauliFactor& factor : string) visit(factor.qubit);
  }

  void operator()(Cliffords& cliffords) const {
    for (CliffordStep& step : cliffords.steps) {
      visit(step.first);
      visit(step.second);
    }
  }

  void operator()(Rotation& rotation) const { walk(rotation.axis); }
  void operator()(Measurement& measurement) const { walk(measurement.observable); }
  void operator()(Reset& reset) const { visit(reset.qubit); }
  void operator()(PauliNoise& noise) const { std::ranges::for_each(noise.qubits, visit); }

  void operator()(Mixture& mixture) const {
    for (Block& body : mixture.bodies) walk(body);
  }

  void operator()(When& when) const { walk(when.body); }
  void operator()(Repeat& repeat) const { walk(repeat.body); }
  void operator()(ObservablePart& part) const { walk(part.tracked); }
  void operator()(Store& /*store*/) const {}
  void operator()(Detector& /*detector*/) const {}
};

template <class Visit>
void for_each_qubit(Circuit& circuit, Visit visit) {
  QubitWalk<Visit>{std::move(visit)}.walk(circuit.instructions);
}

}  // namespace

Circuit without_idle_qubits(Circuit circuit) {
  std::vector<bool> is_used(circuit.num_qubits);
  std::vector<Qubit> used;
  for_each_qubit(circuit, [&](Qubit qubit) {
    if (!is_used[qubit]) used.push_back(qubit);
    is_used[qubit] = true;
  });
  if (2 * used.size() >= circuit.num_qubits) return circuit;
  std::ranges::sort(used);
  for_each_qubit(circuit, [&](Qubit& qubit) {
    qubit = static_cast<Qubit>(std::ranges::lower_bound(used, qubit) - used.begin());
  });
  circuit.num_qubits = static_cast<std::uint32_t>(used.size());
  return circuit;
}

}  // namespace psifos::record
