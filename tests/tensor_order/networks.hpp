#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/order.hpp"

namespace psifos::tensor::order {

inline std::uint32_t add_index(Hypergraph& graph, std::uint32_t bits = 1) {
  graph.bits.push_back(static_cast<std::uint8_t>(bits));
  return static_cast<std::uint32_t>(graph.bits.size() - 1);
}

/// With hyperedges, wide indices, indices on one tensor or none, and some that are open or chosen.
inline Hypergraph random_network(std::uint32_t tensors, std::uint32_t indices, Dice& dice) {
  Hypergraph graph;
  graph.tensors.resize(tensors);
  graph.strings = 1 + dice.below(12);
  while (graph.bits.size() < indices) {
    const std::uint32_t index = add_index(graph, dice.below(5) == 0 ? dice.below(3) : 1);
    std::set<std::uint32_t> holders;
    for (std::uint32_t pins = dice.below(3) == 0 ? dice.below(5) : 2; pins > 0; --pins)
      holders.insert(dice.below(tensors));
    for (const std::uint32_t holder : holders) graph.tensors[holder].push_back(index);
    const std::uint32_t role = holders.empty() ? 99 : dice.below(20);
    if (role == 0 && graph.open.size() < 2) graph.open.push_back(index);
    if (role == 1 || role == 2) graph.chosen.push_back(index);
  }
  for (std::vector<std::uint32_t>& legs : graph.tensors) dice.shuffle(legs);
  return graph;
}

/// Sweeping it row by row takes tensors of `columns` + 1 bits.
inline Hypergraph lattice(std::uint32_t rows, std::uint32_t columns) {
  Hypergraph graph;
  graph.tensors.resize(rows * columns);
  for (std::uint32_t site = 0; site < rows * columns; ++site) {
    for (const std::uint32_t other : {(site + 1) % columns == 0 ? UINT32_MAX : site + 1, site + columns}) {
      if (other >= rows * columns) continue;
      graph.tensors[site].push_back(add_index(graph));
      graph.tensors[other].push_back(graph.tensors[site].back());
    }
  }
  return graph;
}

/// Prices any set of a network's tensors straight from the definitions.
class PlainCount {
 public:
  using Set = std::set<std::uint32_t>;

  PlainCount(const Hypergraph& graph, const std::vector<std::uint32_t>& sliced)
      : graph_(graph), sliced_(sliced.begin(), sliced.end()) {}

  Set legs(const Set& members) const {
    Set inside;
    Set outside(graph_.open.begin(), graph_.open.end());
    outside.insert(graph_.chosen.begin(), graph_.chosen.end());
    for (std::uint32_t tensor = 0; tensor < graph_.tensors.size(); ++tensor)
      (members.contains(tensor) ? inside : outside)
          .insert(graph_.tensors[tensor].begin(), graph_.tensors[tensor].end());
    if (members.size() > 1)
      std::erase_if(inside, [&](std::uint32_t index) { return !outside.contains(index); });
    return inside;
  }

  double elements(const Set& indices) const {
    double plain = 1;
    double rows = 1;
    for (const std::uint32_t index : indices) {
      if (!sliced_.contains(index))
        (std::ranges::count(graph_.chosen, index) > 0 ? rows : plain) *= 1 << graph_.bits[index];
    }
    return plain * std::min(rows, static_cast<double>(graph_.strings));
  }

  static Set joined(Set left, const Set& right) {
    left.insert(right.begin(), right.end());
    return left;
  }

  bool varies(const Set& members) const {
    for (const std::uint32_t tensor : members) {
      for (const std::uint32_t index : graph_.tensors[tensor]) {
        if (sliced_.contains(index)) return true;
      }
    }
    return sliced_.empty();
  }

  Cost of_step(const Set& left, const Set& right) const {
    const double sizes[] = {elements(legs(left)), elements(legs(right)), elements(legs(joined(left, right)))};
    return {.multiply_adds = elements(joined(legs(left), legs(right))),
            .traffic = sizes[0] + sizes[1] + sizes[2],
            .steps = 1,
            .largest = std::ranges::max(sizes)};
  }

 private:
  const Hypergraph& graph_;
  Set sliced_;
};

/// Checks that it is an order of the graph, and counts its cost again.
inline void expect_true_cost(const Hypergraph& graph, const Order& order, const Cost& cost) {
  using Set = PlainCount::Set;
  const PlainCount count(graph, order.sliced);
  const std::size_t leaves = graph.tensors.size();
  ASSERT_EQ(order.steps.size(), leaves - 1);
  Cost plain;
  for (const std::uint32_t index : order.sliced) {
    plain.slices *= 1 << graph.bits[index];
    ASSERT_EQ(std::ranges::count(graph.open, index) + std::ranges::count(graph.chosen, index), 0);
  }
  std::vector<Set> members;
  double inputs = 0;
  for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
    members.push_back({leaf});
    inputs += PlainCount(graph, {}).elements(count.legs({leaf}));
  }
  plain.peak = inputs;
  plain.largest = count.elements(count.legs({0}));
  Set used;
  Set held;
  for (const Step step : order.steps) {
    for (const std::uint32_t operand : {step.left, step.right})
      ASSERT_TRUE(operand < members.size() && used.insert(operand).second);
    const Set both = PlainCount::joined(members[step.left], members[step.right]);
    const bool varies = count.varies(both);
    ASSERT_EQ(varies, members.size() - leaves >= order.shared_steps);
    const Cost own = count.of_step(members[step.left], members[step.right]);
    const double runs = varies ? plain.slices : 1;
    plain.multiply_adds += runs * own.multiply_adds;
    plain.traffic += runs * own.traffic;
    plain.steps += runs;
    plain.largest = std::max(plain.largest, own.largest);
    double now = inputs + own.traffic;
    for (const std::uint32_t tensor : held) now += count.elements(count.legs(members[tensor]));
    plain.peak = std::max(plain.peak, now);
    for (const std::uint32_t operand : {step.left, step.right}) {
      if (count.varies(members[operand]) == varies) held.erase(operand);
    }
    held.insert(static_cast<std::uint32_t>(members.size()));
    members.push_back(both);
  }
  if (!order.sliced.empty()) plain.peak += count.elements(count.legs(members.back()));
  for (const auto field :
       {&Cost::multiply_adds, &Cost::traffic, &Cost::steps, &Cost::slices, &Cost::largest, &Cost::peak})
    EXPECT_NEAR(cost.*field, plain.*field, 1e-12 * plain.*field);
}

}  // namespace psifos::tensor::order
