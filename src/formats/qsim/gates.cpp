#include "formats/qsim/gates.hpp"

#include <cmath>
#include <memory>
#include <numbers>
#include <utility>

namespace psifos::qsim {
namespace {

using Qubits = std::span<const Qubit>;
using Angles = std::span<const double>;

constexpr Complex i(0, 1);

/// The qubits before the kind's targets control it.
template <GateKind Kind>
Gate plain(Qubits qubits, Angles angles) {
  Gate gate{.kind = Kind};
  const std::size_t controls = qubits.size() - num_targets(Kind);
  for (const Qubit qubit : qubits.first(controls)) gate.controls.push_back({qubit});
  for (const Qubit qubit : qubits.subspan(controls)) gate.targets.push_back(qubit);
  for (const double angle : angles) gate.angles.push_back({angle});
  return gate;
}

Gate with_matrix(Qubits qubits, Matrix matrix) {
  return {.kind = GateKind::Matrix,
          .targets = {qubits.begin(), qubits.end()},
          .matrix = std::make_shared<const Matrix>(std::move(matrix))};
}

Gate root_of_y(Qubits qubits, Angles) {
  const Complex half(0.5, 0.5);
  return with_matrix(qubits, Matrix(2, {half, -half, half, half}));
}

Gate root_of_w(Qubits qubits, Angles) {
  const Complex half(0.5, 0.5);
  constexpr double root = std::numbers::sqrt2 / 2;
  return with_matrix(qubits, Matrix(2, {half, -i * root, root, half}));
}

Gate xy_rotation(Qubits qubits, Angles angles) {
  const Complex axis = std::polar(1.0, angles[0]);
  const double stay = std::cos(angles[1] / 2);
  const Complex flip = -i * std::sin(angles[1] / 2);
  return with_matrix(qubits, Matrix(2, {stay, flip * std::conj(axis), flip * axis, stay}));
}

Gate fsim(Qubits qubits, Angles angles) {
  Matrix matrix(4);
  matrix(0, 0) = 1;
  matrix(1, 1) = matrix(2, 2) = std::cos(angles[0]);
  matrix(1, 2) = matrix(2, 1) = -i * std::sin(angles[0]);
  matrix(3, 3) = std::polar(1.0, -angles[1]);
  return with_matrix(qubits, std::move(matrix));
}

/// qsim's turns the other way from OpenQASM's.
Gate controlled_phase(Qubits qubits, Angles angles) {
  const double angle = -angles[0];
  return plain<GateKind::Phase>(qubits, {&angle, 1});
}

constexpr GateType types[] = {
    {"p", 0, 1, plain<GateKind::GlobalPhase>},
    {"id1", 1, 0, plain<GateKind::I>},
    {"h", 1, 0, plain<GateKind::H>},
    {"x", 1, 0, plain<GateKind::X>},
    {"y", 1, 0, plain<GateKind::Y>},
    {"z", 1, 0, plain<GateKind::Z>},
    {"s", 1, 0, plain<GateKind::S>},
    {"t", 1, 0, plain<GateKind::T>},
    {"x_1_2", 1, 0, plain<GateKind::SX>},
    {"y_1_2", 1, 0, root_of_y},
    {"hz_1_2", 1, 0, root_of_w},
    {"rx", 1, 1, plain<GateKind::RX>},
    {"ry", 1, 1, plain<GateKind::RY>},
    {"rz", 1, 1, plain<GateKind::RZ>},
    {"rxy", 1, 2, xy_rotation},
    {"id2", 2, 0, plain<GateKind::I>},
    {"cz", 2, 0, plain<GateKind::Z>},
    {"cnot", 2, 0, plain<GateKind::X>},
    {"cx", 2, 0, plain<GateKind::X>},
    {"sw", 2, 0, plain<GateKind::Swap>},
    {"is", 2, 0, plain<GateKind::ISwap>},
    {"fs", 2, 2, fsim},
    {"cp", 2, 1, controlled_phase},
};

}  // namespace

std::span<const GateType> gate_types() {
  return types;
}

}  // namespace psifos::qsim
