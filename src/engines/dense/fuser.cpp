#include "engines/dense/fuser.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "circuit/matrix_power.hpp"
#include "engines/dense/block_factors.hpp"

namespace psifos::dense {
namespace {

constexpr double root_half = std::numbers::sqrt2 / 2;
constexpr Matrix2 hadamard{root_half, root_half, root_half, -root_half};

/// Takes Y to Z, as the above takes X.
constexpr Matrix2 y_to_z{root_half, Complex{0, -root_half}, Complex{0, -root_half}, root_half};

/// A diagonal on more wires would become more terms than a pass over the state is worth.
constexpr std::size_t widest_diagonal = 5;

/// A unitary that is too wide for a stage is split, unless its many factors would take longer than the kernel
/// for wide gates.
constexpr std::size_t widest_split = 5;
constexpr std::size_t fewest_wires_to_split = 12;

/// Bounds the memory that a run holds.
constexpr std::size_t longest_run = 256;

template <class Fixed>
Fixed fixed(const Matrix& matrix) {
  Fixed result;
  std::copy_n(matrix.entries().begin(), result.size(), result.begin());
  return result;
}

/// `matrix` on the first qubit where the second has `value`.
Matrix4 controlled(const Matrix2& matrix, bool value) {
  Matrix4 result = kronecker(identity2, identity2);
  const std::size_t corner = value ? 10 : 0;
  for (std::size_t i = 0; i < 4; ++i) result[corner + 4 * (i / 2) + i % 2] = matrix[i];
  return result;
}

int cost_of(Node::Kind kind) {
  return Node{.kind = kind}.cost();
}

int cost_alone(const Matrix2& matrix) {
  return is_phases(matrix) ? 0 : cost_of(Node::Kind::Turn);
}

}  // namespace

Fuser::Fuser(std::uint32_t num_qubits, int widest_matrix)
    : widest_matrix_(widest_matrix),
      wire_of_(num_qubits),
      waiting_(num_qubits, identity2),
      runs_(num_qubits),
      partner_(num_qubits) {
  std::iota(wire_of_.begin(), wire_of_.end(), 0);
  partner_ = wire_of_;
}

std::optional<WideGate> Fuser::add(const Gate& gate) {
  if (RotationFinder::has_use_for(gate)) {
    hold(gate);
    return std::nullopt;
  }
  release_held();
  return add_now(gate);
}

void Fuser::hold(const Gate& gate) {
  Held held{.kind = gate.kind, .power = gate.power};
  std::ranges::copy(gate.targets, held.targets.begin());
  std::ranges::transform(gate.angles, held.angles.begin(), &Angle::value);
  for (const Control& control : gate.controls)
    held.controls = held.controls.with(static_cast<int>(control.qubit), control.value);
  const std::size_t place = finder_.num_added() % RotationFinder::reach;
  finder_.add(gate, false, [&](const KeptGate& kept) { add_kept(kept); });
  if (place == held_.size()) held_.emplace_back();
  held_[place] = held;
}

void Fuser::release_held() {
  finder_.release_all([&](const KeptGate& kept) { add_kept(kept); });
  held_.clear();
}

void Fuser::add_kept(const KeptGate& kept) {
  const Held& held = held_[kept.index % RotationFinder::reach];
  if (!kept.axis) {
    add_now(as_gate(held));
    return;
  }
  const double angle = held.power * held.angles[0];
  if (held.kind == GateKind::Phase) graph_.add_phase({}, std::polar(1.0, angle / 2));
  if (std::popcount(kept.axis->qubits()) > 2) return add_rotation(*kept.axis, angle, held.controls);
  add_narrow_rotation(*kept.axis, angle, held.controls);
}

// The controls' projector is a sum of products of their Zs.
void Fuser::add_rotation(const PauliBits& axis, double angle, Condition controls) {
  flush_wires(wires_of(axis.qubits() | controls.mask));
  const Mask flips = wires_of(axis.flips);
  const double share = std::ldexp(angle, -std::popcount(controls.mask));
  for_subsets(controls.mask, [&](Mask some) {
    rotations_.add({flips, wires_of(axis.signs | some), axis.negative != is_odd(some & controls.value)},
                   share);
    if (rotations_.full()) graph_.add_rotation(rotations_.take_oldest());
  });
}

// As a phase between changes of basis, it can join its neighbours on those wires.
void Fuser::add_narrow_rotation(const PauliBits& axis, double angle, Condition controls) {
  flush_rotations(wires_of(axis.qubits()));
  const auto change_basis = [&](const Matrix2& on_y) {
    for_bits(axis.flips,
             [&](int qubit) { add_one(wire_of_[qubit], has(axis.signs, qubit) ? on_y : hadamard, {}); });
  };
  change_basis(y_to_z);
  add_now(as_gate({.kind = std::has_single_bit(axis.qubits()) ? GateKind::RZ : GateKind::RZZ,
                   .targets = {static_cast<Qubit>(std::countr_zero(axis.qubits())),
                               static_cast<Qubit>(highest_bit(axis.qubits()))},
                   .controls = controls,
                   .angles = {axis.negative ? -angle : angle}}));
  change_basis(one_qubit::dagger(y_to_z));
}

void Fuser::flush_rotations(Mask wires) {
  if ((rotations_.wires() & wires) == 0) return;
  while (!rotations_.empty()) graph_.add_rotation(rotations_.take_oldest());
}

Mask Fuser::wires_of(Mask qubits) const {
  Mask wires = 0;
  for_bits(qubits, [&](int qubit) { wires |= bit(wire_of_[qubit]); });
  return wires;
}

const Gate& Fuser::as_gate(const Held& held) {
  scratch_.kind = held.kind;
  scratch_.power = held.power;
  scratch_.targets.assign(held.targets.begin(), held.targets.begin() + num_targets(held.kind));
  scratch_.angles.resize(num_angles(held.kind));
  for (std::size_t i = 0; i < scratch_.angles.size(); ++i) scratch_.angles[i].value = held.angles[i];
  scratch_.controls.clear();
  for_bits(held.controls.mask, [&](int qubit) {
    scratch_.controls.push_back({static_cast<Qubit>(qubit), has(held.controls.value, qubit)});
  });
  return scratch_;
}

std::optional<WideGate> Fuser::add_now(const Gate& gate) {
  Condition where;
  for (const Control& control : gate.controls) where = where.with(wire_of_[control.qubit], control.value);
  Mask wires = 0;
  for (const Qubit target : gate.targets) wires |= bit(wire_of_[target]);
  flush_rotations(wires | where.mask);
  if (gate.kind == GateKind::Swap && std::abs(gate.power) == 1) {
    Wire& a = wire_of_[gate.targets[0]];
    Wire& b = wire_of_[gate.targets[1]];
    if (where.mask == 0) {
      std::swap(a, b);
    } else {
      add_one(a, pauli_x, Condition{}.with(b, true));
      add_one(b, pauli_x, where.with(a, true));
      add_one(a, pauli_x, Condition{}.with(b, true));
    }
    return std::nullopt;
  }

  Matrix matrix = target_matrix(gate);
  if (gate.targets.size() == 1) {
    add_one(wire_of_[gate.targets[0]], fixed<Matrix2>(matrix), where);
    return std::nullopt;
  }
  std::vector<Wire> targets;
  for (const Qubit target : gate.targets) targets.push_back(wire_of_[target]);
  if (targets.size() == 2 && where.mask == 0) {
    const auto entries = fixed<Matrix4>(matrix);
    add_link(std::min(targets[0], targets[1]), std::max(targets[0], targets[1]),
             {.matrix = targets[0] < targets[1] ? entries : reversed(entries)});
    return std::nullopt;
  }
  const bool diagonal = targets.size() <= widest_diagonal && is_phases(matrix.entries());
  const bool fits = !targets.empty() && targets.size() <= widest_matrix_;
  if (fits && !diagonal && where.mask == 0) absorb_waiting(targets, matrix);
  flush_wires(wires | where.mask);
  if (diagonal || fits) {
    diagonal ? graph_.add_phases(targets, matrix.entries(), where) : graph_.add_many(targets, matrix, where);
    return std::nullopt;
  }
  if (!graph_.resolve(where)) return std::nullopt;
  if (!targets.empty() && targets.size() <= widest_split && wire_of_.size() >= fewest_wires_to_split &&
      is_unitary(matrix, 1e-14)) {
    for (const BlockFactor& factor : block_factors(targets, std::move(matrix), widest_matrix_)) {
      graph_.add_many(factor.targets, factor.matrix,
                      {where.mask | factor.where.mask, where.value | factor.where.value});
    }
    return std::nullopt;
  }
  graph_.settle(wires);
  return WideGate{std::move(targets), where, std::move(matrix)};
}

/// Makes the gates that wait on single targets part of the matrix.
void Fuser::absorb_waiting(std::span<const Wire> targets, Matrix& matrix) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    close_run(targets[i]);
    const Matrix2 first = std::exchange(waiting_[targets[i]], identity2);
    if (first == identity2) continue;
    const std::size_t toggle = std::size_t{1} << i;
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      for_subsets((matrix.size() - 1) ^ toggle, [&](Mask column) {
        Complex& a = matrix(row, column);
        Complex& b = matrix(row, column | toggle);
        std::tie(a, b) = std::pair(a * first[0] + b * first[2], a * first[1] + b * first[3]);
      });
    }
  }
}

Graph& Fuser::flush() {
  release_held();
  flush_rotations(~Mask{0});
  flush_wires(bit(static_cast<int>(wire_of_.size())) - 1);
  return graph_;
}

void Fuser::add_one(Wire target, const Matrix2& matrix, Condition where) {
  if (where.mask == 0) {
    waiting_[target] = product(matrix, waiting_[target]);
  } else if (std::has_single_bit(where.mask)) {
    const Wire control = std::countr_zero(where.mask);
    const Matrix4 whole = controlled(matrix, where.value != 0);
    add_link(std::min(target, control), std::max(target, control),
             {.form = Link::Form::Controlled,
              .matrix = target < control ? whole : reversed(whole),
              .target_side = target < control ? 0 : 1,
              .control_value = where.value != 0,
              .on_target = matrix});
  } else {
    flush_wires(bit(target) | where.mask);
    graph_.add_one(target, matrix, where);
  }
}

void Fuser::add_link(Wire low, Wire high, Link link) {
  Run& run = runs_[low];
  if (partner_[low] != high || run.links.size() >= longest_run) {
    const bool is_cx = link.form == Link::Form::Controlled && is_pauli_x(link.on_target);
    const Mask control = is_cx ? bit(link.target_side == 0 ? high : low) : 0;
    close_run(low, control);
    close_run(high, control);
    run.wires = {low, high};
    partner_[low] = high;
    partner_[high] = low;
  }
  link.before = {std::exchange(waiting_[low], identity2), std::exchange(waiting_[high], identity2)};
  if (is_phases(link.matrix)) link.form = Link::Form::Phases;
  run.links.push_back(link);
  if (link.form != Link::Form::Phases) collapse_diagonal_tail(run);
}

// Compilers write controlled phases and ZZ rotations as CX, RZ, CX.
void Fuser::collapse_diagonal_tail(Run& run) {
  constexpr std::size_t longest_tail = 3;
  Matrix4 tail = run.links.back().matrix;
  for (std::size_t length = 2; length <= std::min(longest_tail, run.links.size()); ++length) {
    const std::size_t first = run.links.size() - length;
    const auto& between = run.links[first + 1].before;
    tail = product(product(tail, kronecker(between[0], between[1])), run.links[first].matrix);
    if (!is_phases(tail)) continue;
    run.links.resize(first + 1);
    run.links.back().form = Link::Form::Phases;
    run.links.back().matrix = tail;
    return;
  }
}

bool Fuser::cheaper_whole(const Run& run) const {
  // The gates after the run would join its matrix, but they might join the next run's instead.
  int parts = (cost_alone(waiting_[run.wires[0]]) + cost_alone(waiting_[run.wires[1]])) / 2;
  for (const Link& link : run.links) {
    if (link.form == Link::Form::General) return true;
    parts += cost_alone(link.before[0]) + cost_alone(link.before[1]);
    if (link.form == Link::Form::Controlled) {
      parts += cost_of(is_pauli_x(link.on_target) ? Node::Kind::Flip : Node::Kind::One);
    }
  }
  return parts > cost_of(Node::Kind::Two);
}

void Fuser::emit_parts(const Run& run, Mask next_controls) {
  std::array<Matrix2, 2> carried{identity2, identity2};
  for (const Link& link : run.links) {
    std::array before{product(link.before[0], carried[0]), product(link.before[1], carried[1])};
    carried = {identity2, identity2};
    const int side = link.target_side;
    // CX is H CZ H. Where the first H joins a gate that must run anyway, that form is the cheaper one. In a
    // chain, though, the second H would join nothing, and addressing can do the CX.
    const bool chained = &link == &run.links.back() && has(next_controls, run.wires[side]) &&
                         is_phases(waiting_[run.wires[side]]);
    const bool as_phase = link.form == Link::Form::Controlled && is_pauli_x(link.on_target) && !chained &&
                          !is_phases(before[side]) && !is_phases(product(pauli_x, before[side]));
    if (as_phase) {
      before[side] = product(hadamard, before[side]);
      carried[side] = hadamard;
    }
    graph_.add_one(run.wires[0], before[0]);
    graph_.add_one(run.wires[1], before[1]);
    const Condition control = Condition{}.with(run.wires[1 - side], link.control_value);
    if (as_phase) {
      graph_.add_phase(control.with(run.wires[side], true), -1);
    } else if (link.form == Link::Form::Controlled) {
      graph_.add_one(run.wires[side], link.on_target, control);
    } else {
      graph_.add_two(run.wires[0], run.wires[1], link.matrix);
    }
  }
  for (int side = 0; side < 2; ++side)
    waiting_[run.wires[side]] = product(waiting_[run.wires[side]], carried[side]);
}

void Fuser::close_run(Wire wire, Mask next_controls) {
  if (partner_[wire] == wire) return;
  Run& run = runs_[std::min(wire, partner_[wire])];
  if (cheaper_whole(run)) {
    Matrix4 whole = kronecker(identity2, identity2);
    for (const Link& link : run.links) {
      whole = product(link.matrix, product(kronecker(link.before[0], link.before[1]), whole));
    }
    graph_.add_two(run.wires[0], run.wires[1], whole);
  } else {
    emit_parts(run, next_controls);
  }
  run.links.clear();
  for (const Wire end : run.wires) partner_[end] = end;
}

void Fuser::flush_wires(Mask wires) {
  for_bits(wires, [&](Wire wire) {
    close_run(wire);
    if (waiting_[wire] != identity2) graph_.add_one(wire, std::exchange(waiting_[wire], identity2));
  });
}

}  // namespace psifos::dense
