#include "plan/split.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "base/disjoint_sets.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/unrolling.hpp"
#include "plan/narrow_bits.hpp"

namespace psifos::plan {
namespace {

/// Joins the qubits and bits that each operation ties together. Qubits come first among the nodes. A compact
/// operation ties only what those in it do.
class Ties {
 public:
  explicit Ties(const Part& part)
      : num_qubits_(part.num_qubits()),
        sets_(std::size_t{num_qubits_} + part.num_bits),
        used_(num_qubits_),
        written_(part.num_bits) {
    for_each_of<Measure>(part.dynamic, [&](const Measure& measure) { written_[measure.bit] = true; });
    for_each_of<Assign>(part.dynamic, [&](const Assign& assignment) {
      for (const Bit bit : assignment.bits) written_[bit] = true;
    });
    for (auto gate = part.gates.begin(); gate != part.gates.end() && !joins_all_qubits(); ++gate) tie(*gate);
    tie(part.dynamic);
    for (const Measure& measure : part.measurements) {
      used_[measure.qubit] = true;
      sets_.join(measure.qubit, node_of(measure.bit));
    }
  }

  bool used(Qubit qubit) const { return used_[qubit]; }
  std::size_t root(std::size_t node) { return sets_.find(node); }

  std::vector<std::size_t> nodes_of(const Operation& operation) const {
    const Footprint touched = footprint(operation);
    std::vector<std::size_t> nodes(touched.qubits.begin(), touched.qubits.end());
    for (const Bit bit : touched.writes) nodes.push_back(node_of(bit));
    // A bit that only a final measurement writes is read as 0 by every group.
    for (const Bit bit : touched.reads) {
      if (written_[bit]) nodes.push_back(node_of(bit));
    }
    return nodes;
  }

 private:
  std::size_t node_of(Bit bit) const { return std::size_t{num_qubits_} + bit; }

  /// Most circuits join all their qubits early on, and further gates then change nothing.
  bool joins_all_qubits() {
    while (num_joined_ < num_qubits_ && used_[num_joined_] && root(num_joined_) == root(0)) ++num_joined_;
    return num_joined_ == num_qubits_;
  }

  void tie(const Gate& gate) {
    std::optional<Qubit> first;
    for_each_qubit(gate, [&](Qubit qubit) {
      used_[qubit] = true;
      if (!first) first = qubit;
      sets_.join(*first, qubit);
    });
  }

  void tie(const Block& block) {
    for (const Operation& operation : block) {
      if (const auto* repeat = std::get_if<Repeat>(&operation)) {
        tie(repeat->body);
      } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
        if (!joins_all_qubits()) run->for_each_gate([&](const Gate& gate) { tie(gate); });
      } else {
        const std::vector<std::size_t> nodes = nodes_of(operation);
        for (const std::size_t node : nodes) {
          if (node < num_qubits_) used_[node] = true;
          sets_.join(nodes.front(), node);
        }
      }
    }
  }

  std::uint32_t num_qubits_;
  DisjointSets sets_;
  std::vector<bool> used_;
  std::vector<bool> written_;
  Qubit num_joined_ = 0;  ///< The qubits below this are known to be in one group.
};

/// Gives each operation to its group. What is purely classical has no qubit to give it a group, and stays
/// with the first.
class Sorter {
 public:
  Sorter(Ties& ties, std::span<const std::optional<std::size_t>> group_of_root)
      : ties_(ties), group_of_root_(group_of_root) {}

  std::size_t group_of(std::size_t node) { return group_of_root_[ties_.root(node)].value_or(0); }

  std::size_t group_of(const Gate& gate) {
    if (!gate.targets.empty()) return group_of(gate.targets.front());
    return gate.controls.empty() ? 0 : group_of(gate.controls.front().qubit);
  }

  /// By group.
  std::map<std::size_t, Block> sort(Block block) {
    std::map<std::size_t, Block> shares;
    for (Operation& operation : block) {
      if (auto* repeat = std::get_if<Repeat>(&operation)) {
        for (auto& [group, body] : sort(std::move(repeat->body)))
          shares[group].emplace_back(Repeat{std::move(body), repeat->turns});
      } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
        std::map<std::size_t, PackedGates::Writer> runs;
        run->for_each_gate([&](const Gate& gate) { runs[group_of(gate)].add(gate); });
        for (const auto& [group, writer] : runs) shares[group].emplace_back(writer.finish());
      } else {
        const std::vector<std::size_t> nodes = ties_.nodes_of(operation);
        shares[nodes.empty() ? 0 : group_of(nodes.front())].push_back(std::move(operation));
      }
    }
    return shares;
  }

 private:
  Ties& ties_;
  std::span<const std::optional<std::size_t>> group_of_root_;
};

std::vector<Part> split_into_groups(Part whole, bool apart) {
  Ties ties(whole);
  std::vector<Part> groups;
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

  const auto total_gates = static_cast<double>(whole.num_operations());
  Sorter sorter(ties, group_of_root);
  if (groups.size() == 1) {
    groups[0].gates = std::move(whole.gates);
    groups[0].dynamic = std::move(whole.dynamic);
  } else {
    for (Gate& gate : whole.gates) groups[sorter.group_of(gate)].gates.push_back(std::move(gate));
    for (auto& [group, block] : sorter.sort(std::move(whole.dynamic)))
      groups[group].dynamic = std::move(block);
  }
  for (const Measure& measure : whole.measurements)
    groups[sorter.group_of(measure.qubit)].measurements.push_back({numbers[measure.qubit], measure.bit});

  for (Part& group : groups) {
    if (group.num_qubits() < whole.num_qubits()) {
      for (Gate& gate : group.gates) renumber(gate, numbers);
      for (Operation& operation : group.dynamic) renumber(operation, numbers);
    }
    group.num_bits = whole.num_bits;
    group.demand = whole.demand;
    const auto gates = static_cast<double>(group.num_operations());
    group.tolerance = whole.tolerance * gates / std::max(total_gates, 1.0);
    if (!group.dynamic.empty()) group.parameters = whole.parameters;
    if (groups.size() > 1) narrow_bits(group);
  }
  return groups;
}

/// Takes the gates that pass a test and that wait for no other.
class PrefixFinder {
 public:
  PrefixFinder(std::uint32_t num_qubits, GateTest accept)
      : accept_(std::move(accept)), blocked_(num_qubits) {}

  bool takes(const Gate& gate) {
    bool waits = false;
    for_each_qubit(gate, [&](Qubit qubit) { waits = waits || blocked_[qubit]; });
    if (!waits && is_bound(gate) && accept_(gate)) return true;
    for_each_qubit(gate, [&](Qubit qubit) { blocked_[qubit] = true; });
    return false;
  }

 private:
  GateTest accept_;
  std::vector<bool> blocked_;
};

/// For a prefix that has all the opening gates: adds those of the compact operations that follow.
void extend_prefix(const Part& part, PrefixFinder& finder, Division& division) {
  std::span<const Operation> rest = part.dynamic;
  while (!rest.empty() && division.gates.empty() && has_only_gates(rest.first(1))) {
    if (const auto* run = std::get_if<PackedGates>(&rest.front())) {
      PackedGates::Writer taken;
      run->for_each_gate([&](const Gate& gate) {
        if (finder.takes(gate)) return taken.add(gate);
        division.gates.push_back(gate);
      });
      if (taken.num_operations() > 0) division.prefix.dynamic.emplace_back(taken.finish());
    } else {
      bool takes_all = true;
      for_each_held_gate(rest.first(1),
                         [&](const Gate& gate) { takes_all = takes_all && finder.takes(gate); });
      if (!takes_all) break;
      division.prefix.dynamic.push_back(rest.front());
    }
    rest = rest.subspan(1);
  }
  if (rest.size() < part.dynamic.size()) division.dynamic.emplace(rest.begin(), rest.end());
}

}  // namespace

std::vector<Part> factorize(Part whole) {
  return split_into_groups(std::move(whole), true);
}

Part without_idle_qubits(Part whole) {
  return std::move(split_into_groups(std::move(whole), false).front());
}

GateTest keeping_groups_within(std::uint32_t num_qubits, std::uint32_t max_qubits) {
  return [groups = DisjointSets(num_qubits), roots = std::vector<std::size_t>(),
          max_qubits](const Gate& gate) mutable {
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
  };
}

std::optional<Division> divide(const Part& part, GateTest accept) {
  Division division;
  Part& prefix = division.prefix;
  prefix.qubits = part.qubits;
  prefix.demand = {.amplitudes = true, .global_phase = part.demand.global_phase};
  prefix.tolerance = part.tolerance;
  PrefixFinder finder(part.num_qubits(), std::move(accept));
  for (const Gate& gate : part.gates) (finder.takes(gate) ? prefix.gates : division.gates).push_back(gate);
  if (part.compact && division.gates.empty()) extend_prefix(part, finder, division);
  if (prefix.gates.empty() && prefix.dynamic.empty()) return std::nullopt;
  return division;
}

}  // namespace psifos::plan
