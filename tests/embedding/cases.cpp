#include "cases.hpp"

#include <algorithm>
#include <utility>

#include "support/random_circuits.hpp"
#include "support/reference.hpp"

namespace psifos::test {

Case random_case(std::uint32_t num_qubits, std::uint64_t seed, std::vector<Complex> start) {
  RandomCircuits random(seed);
  const std::uint32_t busy = num_qubits - random.below(std::min(num_qubits, 3U));
  std::vector<Gate> gates = random.gates(busy, 40 + random.below(40));
  gates.push_back({.kind = GateKind::X, .targets = {num_qubits - 1}});
  for (std::uint32_t swap = 1; swap < num_qubits; ++swap)
    gates.push_back({.kind = GateKind::Swap, .targets = random.qubits(2, num_qubits)});

  v1::Circuit circuit(num_qubits);
  std::erase_if(gates, [](const Gate& gate) { return gate.targets.empty(); });
  for (const Gate& gate : gates) {
    std::vector<v1::Control> controls;
    for (const Control& control : gate.controls) controls.emplace_back(control.qubit, control.value);
    const Matrix matrix = target_matrix(gate);
    if (gate.kind == GateKind::Swap && gate.power == 1) {
      circuit.gate("swap", gate.targets, {}, controls);
    } else {
      circuit.matrix({matrix.entries().begin(), matrix.entries().end()}, gate.targets, controls);
    }
  }
  ReferenceState reference = start.empty() ? ReferenceState(num_qubits) : ReferenceState(std::move(start));
  reference.apply(gates);
  return {circuit, reference.vector()};
}

}  // namespace psifos::test
