#include "engines/tensor/order/anneal.hpp"
#include "engines/tensor/order/bisection.hpp"
#include "engines/tensor/order/exact.hpp"
#include "engines/tensor/order/merger.hpp"
#include "engines/tensor/order/partition.hpp"
#include "engines/tensor/order/slicing.hpp"
#include "tensor_order/networks.hpp"

namespace psifos::tensor::order {
namespace {

constexpr Objective without_limit{3, 1e300};

/// The tree's running totals against a count on the network itself.
void expect_consistent(const Hypergraph& graph, const Tree& tree) {
  Order order{tree.steps(), 0, {}};
  for (const std::uint32_t position : tree.sliced())
    order.sliced.push_back(tree.network().sliceable[position].name);
  const Cost cost = cost_of(graph, order);
  const double price = cost.multiply_adds + without_limit.element * cost.traffic;
  EXPECT_NEAR(tree.slices() * tree.price(without_limit.element), price, 1e-12 * price);
  EXPECT_EQ(tree.largest(), cost.largest);
}

TEST(ContractionTree, StaysConsistentThroughEveryKindOfChange) {
  Dice dice(5);
  for (std::uint32_t tensors = 2; tensors < 90; tensors += 3) {
    SCOPED_TRACE(tensors);
    const Hypergraph graph = random_network(tensors, 2 * tensors + 4, dice);
    const BitNetwork network(graph);
    double operations = 0;
    Tree tree(network, steps_by_bisection(graph, dice, operations));
    expect_consistent(graph, tree);
    anneal(tree, without_limit, {0.5, 3, 20}, dice);
    expect_consistent(graph, tree);
    ASSERT_TRUE(slice_one_more(tree, without_limit, dice));
    const Objective narrow{without_limit.element, tree.largest()};
    const double before = tree.price(narrow.element);
    solve_subtrees(tree, narrow, 6, dice);
    expect_consistent(graph, tree);
    EXPECT_LE(tree.price(narrow.element), before * (1 + 1e-12));
    EXPECT_LE(tree.largest(), narrow.largest);
    restore_needless_slices(tree, without_limit, 1);
    EXPECT_EQ(tree.slices(), 1);
    expect_consistent(graph, tree);
  }
}

TEST(Schedule, RunsTheHungrierSubtreeFirst) {
  // Tensors 0 and 1 make a large result, and 2 to 4 pass through a larger one to a small one.
  const Hypergraph graph{{{0, 4}, {1}, {2, 4}, {3}, {2, 3, 0}}, {3, 3, 4, 4, 1}, {1}, {}, 1};
  const std::vector<Step> steps{{0, 1}, {2, 3}, {6, 4}, {5, 7}};
  const Order order = scheduled(graph, steps, {});
  EXPECT_EQ(order.steps.front(), (Step{2, 3}));
  EXPECT_LT(cost_of(graph, order).peak, cost_of(graph, {steps, 0, {}}).peak);
}

TEST(Partition, FindsAPlantedCut) {
  Dice dice(6);
  for (const std::uint32_t half : {10, 40, 200}) {
    Netlist netlist;
    netlist.vertex_weights.assign(2 * half, 1);
    const auto join = [&](std::initializer_list<std::uint32_t> pins) {
      netlist.pins.insert(netlist.pins.end(), pins);
      netlist.net_starts.push_back(static_cast<std::uint32_t>(netlist.pins.size()));
      netlist.net_weights.push_back(1);
    };
    // The even vertices are tied to each other, and so are the odd ones.
    const auto further = [&](std::uint32_t vertex, std::uint32_t by) {
      return (vertex + 2 * by) % (2 * half);
    };
    for (std::uint32_t vertex = 0; vertex < 2 * half; ++vertex) {
      join({vertex, further(vertex, 1)});
      join({vertex, further(vertex, 2), further(vertex, 3 + dice.below(half - 3))});
    }
    join({0, 1});
    join({4, 7, 9});
    double operations = 0;
    const std::vector<std::uint8_t> sides = bisect(netlist, 0.1, dice, operations);
    for (std::uint32_t vertex = 0; vertex < 2 * half; ++vertex)
      ASSERT_EQ(sides[vertex], sides[0] ^ vertex % 2) << half;
  }
}

TEST(Partition, BalancesVerticesThatNothingJoins) {
  Dice dice(7);
  for (const int size : {2, 3, 30, 101}) {
    Netlist netlist;
    netlist.vertex_weights.assign(size, 1);
    double operations = 0;
    const std::vector<std::uint8_t> sides = bisect(netlist, 0, dice, operations);
    EXPECT_LE(std::abs(2 * std::ranges::count(sides, 1) - size), 1);
  }
}

TEST(RoughLogarithm, RisesAndIsClose) {
  double last = -100;
  for (int step = -2000; step < 2000; ++step) {
    const double exact = step / 97.0;
    const double rough = rough_log2(std::exp2(exact));
    EXPECT_NEAR(rough, exact, 0.008);
    EXPECT_GT(rough, std::exchange(last, rough));
  }
}

}  // namespace
}  // namespace psifos::tensor::order
