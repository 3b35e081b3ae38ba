#include "engines/dense/graph.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace psifos::dense {
namespace {

bool is_unitary_on_one(const Matrix2& m) {
  return nearly_one(std::norm(m[0]) + std::norm(m[1])) && nearly_one(std::norm(m[2]) + std::norm(m[3])) &&
         std::norm(m[0] * std::conj(m[2]) + m[1] * std::conj(m[3])) < 1e-28;
}

Matrix4 on_one_wire(const Node& pair, Wire wire, const Matrix2& matrix) {
  return std::countr_zero(pair.targets) == wire ? kronecker(matrix, identity2) : kronecker(identity2, matrix);
}

}  // namespace

int Node::cost() const {
  switch (kind) {
    case Kind::Term:
      return 0;
    case Kind::Turn:
      return negligible(after - 1.0) || negligible(phase - 1.0) ? 4 : 6;
    case Kind::Flip:
      return only_moves ? 1 : 3;
    case Kind::Many:
      return (where.mask == 0 ? 4 : 2) << std::popcount(targets);
    case Kind::Pauli:
      return 6;
    case Kind::One:
      return 8;
    case Kind::Two:
      break;
  }
  return factors == unfactored ? 16 : 11;
}

bool Graph::resolve(Condition& where) const {
  const Mask known = where.mask & ~live_;
  if (((where.value ^ ones_) & known) != 0) return false;
  where = where.without(known);
  return true;
}

void Graph::add_phase(Condition where, Complex phase) {
  if (phase == 1.0 || !resolve(where)) return;
  const int width = std::popcount(where.mask);
  if (width == 0) {
    global_phase_ = unit(global_phase_ * phase);
  } else if (width <= 2 && where.value != where.mask) {
    // Written as conditions on ones alone, narrow terms merge with each other and fit the kernel's tables.
    const Wire zero = std::countr_zero(where.mask ^ where.value);
    add_phase(where.without(bit(zero)), phase);
    add_phase(where.with(zero, true), std::conj(phase));
  } else if (width == 1) {
    owe(std::countr_zero(where.mask), 1, phase);
  } else {
    NodeId& latest = latest_term_.try_emplace(where.mask, no_node).first->second;
    bool merges = latest != no_node && nodes_[latest].where.value == where.value;
    for_bits(where.mask, [&](Wire wire) {
      merges = merges && (wires_[wire].writer == no_node || wires_[wire].writer < latest);
    });
    if (merges) {
      nodes_[latest].phase = unit(nodes_[latest].phase * phase);
      return;
    }
    latest = static_cast<NodeId>(nodes_.size());
    append({.kind = Node::Kind::Term, .where = where, .phase = phase});
  }
}

void Graph::add_phases(std::span<const Wire> targets, std::span<const Complex> matrix, Condition where) {
  const std::size_t size = std::size_t{1} << targets.size();
  for (std::size_t entry = 0; entry < size; ++entry) {
    Condition here = where;
    for (std::size_t i = 0; i < targets.size(); ++i)
      here = here.with(targets[i], has(entry, static_cast<int>(i)));
    add_phase(here, matrix[entry * size + entry]);
  }
}

void Graph::add_one(Wire target, const Matrix2& matrix, Condition where) {
  if (!resolve(where)) return;
  if (where.mask == 0) return add_uncontrolled(target, matrix);
  if (is_phases(matrix)) return add_phases({&target, 1}, matrix, where);
  awaken(bit(target));
  Node node{.kind = is_pauli_x(matrix) ? Node::Kind::Flip : Node::Kind::One,
            .targets = bit(target),
            .where = where};
  if (node.is_cx()) {
    pay_with_writer(target);
    node.only_moves = !has_phases_waiting(target);
  }
  const Complex owed = collect_owed(target);
  if (!node.only_moves) node.phase = owed;
  node.kind == Node::Kind::Flip ? append(node) : append(node, matrix);
}

void Graph::add_uncontrolled(Wire target, Matrix2 matrix) {
  if (is_phases(matrix)) return add_phases({&target, 1}, matrix, {});
  const bool flips = is_phases(product(matrix, pauli_x));
  if (flips && !live(target)) {
    add_phase({}, matrix[known_value(target) ? 1 : 2]);
    ones_ ^= bit(target);
    return;
  }
  awaken(bit(target));
  matrix = product(matrix, Matrix2{1, 0, 0, collect_owed(target)});
  if (join_previous_pair(target, matrix)) return;
  if (flips) {
    append({.kind = Node::Kind::Flip, .targets = bit(target)});
    owe(target, matrix[1], matrix[2]);
  } else if (is_unitary_on_one(matrix) && !negligible(matrix[0]) && !negligible(matrix[1])) {
    add_turn(target, matrix);
  } else {
    append({.kind = Node::Kind::One, .targets = bit(target)}, matrix);
  }
}

// unitary = cosine * diag(on_zero, on_one) * (1, -tangent; tangent, 1) * diag(1, phase). The cosine is left
// out: whoever runs the node keeps track of the norm.
void Graph::add_turn(Wire target, const Matrix2& unitary) {
  double tangent = std::sqrt(std::norm(unitary[1]) / std::norm(unitary[0]));
  const Complex on_zero = unit(unitary[0]);
  Complex phase = -unit(unitary[1]) * std::conj(on_zero);
  // A small entry's argument is mostly rounding, so the larger of the second row decides.
  Complex on_one = tangent > 1 ? unit(unitary[2]) : unit(unitary[3]) * std::conj(phase);
  // With this choice of sign, a real matrix needs no phase.
  if (phase.real() < 0) {
    phase = -phase;
    tangent = -tangent;
    on_one = -on_one;
  }
  append({.kind = Node::Kind::Turn, .targets = bit(target), .phase = phase, .tangent = tangent});
  owe(target, on_zero, on_one);
}

bool Graph::join_previous_pair(Wire target, const Matrix2& matrix) {
  const WireHistory& history = wires_[target];
  if (history.writer == no_node || !history.readers.empty()) return false;
  const Node& previous = nodes_[history.writer];
  if (previous.kind != Node::Kind::Two) return false;
  set_pair_matrix(previous, product(on_one_wire(previous, target, matrix), pair_matrix(previous)));
  return true;
}

void Graph::add_two(Wire first, Wire second, const Matrix4& matrix) {
  if (is_phases(matrix)) return add_phases(std::array{first, second}, matrix, {});
  if (first > second) return add_two(second, first, reversed(matrix));
  awaken(bit(first) | bit(second));
  const Matrix4 owed = kronecker({1, 0, 0, collect_owed(first)}, {1, 0, 0, collect_owed(second)});
  append({.kind = Node::Kind::Two, .targets = bit(first) | bit(second)}, product(matrix, owed));
}

void Graph::add_many(std::span<const Wire> targets, const Matrix& matrix, Condition where) {
  if (!resolve(where)) return;
  Mask wires = 0;
  for (const Wire wire : targets) wires |= bit(wire);
  awaken(wires);
  // A phase is owed where the matrix does not act too.
  if (where.mask != 0) for_bits(wires, [&](Wire wire) { pay_phases(wire); });
  // By the index that has the wires in ascending order: the matrix's own index, and the phase owed there.
  std::vector<std::size_t> own{0};
  std::vector<Complex> owed{1};
  for_bits(wires, [&](Wire wire) {
    const Mask toggle = bit(static_cast<int>(std::ranges::find(targets, wire) - targets.begin()));
    const Complex phase = collect_owed(wire);
    for (std::size_t i = 0, known = own.size(); i < known; ++i) {
      own.push_back(own[i] | toggle);
      owed.push_back(owed[i] * phase);
    }
  });
  std::vector<Complex> entries;
  entries.reserve(matrix.entries().size());
  for (const std::size_t row : own) {
    for (std::size_t column = 0; column < own.size(); ++column)
      entries.push_back(matrix(row, own[column]) * owed[column]);
  }
  large_entries_ += entries.size();
  append({.kind = Node::Kind::Many, .targets = wires, .where = where}, entries);
}

void Graph::add_rotation(Rotation rotation) {
  std::erase_if(rotation.parts, [](const Rotation::Part& part) { return part.angle == 0; });
  if (rotation.parts.empty()) return;
  awaken(rotation.flips);
  Mask read = 0;
  for (Rotation::Part& part : rotation.parts) {
    if (is_odd(part.signs & ones_)) part.angle = -part.angle;
    part.signs &= live_;
    read |= part.signs & ~rotation.flips;
  }
  if ((rotation.flips | read) == 0) {
    for (const Rotation::Part& part : rotation.parts) add_phase({}, std::polar(1.0, -part.angle / 2));
    return;
  }
  for_bits(rotation.flips, [&](Wire wire) { pay_phases(wire); });
  append({.kind = Node::Kind::Pauli, .targets = rotation.flips, .where = {.mask = read}});
  nodes_.back().matrix = static_cast<std::uint32_t>(rotations_.size());
  rotations_.push_back(std::move(rotation));
}

Mask Graph::controls_now(const Node& cx) const {
  const auto waits = [&](NodeId id) { return id != no_node && !nodes_[id].applied; };
  Mask controls = cx.where.mask;
  if (!waits(cx.control_writer)) return controls;
  std::array<NodeId, max_wires> writer{};
  writer[std::countr_zero(controls)] = cx.control_writer;
  while (true) {
    std::optional<NodeId> latest;
    for_bits(controls, [&](Wire wire) {
      if (waits(writer[wire])) latest = std::max(latest.value_or(0), writer[wire]);
    });
    if (!latest) return controls;
    const Node& overtaken = nodes_[*latest];
    controls ^= overtaken.where.mask;
    writer[std::countr_zero(overtaken.targets)] = overtaken.target_writer;
    writer[std::countr_zero(overtaken.where.mask)] = overtaken.control_writer;
  }
}

void Graph::add_projection(Wire target, bool outcome, double scale) {
  if (!live(target)) return;
  // The outcome moves to where the wire's bit is 0, which is how memory holds every wire that is not live.
  const Complex owed = collect_owed(target);
  append({.kind = Node::Kind::One, .targets = bit(target)},
         outcome ? Matrix2{0, scale * owed, 0, 0} : Matrix2{scale, 0, 0, 0});
  live_ &= ~bit(target);
  if (outcome) ones_ |= bit(target);
}

void Graph::settle(Mask wires) {
  for_bits(wires, [&](Wire wire) {
    if (live(wire)) return pay_phases(wire);
    awaken(bit(wire));
    append({.kind = Node::Kind::Turn, .targets = bit(wire), .phase = collect_owed(wire)});
  });
}

std::vector<Graph::Chained> Graph::chained_pairs() const {
  std::vector<Chained> found;
  std::array<NodeId, max_wires> next_pair;
  next_pair.fill(no_node);
  for (auto id = static_cast<NodeId>(nodes_.size()); id-- > 0;) {
    const Node& node = nodes_[id];
    const bool is_pair = node.kind == Node::Kind::Two;
    if (is_pair && node.factors == Node::unfactored) {
      std::array<NodeId, 2> next{};
      for_bits(node.targets,
               [&](Wire wire) { next[wire == highest_bit(node.targets) ? 1 : 0] = next_pair[wire]; });
      if (next[0] != no_node && next[1] != no_node) found.push_back({id, next});
    }
    for_bits(node.targets | node.where.mask, [&](Wire wire) { next_pair[wire] = is_pair ? id : no_node; });
  }
  std::ranges::reverse(found);
  return found;
}

void Graph::factor_pairs() {
  for (const auto& [id, next] : chained_pairs()) {
    Node& node = nodes_[id];
    const std::optional<FactoredPair> factored = factor_pair(pair_matrix(node));
    if (!factored) continue;
    node.factors = static_cast<std::uint32_t>(factors_.size());
    factors_.push_back(factored->factors);
    set_pair_matrix(node, factored->factors.unitary());
    const std::array wires{std::countr_zero(node.targets), highest_bit(node.targets)};
    for (std::size_t side = 0; side < 2; ++side) {
      const Node& later = nodes_[next[side]];
      set_pair_matrix(later,
                      product(pair_matrix(later), on_one_wire(later, wires[side], factored->after[side])));
    }
  }
}

void Graph::assume_pairs_factor() {
  for (const Chained& pair : chained_pairs()) nodes_[pair.id].factors = 0;
}

Matrix4 Graph::pair_matrix(const Node& pair) const {
  Matrix4 entries;
  std::copy_n(matrix(pair), entries.size(), entries.begin());
  return entries;
}

void Graph::set_pair_matrix(const Node& pair, const Matrix4& entries) {
  std::ranges::copy(entries, &matrices_[pair.matrix]);
}

void Graph::drop_applied() {
  const std::vector<Node> old = std::exchange(nodes_, {});
  inputs_.clear();
  matrices_.clear();
  factors_.clear();
  rotations_.clear();
  large_entries_ = 0;
  latest_term_.clear();
  for (WireHistory& history : wires_) {
    history.writer = no_node;
    history.readers.clear();
  }
  for (const Node& node : old) {
    if (!node.applied) add_phase(node.where, node.phase);
  }
}

void Graph::owe(Wire wire, Complex on_zero, Complex on_one) {
  add_phase({}, on_zero);
  wires_[wire].owed = unit(wires_[wire].owed * on_one * std::conj(on_zero));
}

Complex Graph::collect_owed(Wire wire) {
  return std::exchange(wires_[wire].owed, 1);
}

/// An owed phase commutes with all that has come since the wire's last writer.
void Graph::pay_with_writer(Wire wire) {
  const WireHistory& history = wires_[wire];
  if (history.writer == no_node || negligible(history.owed - 1.0)) return;
  Node& writer = nodes_[history.writer];
  if (writer.applied) return;
  if (writer.kind == Node::Kind::Turn) {
    writer.after *= collect_owed(wire);
  } else if (writer.kind == Node::Kind::Two && writer.factors == Node::unfactored) {
    set_pair_matrix(writer,
                    product(on_one_wire(writer, wire, {1, 0, 0, collect_owed(wire)}), pair_matrix(writer)));
  }
}

bool Graph::has_phases_waiting(Wire wire) const {
  const WireHistory& history = wires_[wire];
  return !negligible(history.owed - 1.0) ||
         std::ranges::any_of(history.readers, [&](NodeId id) { return nodes_[id].kind == Node::Kind::Term; });
}

void Graph::pay_phases(Wire wire) {
  pay_with_writer(wire);
  if (has_phases_waiting(wire))
    append({.kind = Node::Kind::Turn, .targets = bit(wire), .phase = collect_owed(wire)});
}

void Graph::awaken(Mask wires) {
  for_bits(wires & ones_, [&](Wire wire) { append({.kind = Node::Kind::Flip, .targets = bit(wire)}); });
  ones_ &= ~wires;
  live_ |= wires;
}

void Graph::append(Node node, std::span<const Complex> matrix) {
  const auto id = static_cast<NodeId>(nodes_.size());
  node.matrix = static_cast<std::uint32_t>(matrices_.size());
  matrices_.insert(matrices_.end(), matrix.begin(), matrix.end());
  node.first_input = static_cast<std::uint32_t>(inputs_.size());
  for_bits(node.targets | node.where.mask, [&](Wire wire) {
    WireHistory& history = wires_[wire];
    const bool controls_cx = node.is_cx() && has(node.where.mask, wire);
    if (node.is_cx()) (controls_cx ? node.control_writer : node.target_writer) = history.writer;
    if (history.writer != no_node && !controls_cx) inputs_.push_back(history.writer);
    if (has(node.targets, wire)) {
      inputs_.insert(inputs_.end(), history.readers.begin(), history.readers.end());
      history.readers.clear();
      history.writer = id;
    } else {
      history.readers.push_back(id);
    }
  });
  node.end_input = static_cast<std::uint32_t>(inputs_.size());
  nodes_.push_back(node);
}

}  // namespace psifos::dense
