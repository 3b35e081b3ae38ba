#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "circuit/observable_set.hpp"
#include "engines/registry.hpp"
#include "execute/search_trial.hpp"
#include "support/random_circuits.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

TEST(Programs, RunEachRowAtItsOwnAngles) {
  using std::numbers::pi;
  const std::vector<Gate> gates{{GateKind::RY, {0}, {}, {{pi / 2}}}, {GateKind::X, {1}, {{0}}}};
  const std::vector<Observable> z1{{{1, {{1, Axis::Z}}}}};
  const auto observables = std::make_shared<const ObservableSet>(z1);
  const Region region{.num_qubits = 2, .gates = gates, .demand = {.observables = observables}};
  // Every engine takes these angles.
  const std::vector<double> angles{0, pi / 2, pi};
  std::vector<Binding> rows;
  rows.reserve(angles.size());
  for (const double angle : angles) {
    rows.push_back({.bind = [angle](Gate& gate) {
      if (gate.kind == GateKind::RY) gate.angles = {{angle}};
    }});
  }

  int served = 0;
  for (const Engine* engine : engines()) {
    if (engine->refusal(region)) continue;
    ++served;
    const std::vector<Execution> found =
        engine->prepare(region, on_threads(1))->run(rows, {.observables = observables.get()}, {});
    ASSERT_EQ(found.size(), angles.size()) << engine->name();
    for (std::size_t row = 0; row < angles.size(); ++row)
      EXPECT_NEAR(found[row].expectations.at(0).value, std::cos(angles[row]), 1e-12) << engine->name();
  }
  EXPECT_GE(served, 8);
}

TEST(Programs, KeyTheirShotsByTheRow) {
  const std::vector<Gate> gates{{GateKind::H, {0}}};
  const std::vector<Measure> measurements{{0, 0}};
  const Region region{
      .num_qubits = 1, .num_bits = 1, .gates = gates, .measurements = measurements, .demand = {.shots = 64}};
  const std::vector<Binding> rows{{.row = 3}, {.row = 4}};
  for (const Engine* engine : engines()) {
    if (engine->refusal(region)) continue;
    const auto program = engine->prepare(region, on_threads(1));
    const std::vector<Execution> both = program->run(rows, {.shots = 64}, {});
    EXPECT_NE(both[0].shots, both[1].shots) << engine->name();
    EXPECT_EQ(program->run(std::span(rows).last(1), {.shots = 64}, {})[0].shots, both[1].shots)
        << engine->name();
  }
}

TEST(Trials, StopNearTheirBudget) {
  RandomCircuits random(5);
  std::vector<Gate> gates;
  for (int count = 0; count < 2000; ++count) {
    const std::vector<Qubit> pair = random.qubits(2, 60);
    gates.push_back({GateKind::RY, {pair[0]}, {}, {{random.angle()}}});
    gates.push_back({GateKind::X, {pair[1]}, {{pair[0]}}});
  }
  const std::vector<Observable> z1{{{1, {{1, Axis::Z}}}}};
  const Region region{
      .num_qubits = 60, .gates = gates, .demand = {.observables = std::make_shared<const ObservableSet>(z1)}};
  constexpr double budget = 5e7;
  int tried = 0;
  for (const Engine* engine : engines()) {
    // A trial that compiles a sampler cannot stop part of the way.
    if (engine->refusal(region) || engine->kernel_family() == KernelFamily::Shots) continue;
    const std::unique_ptr<Trial> trial = engine->begin_trial(region, on_threads(1), 1e9);
    // A search for an order ends at once on a circuit that is hopeless for it.
    if (!trial || dynamic_cast<const SearchTrial*>(trial.get()) != nullptr) continue;
    ++tried;
    trial->step(budget);
    EXPECT_FALSE(trial->finished()) << engine->name();
    EXPECT_GT(trial->operations(), budget / 10) << engine->name();
    EXPECT_LT(trial->operations(), 2 * budget) << engine->name();
  }
  EXPECT_EQ(tried, 3);
}

}  // namespace
}  // namespace psifos::test
