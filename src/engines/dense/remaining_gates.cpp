#include "engines/dense/remaining_gates.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "circuit/pauli_rotation.hpp"

namespace psifos::dense {
namespace {

std::shared_ptr<const Matrix> matrix_of(const Complex* entries, std::size_t size) {
  auto matrix = std::make_shared<Matrix>(size);
  for (std::size_t i = 0; i < size * size; ++i) (*matrix)(i / size, i % size) = entries[i];
  return matrix;
}

void append_parts(std::vector<Gate>& gates, const Rotation& rotation, std::span<const Qubit> qubit_on) {
  for (const Rotation::Part& part : rotation.parts) {
    PauliString string = PauliBits{rotation.flips, part.signs}.string();
    for (PauliFactor& factor : string) factor.qubit = qubit_on[factor.qubit];
    std::ranges::sort(string);
    for (Gate& gate : lowered({std::move(string), {part.angle}, {}})) gates.push_back(std::move(gate));
  }
}

}  // namespace

std::vector<Qubit> qubits_on_wires(const Fuser& fuser, std::uint32_t num_qubits) {
  std::vector<Qubit> qubits(num_qubits);
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) qubits[fuser.wire_of(qubit)] = qubit;
  return qubits;
}

std::vector<Gate> remaining_gates(Fuser fuser, std::uint32_t num_qubits) {
  const std::vector<Qubit> qubit_on = qubits_on_wires(fuser, num_qubits);
  Graph& graph = fuser.flush();
  graph.settle(bit(static_cast<int>(num_qubits)) - 1);
  std::vector<Gate> gates{{.kind = GateKind::GlobalPhase, .angles = {{std::arg(graph.global_phase())}}}};
  for (const Node& node : graph.nodes()) {
    if (node.applied) continue;
    if (node.kind == Node::Kind::Pauli) {
      append_parts(gates, graph.rotation(node), qubit_on);
      continue;
    }
    Gate gate;
    for_bits(node.targets, [&](Wire wire) { gate.targets.push_back(qubit_on[wire]); });
    for_bits(node.where.mask, [&](Wire wire) {
      gate.controls.push_back({qubit_on[wire], has(node.where.value, wire)});
    });
    if (node.targets != 0 && node.phase != 1.0)
      gates.push_back({.kind = GateKind::Phase, .targets = gate.targets, .angles = {{std::arg(node.phase)}}});
    switch (node.kind) {
      case Node::Kind::Term:
        gate.kind = GateKind::GlobalPhase;
        gate.angles = {{std::arg(node.phase)}};
        break;
      case Node::Kind::Turn:
        gate.kind = GateKind::RY;
        gate.angles = {{2 * std::atan(node.tangent)}};
        break;
      case Node::Kind::Flip:
        gate.kind = GateKind::X;
        break;
      default:
        gate.kind = GateKind::Matrix;
        gate.matrix = matrix_of(graph.matrix(node), std::size_t{1} << gate.targets.size());
        break;
    }
    gates.push_back(gate);
    if (node.after != 1.0)
      gates.push_back({.kind = GateKind::Phase, .targets = gate.targets, .angles = {{std::arg(node.after)}}});
  }
  return gates;
}

}  // namespace psifos::dense
