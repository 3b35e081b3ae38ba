#include "circuit/rotation_finder.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace psifos {
namespace {

/// Moving more rotations past a gate would cost more than the gate does: a circuit that is followed by its
/// inverse must not turn into wide rotations.
constexpr std::size_t most_moved_rotations = 8;

/// Bounds the time that one gate takes.
constexpr int most_passed_rotations = 64;

constexpr std::uint64_t only(Qubit qubit) {
  return std::uint64_t{1} << qubit;
}

/// The angles of a gate in units of pi / 2, if they are whole.
std::optional<std::array<std::int8_t, 3>> whole_quarter_turns(const Gate& gate) {
  std::array<std::int8_t, 3> all{};
  for (std::size_t index = 0; index < gate.angles.size(); ++index) {
    const double turns = gate.angles[index].value * (2 / std::numbers::pi);
    if (gate.angles[index].expression || !(std::abs(turns) < 9)) return std::nullopt;
    all[index] = static_cast<std::int8_t>(turns + std::copysign(0.5, turns));
    if (std::abs(turns - all[index]) > 1e-15) return std::nullopt;
  }
  return all;
}

}  // namespace

PauliString PauliBits::string() const {
  PauliString factors;
  for (std::uint64_t left = qubits(); left != 0; left &= left - 1) {
    const auto qubit = static_cast<Qubit>(std::countr_zero(left));
    const bool signed_here = (signs & only(qubit)) != 0;
    factors.push_back({qubit, (flips & only(qubit)) == 0 ? Axis::Z : (signed_here ? Axis::Y : Axis::X)});
  }
  return factors;
}

std::optional<PauliBits> rotation_axis(const Gate& gate) {
  using enum GateKind;
  std::uint64_t all = 0;
  for (const Qubit target : gate.targets) all |= only(target);
  switch (gate.kind) {
    // clang-format off
    case RX: case RXX: return PauliBits{all, 0};
    case RY: case RYY: return PauliBits{all, all};
    case RZ: case RZZ: case Phase: return PauliBits{0, all};
    case RZX: return PauliBits{only(gate.targets[1]), only(gate.targets[0])};
    default: return std::nullopt;
      // clang-format on
  }
}

std::vector<KeptGate> find_rotations(std::span<const Gate> gates,
                                     const std::function<bool(const Gate&)>& is_open) {
  std::vector<KeptGate> kept;
  const auto take = [&](const KeptGate& gate) { kept.push_back(gate); };
  RotationFinder finder;
  for (const Gate& gate : gates) finder.add(gate, !gate.angles.empty() && is_open(gate), take);
  finder.release_all(take);
  return kept;
}

RotationFinder::Held RotationFinder::classify(const Gate& gate, bool is_open) {
  using enum GateKind;
  if (std::abs(gate.power) != 1 || gate.targets.empty()) return {};
  const auto target = static_cast<std::uint8_t>(gate.targets[0]);
  if ((gate.kind == X || gate.kind == Z) && gate.controls.size() == 1 && gate.controls[0].value) {
    const auto control = static_cast<std::uint8_t>(gate.controls[0].qubit);
    if (gate.kind == X) return {.role = Role::CX, .qubits = {control, target}};
    return {.role = Role::CZ, .qubits = {std::min(control, target), std::max(control, target)}};
  }
  // The middle of a ladder is a rotation whatever its angle, even the 0 that an optimiser starts from.
  const bool may_be_clifford = gate.kind < Swap && gate.kind != T && gate.kind != Tdg && gate.kind != RZ &&
                               gate.kind != Phase && gate.controls.empty() && !is_open;
  if (const auto turns = may_be_clifford ? whole_quarter_turns(gate) : std::nullopt;
      turns && ((gate.kind != RX && gate.kind != RY) || (*turns)[0] % 2 != 0)) {
    return {.role = Role::OneQubit, .name = {gate.kind, gate.power < 0, *turns}, .qubits = {target, target}};
  }
  const std::optional<PauliBits> axis = rotation_axis(gate);
  if (!axis || gate.controls.size() > (gate.kind == Phase ? 0 : most_controls)) return {};
  Held rotation{.role = Role::Rotation, .axis = *axis};
  for (const Control& control : gate.controls) rotation.controls |= only(control.qubit);
  return rotation;
}

void RotationFinder::hold(const Gate& gate, bool is_open) {
  Held next = classify(gate, is_open);
  next.last_rotation = last_rotation_;
  const std::size_t number = end_ + 1;
  if (next.role == Role::Rotation) {
    last_rotation_ = number;
  } else if (next.role == Role::Other) {
    for (const Qubit target : gate.targets) top_[target] = number;
    for (const Control& control : gate.controls) top_[control.qubit] = number;
  } else if (drop_with_inverse(next)) {
    next.role = Role::Dropped;
  } else {
    next.below = {top_[next.qubits[0]], top_[next.qubits[1]]};
    top_[next.qubits[0]] = top_[next.qubits[1]] = number;
  }
  if (held_.size() < reach) held_.emplace_back();
  at(++end_) = next;
}

bool RotationFinder::drop_with_inverse(const Held& later) {
  const std::size_t number = top_[later.qubits[0]];
  if (number <= first_ || number != top_[later.qubits[1]] || last_rotation_ < number) return false;
  Held& earlier = at(number);
  if (!undoes(later, earlier)) return false;

  const std::uint64_t qubits = only(later.qubits[0]) | only(later.qubits[1]);
  std::array<Held*, most_moved_rotations> between{};
  std::size_t count = 0;
  int passed = 0;
  for (std::size_t next = last_rotation_; next > number; next = at(next).last_rotation) {
    Held& rotation = at(next);
    if (++passed > most_passed_rotations || (rotation.controls & qubits) != 0) return false;
    if ((rotation.axis.qubits() & qubits) == 0) continue;
    if (count == between.size()) return false;
    between[count++] = &rotation;
  }
  // With nothing between them, the later gate more likely opens a ladder than closes one.
  if (count == 0) return false;

  for (Held* rotation : std::span(between).first(count)) {
    rotation->axis = conjugated(rotation->axis, later);
    rotation->role = Role::MovedRotation;
  }
  earlier.role = Role::Dropped;
  for (std::size_t side = 0; side < 2; ++side) top_[earlier.qubits[side]] = earlier.below[side];
  return true;
}

bool RotationFinder::undoes(const Held& later, const Held& earlier) {
  if (later.role != earlier.role || later.qubits != earlier.qubits) return false;
  if (later.role != Role::OneQubit) return true;
  const one_qubit::Matrix2 inverse = one_qubit::dagger(action_of(earlier.name).matrix);
  return std::ranges::equal(action_of(later.name).matrix, inverse,
                            [](Complex a, Complex b) { return std::norm(a - b) < 1e-6; });
}

// These are the rules of Aaronson and Gottesman's tableau.
PauliBits RotationFinder::conjugated(PauliBits axis, const Held& by) {
  const auto [a, b] = by.qubits;
  const std::uint64_t flips_a = axis.flips >> a & 1;
  const std::uint64_t signs_a = axis.signs >> a & 1;
  const std::uint64_t flips_b = axis.flips >> b & 1;
  const std::uint64_t signs_b = axis.signs >> b & 1;
  if (by.role == Role::CX) {
    return {axis.flips ^ flips_a << b, axis.signs ^ signs_b << a,
            axis.negative != ((flips_a & signs_b & (flips_b ^ signs_a ^ 1)) != 0)};
  }
  if (by.role == Role::CZ) {
    return {axis.flips, axis.signs ^ flips_a << b ^ flips_b << a,
            axis.negative != ((flips_a & flips_b & (signs_a ^ signs_b)) != 0)};
  }
  const PauliBits& image = action_of(by.name).images[flips_a + 2 * signs_a];
  return {axis.flips ^ (flips_a ^ image.flips) << a, axis.signs ^ (signs_a ^ image.signs) << a,
          axis.negative != image.negative};
}

const RotationFinder::Action& RotationFinder::action_of(const Name& name) {
  for (const Action& action : actions_) {
    if (action.name == name) return action;
  }
  Gate gate{.kind = name.kind, .power = name.inverted ? -1.0 : 1.0};
  for (std::uint32_t index = 0; index < num_angles(name.kind); ++index)
    gate.angles.push_back({name.quarter_turns[index] * (std::numbers::pi / 2)});
  Action action{name, one_qubit::fixed(target_matrix(gate)), {}};
  constexpr std::array<PauliBits, 3> by_axis{{{1, 0}, {1, 1}, {0, 1}}};
  for (std::size_t from = 0; from < 3; ++from) {
    const auto parts = one_qubit::parts_of(one_qubit::conjugated(one_qubit::paulis[from], action.matrix));
    for (std::size_t to = 0; to < 3; ++to) {
      if (std::abs(parts[to]) < 0.5) continue;
      action.images[by_axis[from].flips + 2 * by_axis[from].signs] = {by_axis[to].flips, by_axis[to].signs,
                                                                      parts[to] < 0};
    }
  }
  return actions_.emplace_back(action);
}

}  // namespace psifos
