#include "engines/tensor/order/trials.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "engines/tensor/order/anneal.hpp"
#include "engines/tensor/order/bisection.hpp"
#include "engines/tensor/order/exact.hpp"
#include "engines/tensor/order/greedy.hpp"
#include "engines/tensor/order/slicing.hpp"

namespace psifos::tensor::order {
namespace {

/// Inverse temperatures. A tree melts above the first, and after the second only its details change.
constexpr double hottest = 1.5;
constexpr double cool = 5;
constexpr double frozen = 20;

}  // namespace

Trials::Trials(const Merger& start, const Goal& goal)
    : start_(start), goal_(goal), graph_(start.remainder()), network_(graph_) {
  double room = goal.peak;
  for (std::uint32_t leaf = 0; leaf < start.graph().tensors.size(); ++leaf) room -= start.size(leaf);
  least_largest_ = network_.elements([&](std::size_t w) { return network_.result[w]; });
  // A typical large step holds its operand, a copy and its result. If even the network's result does not fit,
  // slices would only add work.
  objective_ = {goal.prices.element / goal.prices.multiply_add,
                room < least_largest_ ? Goal::unlimited : std::max(least_largest_, room / 3)};
}

Candidate Trials::fresh(Origin origin, std::size_t sweeps, Dice dice) const {
  double operations = 0;
  std::vector<Step> steps;
  if (origin == Origin::Bisection) {
    steps = steps_by_bisection(graph_, dice, operations);
  } else {
    const Greed greed{dice.between(0.2, 3), dice.between(0, 1) * dice.between(0, 1)};
    Merger merger(graph_);
    operations += merge_greedily(merger, greed, dice);
    operations += merge_the_rest(merger);
    steps = merger.steps();
  }
  Candidate candidate{.tree = Tree(network_, steps), .objective = objective_, .operations = operations};
  candidate.operations += anneal(candidate.tree, {objective_.element, Goal::unlimited},
                                 {dice.between(hottest, 2.4), cool, sweeps}, dice);
  finish(candidate, sweeps, dice);
  return candidate;
}

Candidate Trials::refined(Candidate candidate, std::size_t sweeps, Dice dice) const {
  Tree& tree = candidate.tree;
  std::vector<std::uint32_t> sliced = tree.sliced();
  dice.shuffle(sliced);
  sliced.resize(sliced.size() - dice.below(std::min<std::size_t>(sliced.size(), 6) + 1));
  tree.set_sliced(std::move(sliced));
  candidate.objective = objective_;
  const double largest = std::max(objective_.largest, tree.largest());
  candidate.operations =
      anneal(tree, {objective_.element, largest}, {dice.between(hottest, 3.5), cool, sweeps}, dice);
  finish(candidate, sweeps, dice);
  return candidate;
}

void Trials::slice(Candidate& candidate, std::size_t sweeps, Dice& dice) const {
  Tree& tree = candidate.tree;
  const Objective& objective = candidate.objective;
  const double bits_over = rough_log2(std::max(1.0, tree.largest() / objective.largest));
  const auto sweeps_each = static_cast<std::size_t>(static_cast<double>(sweeps) * 0.75 / (2 + bits_over));
  while (tree.largest() > objective.largest || tree.slices() < goal_.least_slices) {
    if (!slice_one_more(tree, objective, dice)) break;
    const Objective for_now{objective.element, std::max(objective.largest, tree.largest() / 2)};
    candidate.operations +=
        8 * network_.pass_operations() + anneal(tree, for_now, {2.5, cool, sweeps_each}, dice);
  }
  candidate.operations += 2 * network_.pass_operations() * static_cast<double>(tree.sliced().size());
  restore_needless_slices(tree, objective, goal_.least_slices);
}

void Trials::finish(Candidate& candidate, std::size_t sweeps, Dice& dice) const {
  Tree& tree = candidate.tree;
  while (true) {
    slice(candidate, sweeps, dice);
    Tree settled = tree;
    candidate.operations += anneal(settled, candidate.objective, {cool, frozen, sweeps / 8 + 2}, dice);
    if (settled.largest() <= std::max(tree.largest(), candidate.objective.largest)) tree = std::move(settled);
    if (sweeps >= 64) candidate.operations += solve_subtrees(tree, candidate.objective, exact_pieces, dice);
    price(candidate);
    const double largest = tree.largest();
    if (candidate.cost.peak <= goal_.peak || objective_.largest == Goal::unlimited ||
        largest > candidate.objective.largest || largest <= least_largest_)
      return;
    candidate.objective.largest = std::max(least_largest_, largest / 2);
    sweeps /= 2;
  }
}

void Trials::price(Candidate& candidate) const {
  const Hypergraph& whole = start_.graph();
  std::vector<Step> steps = start_.steps();
  std::vector<std::uint32_t> names = start_.live();
  for (const Step step : candidate.tree.steps()) {
    names.push_back(static_cast<std::uint32_t>(whole.tensors.size() + steps.size()));
    steps.push_back({names[step.left], names[step.right]});
  }
  std::vector<std::uint32_t> sliced;
  for (const std::uint32_t position : candidate.tree.sliced())
    sliced.push_back(network_.sliceable[position].name);
  candidate.order = scheduled(whole, steps, std::move(sliced));
  candidate.cost = cost_of(whole, candidate.order);
  candidate.operations += 500 * static_cast<double>(steps.size());
}

}  // namespace psifos::tensor::order
