#include "engines/tensor/order/search.hpp"

#include <atomic>
#include <limits>
#include <map>
#include <stdexcept>
#include <thread>

#include "psifos/errors.hpp"
#include "tensor_order/networks.hpp"

namespace psifos::tensor::order {
namespace {

Goal spending(double operations) {
  return {.prices = {.step = 0}, .operations_per_second = 1e30, .most_operations = operations};
}

double least_price(const PlainCount& count, const Prices& prices, const PlainCount::Set& members,
                   std::map<PlainCount::Set, double>& known) {
  if (members.size() == 1) return 0;
  if (known.contains(members)) return known[members];
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t mask = 1; mask < std::size_t{1} << (members.size() - 1); ++mask) {
    PlainCount::Set parts[2];
    std::size_t rest = mask;
    for (const std::uint32_t member : members) parts[std::exchange(rest, rest >> 1) & 1].insert(member);
    least = std::min(least, prices.of(count.of_step(parts[0], parts[1])) +
                                least_price(count, prices, parts[0], known) +
                                least_price(count, prices, parts[1], known));
  }
  return known[members] = least;
}

TEST(OrderSearch, GivesValidOrdersWithTheirTrueCosts) {
  Dice dice(1);
  for (std::uint32_t tensors = 1; tensors <= 40; ++tensors) {
    SCOPED_TRACE(tensors);
    const Hypergraph graph = random_network(tensors, dice.below(3 * tensors + 1), dice);
    Goal goal = spending(tensors % 4 == 0 ? 1e7 : 1e5 * dice.below(3));
    goal.least_slices = tensors % 3 == 0 ? 8 : 1;
    const Found found = find_order(graph, goal);
    expect_true_cost(graph, found.order, found.cost);
  }
}

TEST(OrderSearch, IsOptimalOnTinyNetworks) {
  Dice dice(2);
  for (std::uint32_t turn = 0; turn < 12; ++turn) {
    const std::uint32_t tensors = 3 + turn % 5;
    const Hypergraph graph = random_network(tensors, 4 * tensors, dice);
    const Goal goal = spending(1e6);
    PlainCount::Set all;
    while (all.size() < tensors) all.insert(static_cast<std::uint32_t>(all.size()));
    std::map<PlainCount::Set, double> known;
    const double least = least_price(PlainCount(graph, {}), goal.prices, all, known);
    EXPECT_NEAR(goal.prices.of(find_order(graph, goal).cost), least, 1e-12 * least) << turn;
  }
}

TEST(OrderSearch, BeatsSweepingALattice) {
  const Hypergraph graph = lattice(14, 14);
  Order sweep{{{0, 1}}, 0, {}};
  for (std::uint32_t site = 2; site < 196; ++site) sweep.steps.push_back({194 + site, site});
  const Goal goal = spending(3e7);
  EXPECT_LT(goal.prices.of(find_order(graph, goal).cost), 0.5 * goal.prices.of(cost_of(graph, sweep)));
}

TEST(OrderSearch, SlicesUntilThePeakFits) {
  Dice dice(3);
  for (const Hypergraph& graph :
       {lattice(11, 11), random_network(50, 110, dice), random_network(40, 100, dice)}) {
    Goal goal = spending(2e6);
    double inputs = 0;
    const PlainCount count(graph, {});
    for (std::uint32_t leaf = 0; leaf < graph.tensors.size(); ++leaf)
      inputs += count.elements(count.legs({leaf}));
    const double room = find_order(graph, goal).cost.peak - inputs;
    for (const double share : {0.25, 0.1}) {
      goal.peak = inputs + share * room;
      const Found found = find_order(graph, goal);
      EXPECT_LE(found.cost.peak, goal.peak);
      EXPECT_GT(found.cost.slices, 1);
      expect_true_cost(graph, found.order, found.cost);
    }
  }
}

TEST(OrderSearch, MakesFewerTrialsAtOnceInLittleMemory) {
  Dice dice(3);
  const Hypergraph graph = random_network(60, 120, dice);
  Goal goal = spending(5e7);
  const auto widest_round = [&](Found& found) {
    std::size_t widest = 0;
    const auto run = [&](std::size_t count, const std::function<void(std::size_t)>& task) {
      widest = std::max(widest, count);
      for (std::size_t number = 0; number < count; ++number) task(number);
    };
    found = find_order(graph, goal, {run, nullptr});
    return widest;
  };
  Found found;
  const std::size_t unbounded = widest_round(found);
  goal.most_bytes = 3.5 * least_search_bytes(graph);
  EXPECT_GT(found.bytes, goal.most_bytes);
  EXPECT_GT(unbounded, 2);
  EXPECT_EQ(widest_round(found), 1);
  EXPECT_LE(found.bytes, goal.most_bytes);
  expect_true_cost(graph, found.order, found.cost);
}

TEST(OrderSearch, SaysWhenNothingFits) {
  Goal goal = spending(1e6);
  goal.peak = 10;
  const Found found = find_order(lattice(5, 5), goal);
  EXPECT_GT(found.cost.peak, goal.peak);
  EXPECT_EQ(found.cost.slices, 1);
}

TEST(OrderSearch, MakesEnoughSlicesForShards) {
  Goal goal;
  goal.least_slices = 20;
  for (const Hypergraph& graph : {lattice(8, 8), lattice(1, 30)})
    EXPECT_EQ(find_order(graph, goal).cost.slices, 32);
  EXPECT_EQ(find_order(lattice(1, 3), goal).cost.slices, 4);
}

TEST(OrderSearch, ABatchSharesWork) {
  Hypergraph graph = lattice(9, 9);
  const double one = find_order(graph, spending(3e6)).cost.multiply_adds;
  for (std::size_t site = 0; site < 81; site += 4) {
    graph.chosen.push_back(add_index(graph));
    graph.tensors[site].push_back(graph.chosen.back());
  }
  graph.strings = 1000;
  EXPECT_LT(find_order(graph, spending(3e6)).cost.multiply_adds, 500 * one);
}

TEST(OrderSearch, RepeatsForASeedOnAnyThreads) {
  const Hypergraph graph = lattice(10, 10);
  Goal goal = spending(2e7);
  goal.peak = 2500;
  const Found alone = find_order(graph, goal);
  std::size_t widest = 0;
  const auto backwards_on_threads = [&](std::size_t count, const std::function<void(std::size_t)>& task) {
    widest = std::max(widest, count);
    std::atomic<std::size_t> taken = 0;
    std::vector<std::thread> threads(3);
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (std::size_t turn = taken++; turn < count; turn = taken++) task(count - 1 - turn);
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  const Found shared = find_order(graph, goal, {backwards_on_threads, {}});
  EXPECT_GE(widest, 8);
  EXPECT_EQ(shared.order, alone.order);
  EXPECT_EQ(shared.operations, alone.operations);
  goal.seed = 1;
  EXPECT_NE(find_order(graph, goal).order, alone.order);
}

TEST(OrderSearch, SpendsInProportionToWhatItMaySave) {
  const Hypergraph graph = lattice(12, 12);
  double last = 0;
  for (const double price : {1e-13, 1e-8, 1e-7}) {
    const Goal goal{.prices = {price, 0, 0}};
    const Found found = find_order(graph, goal);
    EXPECT_GT(found.operations, last);
    EXPECT_LT(found.operations, 1e6 + 3 * goal.operations_per_second * goal.prices.of(found.cost));
    last = found.operations;
  }
  EXPECT_LT(find_order(graph, spending(5e6)).operations, 6e6);
}

TEST(OrderSearch, GivesUpOnAHopelessNetworkAfterOneGreedyTree) {
  Dice dice(4);
  for (const std::uint32_t tensors : {300, 3000}) {
    const Hypergraph graph = random_network(tensors, 3 * tensors, dice);
    const FirstLook look = first_look(graph, {});
    EXPECT_GT(look.least_seconds, 1e3);
    EXPECT_GE(look.seconds, look.least_seconds);
    const Found found =
        find_order(graph, {.peak = 1e9, .prices = {}, .seconds_to_beat = 1e3}, {{}, [] { FAIL(); }});
    EXPECT_EQ(found.order.steps.size(), tensors - 1);
  }
}

TEST(OrderSearch, TheFirstLookDoesNotRuleOutWhatASearchReaches) {
  const Hypergraph graph = lattice(20, 20);
  const Goal goal = spending(3e7);
  EXPECT_LT(first_look(graph, goal.prices).least_seconds, goal.prices.of(find_order(graph, goal).cost));
}

TEST(OrderSearch, TakesMoreTensorsThanATreeHolds) {
  const Hypergraph graph = lattice(500, 6);
  Goal goal;
  goal.least_slices = 2;
  const Found found = find_order(graph, goal);
  EXPECT_EQ(found.cost.slices, 2);
  EXPECT_LE(found.cost.largest, 1 << 12);
  checkpoint::Writer out;
  write_order(out, found.order);
  checkpoint::Reader in(out.bytes(), "saved");
  EXPECT_EQ(read_order(in, graph), found.order);
}

TEST(OrderSearch, ATickCanStopIt) {
  const Workers workers{{}, [] { throw std::runtime_error("stop"); }};
  EXPECT_THROW(find_order(lattice(12, 12), spending(1e12), workers), std::runtime_error);
}

TEST(SavedOrder, IsRefusedUnlessItSuitsTheNetwork) {
  const Hypergraph graph{{{0, 1}, {1, 2}, {2, 3}}, {1, 1, 1, 1, 1}, {0}, {}, 1};
  const auto reread = [&](const Order& order) {
    checkpoint::Writer out;
    write_order(out, order);
    checkpoint::Reader in(out.bytes(), "saved");
    return read_order(in, graph);
  };
  const std::vector<Step> steps{{0, 1}, {3, 2}};
  EXPECT_EQ(reread({steps, 1, {3}}), (Order{steps, 1, {3}}));
  for (const Order& order : std::vector<Order>{{{{0, 1}}, 0, {}},
                                               {{{0, 1}, {3, 1}}, 0, {}},
                                               {{{0, 3}, {1, 2}}, 0, {}},
                                               {steps, 1, {}},
                                               {steps, 1, {2}},
                                               {steps, 3, {3}},
                                               {steps, 0, {0}},
                                               {steps, 0, {4}},
                                               {steps, 0, {5}},
                                               {steps, 0, {2, 2}},
                                               {steps, 0, {2, 1}}})
    EXPECT_THROW(reread(order), InputError);
}

}  // namespace
}  // namespace psifos::tensor::order
