#include "plan/part.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/unrolling.hpp"
#include "execute/loop_turns.hpp"

namespace psifos::plan {
namespace {

/// Stretches of gates from all over a compact part, each long enough to show how they fuse.
std::vector<Gate> sample_of_gates(const Part& part) {
  constexpr std::uint64_t longest_stretch = 1 << 11;
  constexpr std::uint64_t most_stretches = 8;
  // Thousands of groups may each take a sample.
  const std::uint64_t all = part.num_dynamic_gates;
  const std::uint64_t size =
      std::min(std::max<std::uint64_t>(all / 64, 64), 256 * std::uint64_t{std::max(part.num_qubits(), 1U)});
  const std::uint64_t stretches = std::clamp<std::uint64_t>(size / longest_stretch, 1, most_stretches);
  const std::uint64_t length = std::min({size, longest_stretch, all});
  const std::uint64_t apart = all / stretches;
  std::vector<Gate> sample;
  for (std::uint64_t stretch = 0; stretch < stretches; ++stretch)
    copy_gates(part.dynamic, stretch * apart + (apart - length) / 2, length, sample);
  return sample;
}

/// Region::paths, if each measurement doubles them, and one in a Loop does so `loop_turns` times.
double average_paths(const Part& part, bool resets_split, double loop_turns) {
  if (part.collapses == 0) return 1;
  std::unordered_set<const Operation*> looped;
  if (loop_turns > 1) {
    for_each_of<Loop>(part.dynamic, [&](const Loop& loop) {
      for_each_with_turns(loop.body, [&](const Operation& inner, double) { looped.insert(&inner); });
    });
  }
  const double most_paths = max_paths(part.demand);
  double paths = 1;
  double repeats = 0;
  std::vector<bool> just_measured(part.num_qubits());
  for_each_with_turns(part.dynamic, [&](const Operation& operation, double turns) {
    const auto* measure = std::get_if<Measure>(&operation);
    const auto* reset = std::get_if<Reset>(&operation);
    const bool may_split =
        measure != nullptr || (reset != nullptr && resets_split && !just_measured[reset->qubit]);
    if (may_split && paths < most_paths) {
      const double splits = looped.contains(&operation) ? turns * loop_turns : turns;
      paths = std::min(std::exp2(splits) * paths, most_paths);
    }
    if (measure != nullptr) just_measured[measure->qubit] = true;
    if (measure != nullptr || reset != nullptr) repeats += turns * paths;
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      for (const Qubit target : gate->targets) just_measured[target] = false;
      repeats += turns * paths;
    } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
      repeats += turns * static_cast<double>(run->num_gates()) * paths;
    }
  });
  return repeats / (static_cast<double>(part.num_dynamic_gates) + part.collapses);
}

}  // namespace

Part whole_part(PreparedCircuit&& circuit, const Demand& demand, Start start, double tolerance) {
  Part part;
  part.qubits.resize(circuit.num_qubits);
  std::iota(part.qubits.begin(), part.qubits.end(), Qubit{0});
  part.num_bits = circuit.num_bits;
  part.gates = std::move(circuit.gates);
  part.dynamic = std::move(circuit.dynamic);
  part.measurements = std::move(circuit.measurements);
  part.parameters = std::move(circuit.parameters);
  part.demand = demand;
  part.start = start;
  part.tolerance = tolerance;
  return part;
}

std::size_t Part::num_operations() const {
  return gates.size() + unrolled_size(dynamic).outer;
}

Region Part::region(const BranchCount& count) const {
  const double weight = dynamic_gates.empty() ? 1
                                              : static_cast<double>(num_dynamic_gates) /
                                                    static_cast<double>(dynamic_gates.size());
  return {.num_qubits = num_qubits(),
          .num_bits = num_bits,
          .gates = gates,
          .dynamic = dynamic,
          .measurements = measurements,
          .parameters = parameters,
          .demand = demand,
          .hidden_bits = hidden_bits,
          .dynamic_gates = dynamic_gates,
          .gate_weight = weight * count.turns,
          .collapses = collapses * count.turns,
          .paths = count.paths,
          .loop_turns = count.turns,
          .compact = compact,
          .noisy = noisy,
          .start = start};
}

void summarize(Part& part) {
  if (part.dynamic.empty()) return;
  bool has_loop = false;
  bool may_split_at_reset = false;
  std::vector<bool> just_measured(part.num_qubits());
  part.compact = false;
  part.collapses = 0;
  part.dynamic_gates.clear();
  for_each_with_turns(part.dynamic, [&](const Operation& operation, double turns) {
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      for (const Qubit target : gate->targets) just_measured[target] = false;
      if (!part.compact) part.dynamic_gates.push_back(*gate);
    } else if (const auto* measure = std::get_if<Measure>(&operation)) {
      just_measured[measure->qubit] = true;
      part.collapses += turns;
    } else if (const auto* reset = std::get_if<Reset>(&operation)) {
      may_split_at_reset = may_split_at_reset || !just_measured[reset->qubit];
      part.collapses += turns;
    } else {
      part.noisy = part.noisy || std::holds_alternative<Channel>(operation);
      part.compact = part.compact || std::holds_alternative<Repeat>(operation) ||
                     std::holds_alternative<PackedGates>(operation);
      has_loop = has_loop || std::holds_alternative<Loop>(operation);
    }
  });
  part.num_dynamic_gates = part.compact ? unrolled_size(part.dynamic).gates : part.dynamic_gates.size();
  if (part.compact) part.dynamic_gates = sample_of_gates(part);
  for (Gate& gate : part.dynamic_gates) {
    if (!is_bound(gate)) gate = with_ordinary_angles(std::move(gate));
  }

  const LoopTurns turns = has_loop ? count_loop_turns(part.region()) : LoopTurns();
  part.usual = {average_paths(part, false, turns.usual), turns.usual};
  part.most = has_loop || may_split_at_reset ? BranchCount{average_paths(part, true, turns.most), turns.most}
                                             : part.usual;
}

void renumber(Gate& gate, std::span<const Qubit> numbers) {
  for_each_qubit(gate, [&](Qubit& qubit) { qubit = numbers[qubit]; });
}

void renumber(Operation& operation, std::span<const Qubit> numbers) {
  for_each_nested_qubit(operation, [&](Qubit& qubit) { qubit = numbers[qubit]; });
  for_each_nested(operation, [&](Operation& inner) {
    auto* run = std::get_if<PackedGates>(&inner);
    if (run == nullptr) return;
    PackedGates::Writer renumbered;
    Gate copy;
    run->for_each_gate([&](const Gate& gate) {
      renumber(copy = gate, numbers);
      renumbered.add(copy);
    });
    *run = renumbered.finish();
  });
}

}  // namespace psifos::plan
