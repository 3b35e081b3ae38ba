#include "plan/split.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "plan/narrow_bits.hpp"

namespace psifos::plan {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count), sizes_(count, 1) {
    std::iota(parents_.begin(), parents_.end(), std::size_t{0});
  }

  std::size_t find(std::size_t element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return element;
  }

  void join(std::size_t first, std::size_t second) {
    first = find(first);
    second = find(second);
    if (first == second) return;
    if (sizes_[first] < sizes_[second]) std::swap(first, second);
    parents_[second] = first;
    sizes_[first] += sizes_[second];
  }

  std::size_t size_of_root(std::size_t root) const { return sizes_[root]; }

 private:
  std::vector<std::size_t> parents_;
  std::vector<std::size_t> sizes_;
};

/// Joins the qubits and bits that each operation ties together. Qubits come first among the nodes.
class Ties {
 public:
  explicit Ties(const Part& part)
      : num_qubits_(part.num_qubits()), sets_(std::size_t{num_qubits_} + part.num_bits), used_(num_qubits_) {
    std::vector<Footprint> footprints;
    std::vector<bool> written(part.num_bits);
    for (const Operation& operation : part.dynamic) {
      for (const Bit bit : footprints.emplace_back(footprint(operation)).writes) written[bit] = true;
    }
    for (const Gate& gate : part.gates) {
      // Most circuits join all their qubits early on.
      if (num_qubits_ > 0 && used_[0] && sets_.size_of_root(sets_.find(0)) == num_qubits_) break;
      anchors_.assign(1, std::nullopt);
      for_each_qubit(gate, [&](Qubit qubit) { tie(qubit); });
    }
    anchors_.clear();
    for (const Footprint& touched : footprints) {
      begin_operation();
      for (const Qubit qubit : touched.qubits) tie(qubit);
      for (const Bit bit : touched.writes) tie(node_of(bit));
      // A bit that only a final measurement writes is read as 0 by every group.
      for (const Bit bit : touched.reads) {
        if (written[bit]) tie(node_of(bit));
      }
    }
    for (const Measure& measure : part.measurements) {
      begin_operation();
      tie(measure.qubit);
      tie(node_of(measure.bit));
    }
  }

  bool used(Qubit qubit) const { return used_[qubit]; }
  std::size_t root(std::size_t node) { return sets_.find(node); }

  /// A node of the n-th operation, counting dynamic operations and then measurements, if it has one.
  std::optional<std::size_t> anchor(std::size_t operation) const { return anchors_[operation]; }

 private:
  std::size_t node_of(Bit bit) const { return std::size_t{num_qubits_} + bit; }
  void begin_operation() { anchors_.emplace_back(); }

  void tie(std::size_t node) {
    if (node < num_qubits_) used_[node] = true;
    std::optional<std::size_t>& anchor = anchors_.back();
    if (!anchor) anchor = node;
    sets_.join(*anchor, node);
  }

  std::uint32_t num_qubits_;
  DisjointSets sets_;
  std::vector<bool> used_;
  std::vector<std::optional<std::size_t>> anchors_;
};

std::vector<Part> split_into_groups(Part whole, bool apart) {
  Ties ties(whole);
  std::vector<Part> groups;
  // What is purely classical has no qubit to give it a group, and stays with the first.
  std::vector<std::optional<std::size_t>> group_of_root(std::size_t{whole.num_qubits()} + whole.num_bits);
  std::vector<Qubit> numbers(whole.num_qubits());
  for (Qubit qubit = 0; qubit < whole.num_qubits(); ++qubit) {
    if (!ties.used(qubit)) continue;
    std::optional<std::size_t>& group = group_of_root[ties.root(qubit)];
    if (!group) {
      if (apart || groups.empty()) groups.emplace_back();
      group = groups.size() - 1;
    }
    numbers[qubit] = groups[*group].num_qubits();
    groups[*group].qubits.push_back(whole.qubits[qubit]);
  }
  if (groups.empty()) groups.emplace_back().qubits = {whole.qubits.front()};

  const auto group_of = [&](std::optional<std::size_t> node) -> Part& {
    return groups[node ? group_of_root[ties.root(*node)].value_or(0) : 0];
  };
  std::size_t position = 0;
  const auto next_group = [&]() -> Part& { return group_of(ties.anchor(position++)); };
  const auto total_gates = static_cast<double>(whole.gates.size() + whole.dynamic.size());
  if (groups.size() == 1) {
    if (groups[0].num_qubits() < whole.num_qubits()) {
      for (Gate& gate : whole.gates) renumber(gate, numbers);
    }
    groups[0].gates = std::move(whole.gates);
  } else {
    for (Gate& gate : whole.gates) {
      std::optional<std::size_t> node;
      for_each_qubit(gate, [&](Qubit qubit) { node = qubit; });
      renumber(group_of(node).gates.emplace_back(std::move(gate)), numbers);
    }
  }
  for (Operation& op : whole.dynamic) renumber(next_group().dynamic.emplace_back(std::move(op)), numbers);
  for (const Measure& m : whole.measurements) next_group().measurements.push_back({numbers[m.qubit], m.bit});

  for (Part& group : groups) {
    group.num_bits = whole.num_bits;
    group.demand = whole.demand;
    const auto gates = static_cast<double>(group.gates.size() + group.dynamic.size());
    group.tolerance = whole.tolerance * gates / std::max(total_gates, 1.0);
    if (!group.dynamic.empty()) group.parameters = whole.parameters;
    if (groups.size() > 1) narrow_bits(group);
  }
  return groups;
}

}  // namespace

std::vector<Part> factorize(Part whole) {
  return split_into_groups(std::move(whole), true);
}

Part without_idle_qubits(Part whole) {
  return std::move(split_into_groups(std::move(whole), false).front());
}

Prefix longest_prefix(const Part& part, const std::function<bool(const Gate&)>& accept) {
  Prefix prefix(part.gates.size());
  std::vector<bool> blocked(part.num_qubits());
  for (std::size_t index = 0; index < part.gates.size(); ++index) {
    const Gate& gate = part.gates[index];
    bool waits = false;
    for_each_qubit(gate, [&](Qubit qubit) { waits = waits || blocked[qubit]; });
    prefix[index] = !waits && accept(gate);
    if (!prefix[index]) for_each_qubit(gate, [&](Qubit qubit) { blocked[qubit] = true; });
  }
  return prefix;
}

Prefix prefix_in_groups(const Part& part, std::uint32_t max_qubits) {
  DisjointSets groups(part.num_qubits());
  std::vector<std::size_t> roots;
  return longest_prefix(part, [&](const Gate& gate) {
    roots.clear();
    std::size_t joined = 0;
    for_each_qubit(gate, [&](Qubit qubit) {
      const std::size_t root = groups.find(qubit);
      if (std::ranges::find(roots, root) != roots.end()) return;
      roots.push_back(root);
      joined += groups.size_of_root(root);
    });
    if (joined > max_qubits) return false;
    for (const std::size_t root : roots) groups.join(roots.front(), root);
    return true;
  });
}

std::vector<Gate> gates_after(const Part& part, const Prefix& prefix) {
  std::vector<Gate> gates;
  for (std::size_t index = 0; index < prefix.size(); ++index) {
    if (!prefix[index]) gates.push_back(part.gates[index]);
  }
  return gates;
}

Part prefix_part(const Part& part, const Prefix& prefix) {
  Part result;
  result.qubits = part.qubits;
  result.demand = {.amplitudes = true, .global_phase = part.demand.global_phase};
  result.tolerance = part.tolerance;
  Prefix others = prefix;
  others.flip();
  result.gates = gates_after(part, others);
  return result;
}

}  // namespace psifos::plan
