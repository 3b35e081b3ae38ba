#pragma once

#include <algorithm>
#include <numbers>
#include <vector>

#include "circuit/pauli_rotation.hpp"
#include "support/random_circuits.hpp"

/// Seeded circuits of Pauli rotations, written as gates in the ways that users and compilers write them.
namespace psifos::test {

inline PauliString random_axis(RandomCircuits& random, std::uint32_t weight, std::uint32_t num_qubits) {
  PauliString string;
  for (const Qubit qubit : random.qubits(weight, num_qubits))
    string.push_back({qubit, static_cast<Axis>(random.below(3))});
  std::ranges::sort(string);
  return string;
}

/// Like PennyLane's: quarter turns about X for Y, and changes of basis that are undone in the same order.
inline std::vector<Gate> ladder_with_quarter_turns(const PauliString& string, double angle) {
  std::vector<Gate> gates;
  const auto change_basis = [&](double turn) {
    for (const auto& [qubit, axis] : string) {
      if (axis == Axis::X) gates.push_back({GateKind::H, {qubit}});
      if (axis == Axis::Y) gates.push_back({GateKind::RX, {qubit}, {}, {{turn}}});
    }
  };
  const auto link = [&](std::size_t k) {
    gates.push_back({GateKind::X, {string[k - 1].qubit}, {{string[k].qubit}}});
  };
  change_basis(std::numbers::pi / 2);
  for (std::size_t k = string.size() - 1; k > 0; --k) link(k);
  gates.push_back({GateKind::RZ, {string[0].qubit}, {}, {{angle}}});
  for (std::size_t k = 1; k < string.size(); ++k) link(k);
  change_basis(-std::numbers::pi / 2);
  return gates;
}

/// A few rotations of any kind between random Clifford gates and their inverses.
inline std::vector<Gate> conjugated_rotations(RandomCircuits& random, std::uint32_t num_qubits) {
  using enum GateKind;
  const std::vector<Gate> before = random.clifford_gates(num_qubits, random.below(3 * num_qubits));
  std::vector<Gate> gates = before;
  for (Gate& rotation : random.gates(num_qubits, 1 + random.below(3),
                                     {.kinds = {RX, RY, RZ, Phase, RXX, RYY, RZZ, RZX},
                                     .max_controls = random.below(2),
                                     .powers = false})) {
    rotation.power = random.below(4) == 0 ? -1 : 1;
    gates.push_back(rotation);
  }
  for (auto gate = before.rbegin(); gate != before.rend(); ++gate) gates.emplace_back(*gate).power *= -1;
  return gates;
}

/// Each of `count` pieces is one of the above, or rotations with the same flips, which may or may not
/// commute.
inline std::vector<Gate> random_ladders(RandomCircuits& random, std::uint32_t num_qubits, int count) {
  std::vector<Gate> gates;
  const auto append = [&](const std::vector<Gate>& more) {
    gates.insert(gates.end(), more.begin(), more.end());
  };
  for (int piece = 0; piece < count; ++piece) {
    const std::uint32_t form = random.below(4);
    if (form == 0) {
      append(conjugated_rotations(random, num_qubits));
      continue;
    }
    PauliString string = random_axis(random, 1 + random.below(num_qubits), num_qubits);
    if (random.below(6) == 0) std::ranges::for_each(string, [](PauliFactor& each) { each.axis = Axis::Z; });
    std::vector<Control> controls;
    for (Qubit qubit = 0; qubit < num_qubits && form == 1 && controls.size() < 5; ++qubit) {
      const bool idle = std::ranges::find(string, qubit, &PauliFactor::qubit) == string.end();
      if (idle && random.below(4) == 0) controls.push_back({qubit, random.below(3) != 0});
    }
    for (std::uint32_t left = 1 + random.below(4); left > 0; --left) {
      const double angle = random.angle();
      append(form == 2 ? ladder_with_quarter_turns(string, angle) : lowered({string, {angle}, controls}));
      for (PauliFactor& factor : string) {
        if (factor.axis != Axis::Z) factor.axis = random.below(2) == 0 ? Axis::X : Axis::Y;
      }
    }
  }
  return gates;
}

/// A double excitation from qubits a < b to c < d, after Jordan and Wigner: eight strings that commute.
inline std::vector<PauliRotation> double_excitation(const std::array<Qubit, 4>& qubits, double angle) {
  std::vector<PauliRotation> rotations;
  for (const unsigned ys : {1U, 2U, 4U, 8U, 7U, 11U, 13U, 14U}) {
    PauliString string;
    for (std::size_t k = 0; k < 4; ++k) {
      string.push_back({qubits[k], (ys >> k & 1) != 0 ? Axis::Y : Axis::X});
      for (Qubit between = qubits[k] + 1; k % 2 == 0 && between < qubits[k + 1]; ++between)
        string.push_back({between, Axis::Z});
    }
    const bool negative = ys == 1 || ys == 2 || ys == 7 || ys == 11;
    rotations.push_back({string, {negative ? -angle / 8 : angle / 8}, {}});
  }
  return rotations;
}

}  // namespace psifos::test
