#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engines/dense/dense.hpp"
#include "engines/mps/engine.hpp"
#include "machine/machine.hpp"
#include "mps/circuits.hpp"
#include "psifos/errors.hpp"

namespace psifos::mps {
namespace {

TEST(Mps, AgreesWithTheReferenceOnRandomCircuits) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t width = 1 + random.below(9);
    const Gates gates =
        random.gates(width, random.below(70), {.max_controls = random.below(7), .max_matrix_qubits = 4});
    MpsState state = state_after(width, gates);
    ReferenceState reference(test::reference_state(width, gates));
    ASSERT_TRUE(test::states_agree(test::amplitudes_of(state), reference.vector(), 1e-11));
    const auto some = random.qubits(random.below(width + 1), width);
    ASSERT_TRUE(test::probabilities_agree(test::probabilities_of(state, some),
                                          test::probabilities_of(reference, some), 1e-11));
    EXPECT_EQ(state.truncation_error(), 0);
  }
}

TEST(Mps, AgreesWithTheReferenceAtLargeBondsAndOverSeveralPieces) {
  RandomCircuits random(1);
  for (const auto& [width, gates] :
       {std::pair(12U, random.gates(12, 250)), std::pair(19U, layers(19, 2, 1, random))}) {
    MpsState state = state_after(width, gates);
    EXPECT_TRUE(test::states_agree(test::amplitudes_of(state), test::reference_state(width, gates), 1e-11));
    EXPECT_EQ(widest_bond(state), width == 12 ? 64 : 2);
  }
}

TEST(Mps, SamplesJointOutcomes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    RandomCircuits random(seed);
    const Gates gates = random.gates(8, 15 + 3 * seed, {.max_controls = 1});
    MpsState state = state_after(8, gates);
    ReferenceState reference(test::reference_state(8, gates));
    const auto some = random.qubits(3 + random.below(6), 8);
    EXPECT_TRUE(test::counts_agree(test::sample_counts(state, some, 4000, seed),
                                   test::probabilities_of(reference, some)))
        << seed;
  }
}

TEST(Mps, AShotDependsOnlyOnTheSeedAndItsNumber) {
  RandomCircuits random(2);
  MpsState state = state_after(70, layers(70, 6, 1, random));
  const auto all = test::first_qubits(70);
  std::vector<std::uint64_t> numbers(700);
  std::iota(numbers.begin(), numbers.end(), 0);
  const ShotTable together = state.sample(all, {{.seed = 7}, numbers});
  for (const std::uint64_t shot : {0, 255, 256, 699}) {
    EXPECT_TRUE(std::ranges::equal(state.sample(all, {{.seed = 7}, {&shot, 1}}).row(0), together.row(shot)));
  }
  EXPECT_NE(state.sample(all, {{.seed = 8}, numbers}), together);
}

TEST(Mps, CollapsesAndClonesAsTheReferenceDoes) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t width = 1 + random.below(8);
    std::unique_ptr<State> state = std::make_unique<MpsState>(width, StateContext{});
    ReferenceState reference(width);
    for (int round = 0; round < 12; ++round) {
      const Gates gates = random.gates(width, random.below(12));
      state->apply(gates);
      reference.apply(gates);
      const Qubit qubit = random.below(width);
      const double one = reference.probability_of_one(qubit);
      ASSERT_NEAR(state->probability_of_one(qubit), one, 1e-11);
      const bool outcome = one > 0.99 || (one > 0.01 && random.below(2) == 1);
      state = state->clone();
      state->collapse(qubit, outcome, outcome ? one : 1 - one);
      reference.collapse(qubit, outcome, outcome ? one : 1 - one);
      ASSERT_EQ(state->probability_of_one(qubit), outcome ? 1 : 0);
    }
    ASSERT_TRUE(test::states_agree(test::amplitudes_of(*state), reference.vector(), 1e-10));
  }
}

TEST(Mps, RunsDynamicCircuitsThroughTheExecutor) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Circuit circuit = RandomCircuits(seed).dynamic_circuit(6, 50, 6);
    EXPECT_TRUE(test::counts_agree(test::executed_counts(engine(), test::dynamic_region(circuit), 2000),
                                   test::reference_probabilities(circuit)))
        << seed;
  }
}

TEST(Mps, BecomesDenseAndSamplesAlikeOnAnyNumberOfThreads) {
  kernels::Module* module = &machine::host_module(3);
  const StateContext context{.host = module, .space = module, .threads = 3};
  RandomCircuits random(8);
  Gates gates = layers(20, 8, 1, random);
  std::ranges::move(random.gates(20, 150), std::back_inserter(gates));
  MpsState state(20, context, gates);
  MpsState serial(20, {}, gates);
  const Budget budget{2e7, 1e9};
  const Gates left = state.advance(gates, budget);
  EXPECT_EQ(serial.advance(gates, budget).size(), left.size());
  EXPECT_GT(left.size(), 0);
  EXPECT_LT(left.size(), gates.size() - 100);
  EXPECT_EQ(test::sample_counts(state, test::first_qubits(20), 2000, 1),
            test::sample_counts(serial, test::first_qubits(20), 2000, 1));

  const auto heir =
      dense::make_state(20, context, [&](const AmplitudeSink& sink) { state.amplitudes(sink); });
  heir->apply(left);
  const auto whole = dense::make_state(20, context);
  whole->apply(gates);
  EXPECT_TRUE(test::states_agree(test::amplitudes_of(*heir), test::amplitudes_of(*whole), 1e-12));
}

TEST(Mps, AppliesMatricesThatAreNotUnitary) {
  RandomCircuits random(3);
  const auto damping = std::make_shared<Matrix>(Matrix(2, {1, 0.3, 0, 0.5}));
  Gates gates;
  for (Qubit round = 0; round < 12; ++round) {
    std::ranges::move(random.gates(6, 8), std::back_inserter(gates));
    gates.push_back({.kind = GateKind::Matrix, .targets = {round % 6}, .matrix = damping});
  }
  MpsState state(6, {});
  for (const Gate& gate : gates) state.apply({&gate, 1});
  EXPECT_TRUE(test::states_agree(test::amplitudes_of(state), test::reference_state(6, gates), 1e-12));
}

TEST(Mps, TruncationStaysWithinItsBoundAndTheTolerance) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Gates gates = layers(10, 12, 0.15, random);
    std::ranges::move(random.gates(10, 6, {.max_controls = 5}), std::back_inserter(gates));
    const double tolerance = std::pow(0.1, 0.3 + static_cast<double>(seed % 4));
    MpsState state = state_after(10, gates, {.tolerance = tolerance});
    EXPECT_GT(state.truncation_error(), 0);
    EXPECT_LE(state.truncation_error(), tolerance);
    EXPECT_LE(distance(test::amplitudes_of(state), test::reference_state(10, gates)),
              state.truncation_error() + 1e-11);
    EXPECT_LT(state.bytes(), state_after(10, gates).bytes());
  }
}

TEST(Mps, OneTruncationMeetsItsBound) {
  MpsState state = state_after(2, {rotation(GateKind::RY, 0, 0.02), cx(0, 1)}, {.tolerance = 0.05});
  EXPECT_NEAR(state.truncation_error(), 0.01, 1e-12);
  EXPECT_EQ(state.probability_of_one(1), 0);
  state.collapse(1, false, 1);
  EXPECT_EQ(state.truncation_error(), 0.05);
}

TEST(Mps, ATrialKeepsItsWorkWhereverItStops) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Gates left = random.gates(7, 60, {.max_controls = 5});
    const test::StateVector expected = test::reference_state(7, left);
    MpsState state(7, {}, left);
    int stops = 0;
    for (double operations = 2000; !left.empty(); operations *= 1.4, ++stops) {
      left = state.advance(left, {operations, 1e9});
      EXPECT_LE(state.operations(), 2 * operations);
      ReferenceState heir(test::amplitudes_of(state));
      heir.apply(left);
      ASSERT_TRUE(test::states_agree(heir.vector(), expected, 1e-11));
    }
    EXPECT_GT(stops, 5);
  }
}

TEST(Mps, TheMemoryLimitStopsATrialAndFailsARun) {
  RandomCircuits random(4);
  const Gates gates = layers(40, 30, 1, random);
  const StateContext context{.memory_limit = 200'000};
  MpsState trial(40, context, gates);
  EXPECT_FALSE(trial.advance(gates, {1e12, 1e12}).empty());
  EXPECT_LE(trial.bytes(), context.memory_limit);
  EXPECT_THROW(state_after(40, gates, context), LimitError);
}

TEST(Mps, TicksOnceForEveryGateAndCanBeStopped) {
  RandomCircuits random(5);
  const Gates gates = random.gates(5, 40'000, {.max_controls = 0, .max_matrix_qubits = 1, .powers = false});
  double ticked = 0;
  state_after(5, gates, {.tick = [&](double done) { ticked += done; }});
  EXPECT_EQ(ticked, gates.size());
  EXPECT_THROW(state_after(5, gates, {.tick = [](double) { throw Cancelled(); }}), Cancelled);
}

TEST(Mps, FindsTheLineInShuffledQubits) {
  RandomCircuits random(6);
  Gates gates = layers(60, 4, 1, random);
  const auto names = random.qubits(60, 60);
  for (Gate& gate : gates) rename_qubits(gate, names);
  EXPECT_EQ(widest_bond(state_after(60, gates, {.memory_limit = 1 << 20})), 4);
}

TEST(Mps, ComparesTwoWideRegistersUnderOneControl) {
  constexpr Qubit size = 80;
  Gates gates{{.kind = GateKind::H, .targets = {0}}};
  for (Qubit q = 1; q <= size; ++q) {
    gates.push_back(rotation(GateKind::RY, q, 0.01 * q));
    gates.push_back(rotation(GateKind::RY, size + q, 0.01 * q + 0.2));
  }
  for (Qubit q = 1; q <= size; ++q)
    gates.push_back({.kind = GateKind::Swap, .targets = {q, size + q}, .controls = {{0}}});
  gates.push_back(gates.front());
  MpsState state = state_after(2 * size + 1, gates);
  EXPECT_NEAR(state.probability_of_one(0), (1 - std::pow(std::cos(0.1), 2 * size)) / 2, 1e-11);
  EXPECT_LE(widest_bond(state), 4);
  EXPECT_LT(state.operations(), 50'000 * size)
      << "the control should make one journey, not one for each pair";
}

TEST(Mps, TakesAHundredControls) {
  Gates gates{rotation(GateKind::RY, 0, 1)};
  Gate flip{.kind = GateKind::X, .targets = {100}};
  for (Qubit q = 0; q < 100; ++q) flip.controls.push_back({q});
  for (Qubit q = 1; q < 100; ++q) gates.push_back(cx(0, q));
  gates.push_back(flip);
  MpsState state = state_after(101, gates);
  const double one = std::pow(std::sin(0.5), 2);
  const auto probabilities = test::probabilities_of(state, test::first_qubits(101));
  EXPECT_EQ(probabilities.size(), 2);
  EXPECT_TRUE(test::probabilities_agree(
      probabilities, {{std::string(101, '0'), 1 - one}, {std::string(101, '1'), one}}, 1e-12));
}

TEST(Mps, DistantGatesThatEntangleNothingMoveNothing) {
  Gates gates;
  for (Qubit target = 0; target < 60; ++target) {
    gates.push_back({.kind = GateKind::H, .targets = {target}});
    for (Qubit q = target + 1; q < 60; ++q) {
      gates.insert(gates.end(), {cx(target, q), rotation(GateKind::RZ, q, 1.0 / q), cx(target, q)});
    }
  }
  const MpsState state = state_after(60, gates);
  EXPECT_EQ(state.bytes(), MpsState(60, {}).bytes());
  EXPECT_LT(state.operations(), 1000 * gates.size());
}

TEST(MpsEngine, PricesOneJourneyForAWireWithManyPartners) {
  RandomCircuits random(9);
  const Gates start = layers(60, 6, 1, random);
  MpsState state = state_after(60, start);
  Gates fan;
  for (Qubit q = 1; q < 60; ++q) fan.push_back(cx(0, q));
  const double estimated = engine().estimate_from(state, {.num_qubits = 60, .gates = fan}, {}).seconds;
  const double before = state.operations();
  state.apply(fan);
  EXPECT_LT(estimated, 2 * (state.operations() - before) * seconds_per_operation);
}

TEST(MpsEngine, EstimatesFollowTheTrial) {
  RandomCircuits random(7);
  const Gates gates = layers(30, 8, 1, random);
  const Region region{.num_qubits = 30, .gates = gates, .demand = {.shots = 1000}};
  const auto state = engine().make_state(region, {});
  const Estimate before = engine().estimate_from(*state, region, {});
  state->apply(gates);
  const Estimate after = engine().estimate_from(*state, region, {});
  EXPECT_EQ(after.reason, "bond dimension 16 so far");
  EXPECT_GT(after.seconds, 5 * before.seconds);
  EXPECT_GT(after.bytes.host, state->bytes());
}

}  // namespace
}  // namespace psifos::mps
