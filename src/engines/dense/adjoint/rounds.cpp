#include "engines/dense/adjoint/rounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/one_qubit.hpp"
#include "circuit/pauli_rotation.hpp"

// A small gate exp(-i e P / 2) changes <psi|H|psi> at the rate Im <psi|H P|psi>, which is -1/2 times the
// expectation of P with Y on the top qubit, wherever in the circuit both halves have been taken back to.
namespace psifos::adjoint {
namespace {

using one_qubit::Matrix2;

/// Each control doubles a generator's strings. With more, it is cheaper to ask twice.
constexpr std::size_t most_expanded_controls = 4;

/// The axis with which a gate commutes on one of its targets, whatever its angles.
std::optional<Axis> axis_of(GateKind kind, std::size_t target) {
  using enum GateKind;
  switch (kind) {
    // clang-format off
    case X: case SX: case SXdg: case RX: case RXX: return Axis::X;
    case Y: case RY: case RYY: return Axis::Y;
    case I: case Z: case S: case Sdg: case T: case Tdg: case RZ: case Phase: case RZZ: return Axis::Z;
    case RZX: return target == 0 ? Axis::Z : Axis::X;
    default: return std::nullopt;
      // clang-format on
  }
}

/// A term of a generator.
struct Term {
  double coefficient = 1;
  PauliBits string = {};
};

using Generator = std::vector<Term>;

constexpr std::uint64_t mask_of(Qubit qubit) {
  return std::uint64_t{1} << qubit;
}

PauliBits times(PauliBits string, Qubit qubit, Axis axis) {
  if (axis != Axis::Z) string.flips |= mask_of(qubit);
  if (axis != Axis::X) string.signs |= mask_of(qubit);
  return string;
}

/// The K for which a gate of this kind is exp(-i angle K / 2).
Generator generator_of(GateKind kind, std::span<const Qubit> targets) {
  if (kind == GateKind::GlobalPhase) return {{-2}};
  Generator sum{{1}};
  for (std::size_t index = 0; index < targets.size(); ++index)
    sum[0].string = times(sum[0].string, targets[index], axis_of(kind, index).value_or(Axis::Z));
  if (kind == GateKind::Phase) sum.push_back({-1});
  return sum;
}

/// Multiplies by the projector on where the controls hold.
Generator under_controls(Generator sum, std::span<const Control> controls) {
  for (const Control& control : controls) {
    for (std::size_t index = sum.size(); index-- > 0;) {
      const double half = sum[index].coefficient /= 2;
      sum.push_back({control.value ? -half : half, times(sum[index].string, control.qubit, Axis::Z)});
    }
  }
  return sum;
}

Gate inverse_of(Gate gate) {
  gate.power = -gate.power;
  return gate;
}

/// A gate with one angle turns about its own axis, even where that has been moved.
GateKind kind_of(const Tangent& tangent, const Gate& gate) {
  return gate.angles.size() == 1 ? gate.kind : tangent.kind;
}

class Scheduler {
 public:
  explicit Scheduler(std::uint32_t num_qubits) : top_(num_qubits), wires_(num_qubits) {}

  /// Takes the gates from the last to the first. The tangents count `sign` times.
  void add(const Gate& gate, std::span<const Tangent> tangents, double sign = 1) {
    close_block();
    if (gate.targets.empty() && gate.controls.empty()) return;
    const bool alone = gate.targets.size() == 1 && gate.controls.empty();
    if (alone && wires_[gate.targets[0]].run) return extend_run(gate, tangents, sign);
    if (gate.controls.size() > most_expanded_controls && !tangents.empty()) return add_wide(gate, tangents);

    std::size_t round = 0;
    for_each_wire(gate,
                  [&](Wire& wire, std::optional<Axis> axis) { round = std::max(round, wire.opens(axis)); });
    at(round).steps.emplace_back(inverse_of(gate));
    for_each_wire(gate, [&](Wire& wire, std::optional<Axis> axis) {
      wire.run.reset();
      wire.wait_until(round);
      if (!tangents.empty()) wire.ask(round, axis);
    });
    for (const Tangent& tangent : tangents)
      probe(round, under_controls(generator_of(kind_of(tangent, gate), gate.targets), gate.controls), tangent,
            sign);
    if (alone && !tangents.empty()) wires_[gate.targets[0]].run = Run{round, one_qubit::identity};
  }

  void add(const Moved& rotation, std::span<const Tangent> tangents) {
    const PauliBits& axis = rotation.axis;
    if (std::has_single_bit(axis.qubits()) && rotation.gate->controls.empty()) {
      const PauliRotation alone{axis.string(), {rotation.angle()}, {}};
      return add(lowered(alone).front(), tangents, rotation.sign());
    }
    const auto joins = [&](const Moved& other) {
      return axis.flips != 0 && axis.flips == other.axis.flips && axis.commutes_with(other.axis);
    };
    // Among strings with the same flips, commuting is transitive.
    if (!block_.empty() && !joins(block_.front().first)) close_block();
    block_.emplace_back(rotation, tangents);
  }

  std::vector<Round> finish() && {
    close_block();
    while (!rounds_.empty() && rounds_.back().probes.empty()) rounds_.pop_back();
    return std::move(rounds_);
  }

 private:
  /// One-qubit gates that are undone after a round's query, and whose generators are moved up to it.
  struct Run {
    std::size_t round = 0;
    Matrix2 product;
  };

  struct Wire {
    /// The first round that can undo a gate that commutes with X, with Y, with Z, or with none of them.
    std::array<std::size_t, 4> first_rounds{};
    std::optional<Run> run;

    std::size_t opens(std::optional<Axis> axis) const { return first_rounds[slot(axis)]; }

    void wait_until(std::size_t round) {
      for (std::size_t& first : first_rounds) first = std::max(first, round);
    }

    /// Only gates that commute with a query's factor can be undone before it is asked.
    void ask(std::size_t round, std::optional<Axis> axis) {
      const std::size_t before = opens(axis);
      wait_until(round + 1);
      if (axis) first_rounds[slot(axis)] = before;
    }

    static std::size_t slot(std::optional<Axis> axis) { return axis ? static_cast<std::size_t>(*axis) : 3; }
  };

  template <class Visit>
  void for_each_wire(const Gate& gate, const Visit& visit) {
    for (std::size_t index = 0; index < gate.targets.size(); ++index)
      visit(wires_[gate.targets[index]], axis_of(gate.kind, index));
    for (const Control& control : gate.controls) visit(wires_[control.qubit], Axis::Z);
  }

  /// Rotations that commute are undone in one round, although their factors on a wire may not commute.
  void close_block() {
    if (block_.empty()) return;
    std::array<std::uint64_t, 3> with_axis{};
    bool asks = false;
    for (const auto& [rotation, tangents] : block_) {
      const auto& [gate, axis] = rotation;
      with_axis[static_cast<std::size_t>(Axis::X)] |= axis.flips & ~axis.signs;
      with_axis[static_cast<std::size_t>(Axis::Y)] |= axis.flips & axis.signs;
      with_axis[static_cast<std::size_t>(Axis::Z)] |= axis.signs & ~axis.flips;
      for (const Control& control : gate->controls)
        with_axis[static_cast<std::size_t>(Axis::Z)] |= mask_of(control.qubit);
      asks = asks || !tangents.empty();
    }
    const auto for_each_touched = [&](const auto& visit) {
      for (Qubit qubit = 0; qubit < top_; ++qubit) {
        const auto touches = [&](std::uint64_t qubits) { return (qubits >> qubit & 1) != 0; };
        const auto count = std::ranges::count_if(with_axis, touches);
        const auto first = static_cast<Axis>(std::ranges::find_if(with_axis, touches) - with_axis.begin());
        if (count > 0) visit(wires_[qubit], count == 1 ? std::optional(first) : std::nullopt);
      }
    };
    std::size_t round = 0;
    for_each_touched(
        [&](Wire& wire, std::optional<Axis> axis) { round = std::max(round, wire.opens(axis)); });
    for_each_touched([&](Wire& wire, std::optional<Axis> axis) {
      wire.run.reset();
      wire.wait_until(round);
      if (asks) wire.ask(round, axis);
    });
    for (const auto& [rotation, tangents] : block_) {
      at(round).steps.emplace_back(rotation);
      for (const Tangent& tangent : tangents)
        probe(round, under_controls({{1, rotation.axis}}, rotation.gate->controls), tangent, rotation.sign());
    }
    block_.clear();
  }

  Round& at(std::size_t round) {
    if (round >= rounds_.size()) {
      rounds_.resize(round + 1);
      places_.resize(round + 1);
    }
    return rounds_[round];
  }

  void probe(std::size_t round, const Generator& generator, const Tangent& tangent, double factor) {
    Round& asking = at(round);
    for (const auto& [coefficient, factors] : generator) {
      if (factors.qubits() == 0) continue;  // A global phase changes nothing.
      const PauliBits string = times(factors, top_, Axis::Y);
      const auto [place, is_new] =
          places_[round].try_emplace({string.flips, string.signs}, asking.strings.size());
      if (is_new) asking.strings.push_back(string);
      asking.probes.push_back({place->second, -factor * coefficient / 2, &tangent.slopes});
    }
  }

  void extend_run(const Gate& gate, std::span<const Tangent> tangents, double sign) {
    const Qubit qubit = gate.targets[0];
    std::optional<Run>& run = wires_[qubit].run;
    if (!run) return;
    const std::size_t round = run->round;
    const Matrix2 product = run->product =
        one_qubit::times(run->product, one_qubit::fixed(target_matrix(gate)));
    at(round + 1).steps.emplace_back(inverse_of(gate));
    wires_[qubit].wait_until(round + 1);
    for (const Tangent& tangent : tangents) {
      const std::optional<Axis> axis = axis_of(kind_of(tangent, gate), 0);
      if (!axis) continue;
      const auto parts = one_qubit::parts_of(
          one_qubit::conjugated(one_qubit::paulis[static_cast<std::size_t>(*axis)], product));
      for (const Axis part : {Axis::X, Axis::Y, Axis::Z}) {
        const double size = parts[static_cast<std::size_t>(part)];
        if (std::abs(size) > one_qubit::negligible_part)
          probe(round, {{size, times({}, qubit, part)}}, tangent, sign);
      }
    }
  }

  /// A Z on the top qubit, under the gate's controls, changes the sign of exactly the share that is wanted.
  void add_wide(const Gate& gate, std::span<const Tangent> tangents) {
    const std::size_t round = rounds_.size();
    const Gate mirror{.kind = GateKind::Z, .targets = {top_}, .controls = gate.controls};
    at(round).steps.emplace_back(inverse_of(gate));
    at(round + 1).steps.emplace_back(mirror);
    at(round + 2).steps.emplace_back(mirror);
    for (const Tangent& tangent : tangents) {
      Generator generator = generator_of(tangent.kind, gate.targets);
      // Where the controls hold, a control's Z is a constant, and it keeps a phase from being dropped.
      const Control& control = gate.controls[0];
      for (Term& term : generator) {
        term.string = times(term.string, control.qubit, Axis::Z);
        if (control.value) term.coefficient = -term.coefficient;
      }
      probe(round, generator, tangent, 0.5);
      probe(round + 1, generator, tangent, -0.5);
    }
    for (Wire& wire : wires_) {
      wire.run.reset();
      wire.wait_until(round + 2);
    }
  }

  Qubit top_;
  std::vector<Wire> wires_;
  std::vector<std::pair<Moved, std::span<const Tangent>>> block_;
  std::vector<Round> rounds_;
  /// Of each round's strings, by their flips and signs.
  std::vector<std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t>> places_;
};

/// Compilers write a ZZ rotation as CX, RZ, CX. As one gate it commutes with its neighbours, and shares
/// their round.
std::optional<Gate> as_zz_rotation(std::span<const Gate> three) {
  const Gate& turn = three[1];
  const bool matches = is_cx(three[0]) && is_cx(three[2]) && turn.kind == GateKind::RZ &&
                       turn.controls.empty() && three[0].targets == turn.targets &&
                       three[2].targets == turn.targets &&
                       three[0].controls[0].qubit == three[2].controls[0].qubit;
  if (!matches) return std::nullopt;
  Gate whole = turn;
  whole.kind = GateKind::RZZ;
  whole.targets.push_back(three[0].controls[0].qubit);
  return whole;
}

void add_with_zz_rotations(Scheduler& scheduler, std::span<const Gate> gates, const TangentsOf& tangents_of) {
  while (!gates.empty()) {
    const std::optional<Gate> whole = gates.size() >= 3 ? as_zz_rotation(gates.last(3)) : std::nullopt;
    const Gate& gate = whole ? *whole : gates.back();
    scheduler.add(gate, tangents_of(gate));
    gates = gates.first(gates.size() - (whole ? 3 : 1));
  }
}

void add_with_rotations(Scheduler& scheduler, std::span<const Gate> gates, const TangentsOf& tangents_of) {
  const std::vector<KeptGate> kept =
      find_rotations(gates, [&](const Gate& gate) { return !tangents_of(gate).empty(); });
  for (auto next = kept.rbegin(); next != kept.rend(); ++next) {
    const Gate& gate = gates[next->index];
    next->axis ? scheduler.add(Moved{&gate, *next->axis}, tangents_of(gate))
               : scheduler.add(gate, tangents_of(gate));
  }
}

}  // namespace

std::vector<Gate> Round::gates() const {
  std::vector<Gate> all;
  for (const auto& step : steps) {
    if (const auto* gate = std::get_if<Gate>(&step)) {
      all.push_back(*gate);
    } else {
      const auto& moved = std::get<Moved>(step);
      std::ranges::move(lowered({moved.axis.string(), {-moved.angle()}, moved.gate->controls}),
                        std::back_inserter(all));
    }
  }
  return all;
}

std::vector<Round> backward_rounds(std::uint32_t num_qubits, std::span<const Gate> gates,
                                   const TangentsOf& tangents_of, Ladders ladders) {
  Scheduler scheduler(num_qubits);
  (ladders == Ladders::All ? add_with_rotations : add_with_zz_rotations)(scheduler, gates, tangents_of);
  return std::move(scheduler).finish();
}

}  // namespace psifos::adjoint
