#include "circuit/tangents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circuit/gate_traits.hpp"
#include "circuit/one_qubit.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

using one_qubit::conjugated;
using one_qubit::dagger;
using one_qubit::Matrix2;
using one_qubit::times;

bool has_whole_power(const Gate& gate) {
  return gate.power == std::floor(gate.power);
}

/// A fractional power jumps where an eigenvalue of its base passes -1.
void check_eigenvalue(const Gate& gate, Complex eigenvalue) {
  if (has_whole_power(gate) || std::abs(eigenvalue + 1.0) > 1e-11) return;
  throw InputError(fmt::format(
      "'{}' jumps at these inputs, where an eigenvalue of its base is -1, so there is no gradient",
      describe(gate)));
}

/// Turns generators K of a base V, with dV = V (-i K / 2), into those of the gate's power of it.
void raise_generators(const Gate& gate, const Matrix2& v, std::span<Matrix2> generators) {
  const Complex half_gap = std::sqrt((v[0] - v[3]) * (v[0] - v[3]) / 4.0 + v[1] * v[2]);
  const Complex first = (v[0] + v[3]) / 2.0 + half_gap;
  const Complex second = first - 2.0 * half_gap;
  check_eigenvalue(gate, first);
  check_eigenvalue(gate, second);
  const double p = gate.power;
  const double gap = has_whole_power(gate) ? std::arg(second / first) : std::arg(second) - std::arg(first);
  // In the eigenbasis, the diagonal is multiplied by p, and the rest by a divided difference.
  Matrix2 on_first{};
  Complex excess = 0;
  if (std::abs(half_gap) > 1e-13) {
    const Complex scale = 0.5 / half_gap;
    on_first = {(v[0] - second) * scale, v[1] * scale, v[2] * scale, (v[3] - second) * scale};
    excess = std::polar(1.0, (p - 1) * gap / 2) * (std::sin(p * gap / 2) / std::sin(gap / 2)) - p;
  }
  const Matrix2 on_second{1.0 - on_first[0], -on_first[1], -on_first[2], 1.0 - on_first[3]};
  for (Matrix2& k : generators) {
    const Matrix2 upper = times(times(on_first, k), on_second);
    const Matrix2 lower = dagger(upper);
    for (std::size_t i = 0; i < k.size(); ++i)
      k[i] = p * k[i] + excess * upper[i] + std::conj(excess) * lower[i];
  }
}

/// The generator for each angle of U or U2, which is Phase(phi) RY(theta) Phase(lambda).
std::vector<Matrix2> generators_of_u(const Gate& gate) {
  constexpr Matrix2 of_phase{0, 0, 0, -2};
  const Matrix2 base = one_qubit::fixed(target_matrix({.kind = gate.kind, .angles = gate.angles}));
  const Matrix2 without_lambda{1, 0, 0, std::polar(1.0, -gate.angles.back().value)};
  std::vector<Matrix2> generators{conjugated(of_phase, dagger(base)), of_phase};
  if (gate.kind == GateKind::U)
    generators.insert(generators.begin(), conjugated(one_qubit::paulis[1], without_lambda));
  if (gate.power != 1) raise_generators(gate, base, generators);
  return generators;
}

std::vector<Tangent> tangents_of(const Gate& gate, std::span<const Slopes> slopes) {
  std::vector<Tangent> tangents;
  if (gate.angles.size() == 1) {
    const bool is_phase = gate.kind == GateKind::Phase || gate.kind == GateKind::GlobalPhase;
    if (is_bound(gate)) check_eigenvalue(gate, std::polar(1.0, gate.angles[0].value / (is_phase ? 1 : 2)));
    add_slopes(tangents.emplace_back(Tangent{gate.kind, {}}).slopes, slopes[0], gate.power);
    return tangents;
  }
  if (!is_bound(gate)) {
    throw InputError(
        "--gradient cannot differentiate a U gate whose angles depend on both inputs and measurements; write "
        "it as rotations");
  }
  using enum GateKind;
  tangents = {{RX, {}}, {RY, {}}, {RZ, {}}, {GlobalPhase, {}}};
  const std::vector<Matrix2> generators = generators_of_u(gate);
  for (std::size_t angle = 0; angle < generators.size(); ++angle) {
    const Matrix2& k = generators[angle];
    const auto [x, y, z] = one_qubit::parts_of(k);
    const std::array parts{x, y, z, -(k[0] + k[3]).real() / 4};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (std::abs(parts[i]) > one_qubit::negligible_part)
        add_slopes(tangents[i].slopes, slopes[angle], parts[i]);
    }
  }
  return tangents;
}

/// Goes forward through a circuit, as far as its course is known without measuring.
class Differentiator {
 public:
  Differentiator(const OpenCircuit& open, std::span<const double> parameters)
      : open_(open), tracker_(open.generic().num_bits, parameters), derivatives_(open.gates().size()) {
    visit(open.generic().operations, Runs::Once);
  }

  std::vector<GateDerivative> take() && { return std::move(derivatives_); }

 private:
  enum class Runs : std::uint8_t { Never, Once, Maybe, Repeatedly };

  void visit(const Block& block, Runs runs) {
    for (const Operation& operation : block) visit(operation, runs);
  }

  void visit(const Operation& operation, Runs runs) {
    if (const auto* gate = std::get_if<Gate>(&operation)) return visit_gate(*gate, runs);
    const auto* assignment = std::get_if<Assign>(&operation);
    if (assignment != nullptr && runs == Runs::Once) return tracker_.assign(*assignment);
    const auto* choice = std::get_if<If>(&operation);
    if (choice != nullptr && runs != Runs::Never && tracker_.knows(choice->condition)) {
      const bool holds = evaluate_condition(choice->condition, tracker_.environment());
      visit(choice->then_block, holds ? runs : Runs::Never);
      visit(choice->else_block, holds ? Runs::Never : runs);
      return;
    }
    if (runs == Runs::Once) {
      tracker_.forget(operation);
      runs = Runs::Maybe;
    }
    if (choice != nullptr) {
      visit(choice->then_block, runs);
      visit(choice->else_block, runs);
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      const bool one_turn = !loop->body.empty() && std::holds_alternative<Break>(loop->body.back());
      visit(loop->body, one_turn || runs == Runs::Never ? runs : Runs::Repeatedly);
    }
  }

  void visit_gate(const Gate& generic, Runs runs) {
    const std::optional<std::size_t> index = open_.index_of(generic);
    if (!index || runs == Runs::Never) return;
    const Gate& gate = open_.gates()[*index];
    GateDerivative& derivative = derivatives_[*index];
    Gate bound = gate;
    if (std::ranges::all_of(gate.angles,
                            [&](const Angle& angle) { return tracker_.knows(angle.expression); }))
      bind_angles(bound, tracker_.environment());
    std::vector<Slopes> slopes;
    for (const Angle& angle : gate.angles)
      slopes.push_back(angle.expression ? tracker_.slopes_of(angle.expression) : Slopes());
    if (!std::ranges::all_of(slopes, &Slopes::empty)) derivative.tangents = tangents_of(bound, slopes);
    std::erase_if(derivative.tangents, [&](const Tangent& tangent) {
      return tangent.slopes.empty() || (tangent.kind == GateKind::GlobalPhase && gate.controls.empty());
    });
    derivative.angles = std::move(bound.angles);
    derivative.repeats = runs == Runs::Repeatedly;
  }

  const OpenCircuit& open_;
  SlopeTracker tracker_;
  std::vector<GateDerivative> derivatives_;
};

}  // namespace

std::vector<GateDerivative> differentiate(const OpenCircuit& open, std::span<const double> parameters) {
  return Differentiator(open, parameters).take();
}

Gate tangent_gate(const Gate& gate, GateKind kind, double angle) {
  return {.kind = kind,
          .targets = kind == GateKind::GlobalPhase ? std::vector<Qubit>() : gate.targets,
          .controls = gate.controls,
          .angles = {{angle}}};
}

}  // namespace psifos
