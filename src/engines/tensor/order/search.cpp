#include "engines/tensor/order/search.hpp"

#include <algorithm>
#include <optional>

#include "engines/tensor/order/anneal.hpp"
#include "engines/tensor/order/exact.hpp"
#include "engines/tensor/order/greedy.hpp"
#include "engines/tensor/order/slicing.hpp"

namespace psifos::tensor::order {

FirstLook first_look(const Hypergraph& graph, const Prices& prices) {
  Merger merger(graph);
  Dice dice(0);
  absorb_small_tensors(merger);
  merge_greedily(merger, {}, dice);
  merge_the_rest(merger);
  const Cost cost = cost_of(graph, {merger.steps(), 0, {}});
  const double hoped = two_to(static_cast<std::int64_t>(0.6 * rough_log2(1 + cost.multiply_adds)));
  return {prices.of(cost), prices.multiply_add * hoped + prices.step * cost.steps};
}

Found find_order(const Hypergraph& graph, const Goal& goal, const Workers& workers) {
  Dice dice(goal.seed);
  Merger merger(graph);
  absorb_small_tensors(merger);
  const Hypergraph rest = merger.remainder();
  const BitNetwork network(rest);
  std::optional<Found> best;
  double operations = 0;
  for (std::size_t sweeps = 4; sweeps < 100'000; sweeps += sweeps / 4) {
    if (workers.tick) workers.tick();
    Merger start(rest);
    operations += merge_greedily(start, {}, dice) + merge_the_rest(start);
    Tree tree(network, start.steps());
    Objective objective{goal.prices.element / goal.prices.multiply_add, goal.peak / 3};
    operations += anneal(tree, objective, {1, 15, sweeps}, dice);
    operations += solve_subtrees(tree, objective, 7, dice);
    Found found;
    do {
      while ((tree.largest() > objective.largest || tree.slices() < goal.least_slices) &&
             slice_one_more(tree, objective, dice))
        operations += anneal(tree, objective, {8, 15, sweeps / 16}, dice);
      restore_needless_slices(tree, objective, goal.least_slices);
      std::vector<Step> steps = merger.steps();
      std::vector<std::uint32_t> names = merger.live();
      for (const Step step : tree.steps()) {
        names.push_back(static_cast<std::uint32_t>(graph.tensors.size() + steps.size()));
        steps.push_back({names[step.left], names[step.right]});
      }
      std::vector<std::uint32_t> sliced;
      for (const std::uint32_t position : tree.sliced()) sliced.push_back(network.sliceable[position].name);
      found.order = scheduled(graph, steps, sliced);
      found.cost = cost_of(graph, found.order);
      objective.largest = std::min(objective.largest, tree.largest()) / 2;
    } while (found.cost.peak > goal.peak && objective.largest >= 1);
    const auto rank = [&](const Cost& cost) {
      return std::pair(cost.peak > goal.peak, goal.prices.of(cost));
    };
    if (!best || rank(found.cost) < rank(best->cost)) best = found;
    const double seconds = std::min(goal.prices.of(best->cost), goal.seconds_to_beat);
    if (operations >= std::min(goal.most_operations, goal.operations_per_second * seconds)) break;
  }
  best->operations = operations;
  return *best;
}

}  // namespace psifos::tensor::order
