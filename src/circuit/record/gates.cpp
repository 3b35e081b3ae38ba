#include "circuit/record/gates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "circuit/channels.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/matrix_power.hpp"

namespace psifos::record {
namespace {

using std::numbers::pi;
using StepKind = CliffordStep::Kind;

/// Each control doubles a gate's rotations, and each target of a matrix multiplies them by about eight.
constexpr std::size_t most_targets = 4;
constexpr std::size_t most_controls = 8;
constexpr std::size_t most_controls_of_wide_matrix = 2;

constexpr double negligible_entry = 1e-14;

/// From 0 to 3, if the angle is a whole number of them. It allows the rounding that `is_clifford` does.
std::optional<int> quarter_turns(double angle) {
  if (std::abs(std::sin(2 * angle)) > 8e-14) return std::nullopt;
  return static_cast<int>(std::lround(std::atan2(std::sin(angle), std::cos(angle)) / (pi / 2)) + 4) % 4;
}

void append_steps(Block& block, Qubit qubit, std::initializer_list<StepKind> kinds) {
  for (const StepKind kind : kinds) append_step(block, {kind, qubit, qubit});
}

void append_pauli(Block& block, const PauliString& string) {
  for (const PauliFactor& factor : string) {
    if (factor.axis != Axis::Z) append_steps(block, factor.qubit, {StepKind::X});
    if (factor.axis != Axis::X) append_steps(block, factor.qubit, {StepKind::Z});
  }
}

/// The axis is turned into Z on its first qubit, where the quarter turn is S.
void append_quarter_turn(Block& block, const PauliString& axis) {
  using enum CliffordStep::Kind;
  const Qubit first = axis.front().qubit;
  for (const PauliFactor& factor : axis) {
    if (factor.axis == Axis::Y) append_steps(block, factor.qubit, {S, Z});
    if (factor.axis != Axis::Z) append_steps(block, factor.qubit, {H});
    if (factor.qubit != first) append_step(block, {CX, factor.qubit, first});
  }
  append_steps(block, first, {S});
  for (auto factor = axis.rbegin(); factor != axis.rend(); ++factor) {
    if (factor->qubit != first) append_step(block, {CX, factor->qubit, first});
    if (factor->axis != Axis::Z) append_steps(block, factor->qubit, {H});
    if (factor->axis == Axis::Y) append_steps(block, factor->qubit, {S});
  }
}

/// Each control's projector is (1 + Z) / 2 or (1 - Z) / 2, so their product gives commuting rotations. The
/// axis may be the identity, and its factors may be in any order.
void append_controlled(Block& block, const PauliString& axis, double angle,
                       std::span<const Control> controls) {
  const std::size_t subsets = std::size_t{1} << controls.size();
  PauliString string;
  for (std::size_t subset = 0; subset < subsets; ++subset) {
    string = axis;
    double share = angle / static_cast<double>(subsets);
    for (std::size_t place = 0; place < controls.size(); ++place) {
      if (((subset >> place) & 1) == 0) continue;
      string.push_back({controls[place].qubit, Axis::Z});
      if (controls[place].value) share = -share;
    }
    std::ranges::sort(string);
    append_rotation(block, string, share);
  }
}

/// A gate whose kind is one rotation, times exp(i phase).
struct NamedRotation {
  PauliString axis;
  double angle = 0;
  double phase = 0;
};

std::optional<NamedRotation> named_rotation(const Gate& gate) {
  if (std::abs(gate.power) != 1) return std::nullopt;
  const double angle = gate.angles.empty() ? 0 : gate.power * gate.angles[0].value;
  const auto about = [&](Axis first) { return PauliString{{gate.targets[0], first}}; };
  const auto about_two = [&](Axis first, Axis second) {
    return PauliString{{gate.targets[0], first}, {gate.targets[1], second}};
  };
  const auto phase_gate = [&](Axis axis, double phase) {
    return NamedRotation{about(axis), phase, phase / 2};
  };
  switch (gate.kind) {
    // clang-format off
    case GateKind::GlobalPhase: return NamedRotation{{}, 0, angle};
    case GateKind::X:     return phase_gate(Axis::X, pi);
    case GateKind::Y:     return phase_gate(Axis::Y, pi);
    case GateKind::Z:     return phase_gate(Axis::Z, pi);
    case GateKind::T:     return phase_gate(Axis::Z, gate.power * pi / 4);
    case GateKind::Tdg:   return phase_gate(Axis::Z, -gate.power * pi / 4);
    case GateKind::Phase: return phase_gate(Axis::Z, angle);
    case GateKind::RX:    return NamedRotation{about(Axis::X), angle};
    case GateKind::RY:    return NamedRotation{about(Axis::Y), angle};
    case GateKind::RZ:    return NamedRotation{about(Axis::Z), angle};
    case GateKind::RXX:   return NamedRotation{about_two(Axis::X, Axis::X), angle};
    case GateKind::RYY:   return NamedRotation{about_two(Axis::Y, Axis::Y), angle};
    case GateKind::RZZ:   return NamedRotation{about_two(Axis::Z, Axis::Z), angle};
    case GateKind::RZX:   return NamedRotation{about_two(Axis::Z, Axis::X), angle};
    default:              return std::nullopt;
      // clang-format on
  }
}

template <class Number>
void walsh_transform(std::vector<Number>& values) {
  for (std::size_t half = 1; half < values.size(); half *= 2) {
    for (std::size_t high = half; high < values.size(); high = (high + 1) | half) {
      const Number low = values[high ^ half];
      values[high ^ half] = low + values[high];
      values[high] = low - values[high];
    }
  }
}

/// A string by its noise::pauli_number.
struct SignedString {
  std::size_t number = 0;
  double sign = 1;
};

/// All products of the strings that a matrix is a sum of, if those commute. Bit k of an element's position
/// says whether it has the k-th generator.
std::optional<std::vector<SignedString>> commuting_group(std::span<const Complex> coefficients,
                                                         std::uint32_t width) {
  const auto count_y = [&](std::size_t number) { return std::popcount(number & (number >> width)); };
  std::vector<SignedString> group(1);
  for (std::size_t number = 1; number < coefficients.size(); ++number) {
    if (std::abs(coefficients[number]) <= negligible_entry) continue;
    if (std::ranges::find(group, number, &SignedString::number) != group.end()) continue;
    for (std::size_t index = 0, size = group.size(); index < size; ++index) {
      const SignedString left = group[index];
      const int power_of_i = count_y(left.number) + count_y(number) + 3 * count_y(left.number ^ number) +
                             2 * std::popcount((left.number >> width) & number);
      if (power_of_i % 2 != 0) return std::nullopt;
      group.push_back({left.number ^ number, power_of_i % 4 == 0 ? left.sign : -left.sign});
    }
  }
  return group;
}

/// Writes a unitary matrix on some targets, under controls.
class MatrixWriter {
 public:
  MatrixWriter(Block& block, std::span<const Qubit> targets, std::span<const Control> controls)
      : block_(block), targets_(targets), controls_(controls) {}

  void write(const Matrix& matrix) const {
    const std::vector<Complex> coefficients = noise::pauli_coefficients(matrix);
    if (const auto group = commuting_group(coefficients, width()))
      return write_commuting(coefficients, *group);
    if (width() > 1) return write_by_pairs_of_rows(matrix);
    if (controls_.empty()) return write_by_euler_angles(matrix);
    write_in_eigenbasis(coefficients);
  }

 private:
  std::uint32_t width() const { return static_cast<std::uint32_t>(targets_.size()); }

  void turn(Axis axis, double angle) const { append_rotation(block_, {{targets_[0], axis}}, angle); }

  /// The transform of the coefficients is the eigenvalues, and that of their phases is the angles.
  void write_commuting(std::span<const Complex> coefficients, std::span<const SignedString> group) const {
    std::vector<Complex> eigenvalues;
    for (const SignedString& element : group)
      eigenvalues.push_back(element.sign * coefficients[element.number]);
    walsh_transform(eigenvalues);
    std::vector<double> phases;
    for (const Complex eigenvalue : eigenvalues) {
      const double phase = std::arg(eigenvalue);
      // Rounding must not give two equal eigenvalues different phases.
      phases.push_back(phase < 1e-12 - pi ? phase + 2 * pi : phase);
    }
    walsh_transform(phases);
    for (std::size_t index = 0; index < group.size(); ++index) {
      PauliString axis = noise::pauli_string(group[index].number, width());
      for (PauliFactor& factor : axis) factor.qubit = targets_[factor.qubit];
      append_controlled(block_, axis,
                        -2 * group[index].sign * phases[index] / static_cast<double>(group.size()),
                        controls_);
    }
  }

  void write_by_euler_angles(const Matrix& matrix) const {
    const Complex phase = std::sqrt(matrix(0, 0) * matrix(1, 1) - matrix(0, 1) * matrix(1, 0));
    const double half_difference = std::arg(matrix(1, 0) / phase);
    // Without a diagonal, one turn about Z does the work of both.
    const double half_sum =
        std::abs(matrix(1, 1)) <= negligible_entry ? half_difference : std::arg(matrix(1, 1) / phase);
    turn(Axis::Z, half_sum - half_difference);
    turn(Axis::Y, 2 * std::atan2(std::abs(matrix(1, 0)), std::abs(matrix(1, 1))));
    turn(Axis::Z, half_sum + half_difference);
  }

  /// The change of basis is undone afterwards, and so needs no controls.
  void write_in_eigenbasis(std::span<const Complex> coefficients) const {
    const std::array parts{coefficients[1], coefficients[3], coefficients[2]};  // Of X, Y and Z.
    const Complex largest = std::ranges::max(parts, {}, [](Complex part) { return std::norm(part); });
    const Complex phase = largest / std::abs(largest);
    const auto along = [&](std::size_t axis) { return (parts[axis] / phase).real(); };
    const double azimuth = std::atan2(along(1), along(0));
    const double polar = std::atan2(std::hypot(along(0), along(1)), along(2));
    const Complex spread = phase * std::hypot(along(0), along(1), along(2));
    turn(Axis::Z, -azimuth);
    turn(Axis::Y, -polar);
    write({2, {coefficients[0] + spread, 0, 0, coefficients[0] - spread}});
    turn(Axis::Y, polar);
    turn(Axis::Z, azimuth);
  }

  /// Givens rotations leave a diagonal. Their rows are neighbours in a Gray code, so each is a controlled
  /// gate on one qubit.
  void write_by_pairs_of_rows(Matrix matrix) const {
    struct Givens {
      std::size_t low_row;
      std::size_t high_row;
      Matrix inverse;
    };
    const auto gray = [](std::size_t index) { return index ^ (index >> 1); };
    std::vector<Givens> rotations;
    for (std::size_t settled = 0; settled < matrix.size(); ++settled) {
      for (std::size_t position = matrix.size() - 1; position > settled; --position) {
        const std::size_t kept = gray(position - 1);
        const std::size_t cleared = gray(position);
        if (std::abs(matrix(cleared, gray(settled))) <= negligible_entry) continue;
        const double norm =
            std::hypot(std::abs(matrix(kept, gray(settled))), std::abs(matrix(cleared, gray(settled))));
        const Complex a = matrix(kept, gray(settled)) / norm;
        const Complex b = matrix(cleared, gray(settled)) / norm;
        for (std::size_t column = 0; column < matrix.size(); ++column) {
          const Complex upper = matrix(kept, column);
          matrix(kept, column) = std::conj(a) * upper + std::conj(b) * matrix(cleared, column);
          matrix(cleared, column) = a * matrix(cleared, column) - b * upper;
        }
        rotations.push_back(kept < cleared ? Givens{kept, cleared, {2, {a, -std::conj(b), b, std::conj(a)}}}
                                           : Givens{cleared, kept, {2, {std::conj(a), b, -std::conj(b), a}}});
      }
    }
    Matrix diagonal(matrix.size());
    for (std::size_t row = 0; row < matrix.size(); ++row) diagonal(row, row) = matrix(row, row);
    write(diagonal);
    for (auto rotation = rotations.rbegin(); rotation != rotations.rend(); ++rotation) {
      const auto moved = static_cast<std::size_t>(std::countr_zero(rotation->low_row ^ rotation->high_row));
      std::vector<Control> controls(controls_.begin(), controls_.end());
      for (std::size_t place = 0; place < targets_.size(); ++place) {
        if (place != moved) controls.push_back({targets_[place], ((rotation->low_row >> place) & 1) != 0});
      }
      MatrixWriter(block_, targets_.subspan(moved, 1), controls).write(rotation->inverse);
    }
  }

  Block& block_;
  std::span<const Qubit> targets_;
  std::span<const Control> controls_;
};

std::vector<CliffordStep>& last_steps(Block& block) {
  if (block.empty() || !std::holds_alternative<Cliffords>(block.back())) block.emplace_back(Cliffords{});
  return std::get<Cliffords>(block.back()).steps;
}

void append_clifford(Block& block, const Gate& gate) {
  std::vector<CliffordStep>& steps = last_steps(block);
  CliffordCircuit circuit{std::move(steps)};
  append(circuit, gate);
  steps = std::move(circuit.steps);
  if (steps.empty()) block.pop_back();
}

/// A quick test, which spares most rotations the search for a Clifford form.
bool may_be_clifford(const Gate& gate) {
  const bool one_angle = gate.angles.size() == 1 && std::abs(gate.power) == 1;
  return !one_angle || quarter_turns(gate.angles[0].value).has_value();
}

}  // namespace

void append_step(Block& block, CliffordStep step) {
  last_steps(block).push_back(step);
}

void append_rotation(Block& block, const PauliString& axis, double angle) {
  if (axis.empty()) return;
  const std::optional<int> turns = quarter_turns(angle);
  if (!turns) {
    block.emplace_back(Rotation{axis, angle});
    return;
  }
  if (*turns % 2 == 1) append_quarter_turn(block, axis);
  if (*turns >= 2) append_pauli(block, axis);
}

std::optional<std::string> append_gate(Block& block, const Gate& gate) {
  if (gate.targets.empty() && gate.controls.empty() && gate.kind == GateKind::GlobalPhase)
    return std::nullopt;
  if (may_be_clifford(gate) && is_clifford(gate)) {
    append_clifford(block, gate);
    return std::nullopt;
  }
  if (gate.targets.size() > most_targets) {
    return fmt::format(
        "the gate {} is not Clifford and has {} targets, but at most {} can be turned into rotations",
        describe(gate), gate.targets.size(), most_targets);
  }
  if (const std::size_t most = gate.targets.size() > 2 ? most_controls_of_wide_matrix : most_controls;
      gate.controls.size() > most) {
    return fmt::format("the gate {} has {} controls, but at most {} can be turned into rotations",
                       describe(gate), gate.controls.size(), most);
  }
  if (const std::optional<NamedRotation> rotation = named_rotation(gate)) {
    append_controlled(block, rotation->axis, rotation->angle, gate.controls);
    if (!gate.controls.empty()) append_controlled(block, {}, -2 * rotation->phase, gate.controls);
    return std::nullopt;
  }
  const Matrix matrix = target_matrix(gate);
  if (!is_unitary(matrix, 1e-12))
    return fmt::format("the gate {} is not unitary to 12 digits", describe(gate));
  MatrixWriter(block, gate.targets, gate.controls).write(matrix);
  return std::nullopt;
}

}  // namespace psifos::record
