#include "engines/dense/batch/gates.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "circuit/gate_traits.hpp"
#include "circuit/matrix_power.hpp"

namespace psifos::dense::batch {
namespace {

/// Each control doubles the steps of a gate.
constexpr std::size_t most_controls = 5;

AffineAngle operator*(const AffineAngle& angle, double factor) {
  return {angle.column, angle.scale * factor, angle.offset * factor};
}

/// Writes what acts under some controls as rotations that commute. A control is the projector (1 +- Z) / 2.
class Controlled {
 public:
  Controlled(Drafter& drafter, std::span<const Control> controls) : drafter_(drafter), controls_(controls) {}

  void rotate(const PauliString& string, const AffineAngle& angle) const {
    if (controls_.empty()) return drafter_.rotate(string, angle);
    const std::size_t subsets = std::size_t{1} << controls_.size();
    for (std::size_t subset = 0; subset < subsets; ++subset) {
      PauliString longer = string;
      double share = 1 / static_cast<double>(subsets);
      for (std::size_t i = 0; i < controls_.size(); ++i) {
        if ((subset >> i & 1) == 0) continue;
        longer.push_back({controls_[i].qubit, Axis::Z});
        if (controls_[i].value) share = -share;
      }
      drafter_.rotate(longer, angle * share);
    }
  }

  void shift_phase(const AffineAngle& angle) const { rotate({}, angle * -2); }

  void phase_gate(Qubit qubit, const AffineAngle& angle) const {
    rotate({{qubit, Axis::Z}}, angle);
    shift_phase(angle * 0.5);
  }

  /// A unitary is a phase times a rotation about some axis, which is turned to Z and back.
  void unitary(Qubit qubit, const Matrix& m) const {
    const double phase = std::arg(m(0, 0) * m(1, 1) - m(0, 1) * m(1, 0)) / 2;
    const Complex top = m(0, 0) * std::polar(1.0, -phase);
    const Complex across = m(1, 0) * std::polar(1.0, -phase) * Complex(0, 1);
    if (across == 0.0) {
      rotate({{qubit, Axis::Z}}, {.offset = -2 * std::arg(top)});
    } else {
      const double tilt = std::atan2(std::abs(across), -top.imag()) / 2;
      const Complex lower = std::polar(std::sin(tilt), std::arg(across));
      const Matrix to_axis(2, {std::cos(tilt), -std::conj(lower), lower, std::cos(tilt)});
      drafter_.multiply({&qubit, 1}, drafter_.store(adjoint(to_axis)));
      rotate({{qubit, Axis::Z}},
             {.offset = 2 * std::atan2(std::hypot(std::abs(across), top.imag()), top.real())});
      drafter_.multiply({&qubit, 1}, drafter_.store(to_axis));
    }
    shift_phase({.offset = phase});
  }

 private:
  Drafter& drafter_;
  std::span<const Control> controls_;
};

/// The gates that only change the frame.
bool relabel(Drafter& drafter, const Gate& gate) {
  if (!drafter.may_change_frame() || std::abs(gate.power) != 1) return false;
  if (gate.kind == GateKind::X && gate.controls.size() == 1) {
    drafter.cx(gate.controls[0].qubit, gate.targets[0]);
    if (!gate.controls[0].value) drafter.pauli({gate.targets[0], Axis::X});
    return true;
  }
  if (!gate.controls.empty()) return false;
  if (gate.kind == GateKind::Swap) {
    drafter.swap(gate.targets[0], gate.targets[1]);
    return true;
  }
  if (gate.kind != GateKind::X && gate.kind != GateKind::Y && gate.kind != GateKind::Z) return false;
  drafter.pauli(
      {gate.targets[0], gate.kind == GateKind::X ? Axis::X : (gate.kind == GateKind::Y ? Axis::Y : Axis::Z)});
  return true;
}

PauliString string_of_rotation(const Gate& gate) {
  using enum GateKind;
  const GateKind kind = gate.kind;
  const Axis first = kind == RX || kind == RXX ? Axis::X : (kind == RY || kind == RYY ? Axis::Y : Axis::Z);
  if (gate.targets.size() == 1) return {{gate.targets[0], first}};
  return {{gate.targets[0], first}, {gate.targets[1], kind == RZX ? Axis::X : first}};
}

/// For a gate whose power is 1 or -1.
void draft_with_angles(const Controlled& controlled, const Gate& gate, std::span<const AffineAngle> angles) {
  const double sign = gate.power;
  if (gate.kind == GateKind::GlobalPhase) return controlled.shift_phase(angles[0] * sign);
  const Qubit target = gate.targets[0];
  if (gate.kind == GateKind::Phase) return controlled.phase_gate(target, angles[0] * sign);
  if (angles.size() == 1) return controlled.rotate(string_of_rotation(gate), angles[0] * sign);
  const AffineAngle theta =
      gate.kind == GateKind::U ? angles[0] : AffineAngle{.offset = std::numbers::pi / 2};
  const AffineAngle& phi = angles[angles.size() - 2];
  const AffineAngle& lambda = angles.back();
  controlled.phase_gate(target, (sign > 0 ? lambda : phi) * sign);
  controlled.rotate({{target, Axis::Y}}, theta * sign);
  controlled.phase_gate(target, (sign > 0 ? phi : lambda) * sign);
}

bool draft_controlled_swap(Drafter& drafter, const Gate& gate) {
  const Gate outer{GateKind::X, {gate.targets[0]}, {{gate.targets[1]}}};
  Gate inner{GateKind::X, {gate.targets[1]}, gate.controls};
  inner.controls.push_back({gate.targets[0]});
  return draft_gate(drafter, outer) && draft_gate(drafter, inner) && draft_gate(drafter, outer);
}

bool draft_matrix(Drafter& drafter, const Gate& gate) {
  if (gate.targets.size() > 2 || (gate.targets.size() == 2 && !gate.controls.empty())) return false;
  const Matrix matrix = target_matrix(gate);
  // Rotations would round away what a matrix lacks of being unitary, and a state would show it.
  if (gate.kind == GateKind::Matrix && !is_unitary(matrix, 1e-14)) return false;
  const Controlled controlled(drafter, gate.controls);
  if (gate.targets.empty()) {
    controlled.shift_phase({.offset = std::arg(matrix(0, 0))});
  } else if (!gate.controls.empty() || (matrix.size() == 2 && matrix(1, 0) == 0.0)) {
    controlled.unitary(gate.targets[0], matrix);
  } else {
    drafter.multiply(gate.targets, drafter.store(matrix));
  }
  return true;
}

}  // namespace

bool draft_gate(Drafter& drafter, const Gate& gate, std::span<const AffineAngle> angles) {
  if (gate.controls.size() > most_controls) return false;
  if (gate.kind == GateKind::I || relabel(drafter, gate)) return true;
  const bool is_once = std::abs(gate.power) == 1;
  std::array<AffineAngle, 1> own;
  if (angles.empty()) {
    if (!is_bound(gate)) return false;
    if (gate.kind == GateKind::Swap && is_once && !gate.controls.empty())
      return draft_controlled_swap(drafter, gate);
    if (gate.angles.size() != 1 || !is_once) return draft_matrix(drafter, gate);
    own[0].offset = gate.angles[0].value;
    angles = own;
  }
  if (is_once) draft_with_angles(Controlled(drafter, gate.controls), gate, angles);
  return is_once;
}

}  // namespace psifos::dense::batch
