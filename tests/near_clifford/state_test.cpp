// The host's near-Clifford state against the reference.

#include <gmock/gmock.h>

#include <cmath>

#include "engines/near_clifford/stabilizer_noise.hpp"
#include "engines/near_clifford/tableaus/forecast.hpp"
#include "engines/near_clifford/tableaus/state.hpp"
#include "execute/saveable.hpp"
#include "machine/hardware.hpp"
#include "near_clifford/noisy_circuits.hpp"
#include "observables/expected.hpp"
#include "psifos/errors.hpp"
#include "support/regions.hpp"

namespace psifos::near_clifford {
namespace {

using test::RandomCircuits;
using test::ReferenceState;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Gate gate_of(Matrix matrix, std::vector<Qubit> targets) {
  return {.kind = GateKind::Matrix,
          .targets = std::move(targets),
          .matrix = std::make_shared<const Matrix>(std::move(matrix))};
}

Forecast forecast(std::uint32_t qubits, const std::vector<Gate>& gates) {
  Forecast seen(qubits);
  for (const Gate& gate : gates) seen.apply(gate);
  return seen;
}

std::vector<PauliString> some_strings(RandomCircuits& random, std::uint32_t qubits) {
  std::vector<PauliString> strings(1);
  while (strings.size() < 40) strings.push_back(test::random_string(random, qubits, qubits));
  return strings;
}

/// Qubit q of the reference is `places[q]` of the state.
void expect_same(State& state, ReferenceState& reference, const std::vector<Qubit>& places,
                 RandomCircuits& random) {
  const auto qubits = static_cast<std::uint32_t>(places.size());
  std::vector<PauliString> strings = some_strings(random, qubits);
  const std::vector<double> expected = reference.expectations(strings);
  for (PauliString& string : strings) {
    for (PauliFactor& factor : string) factor.qubit = places[factor.qubit];
  }
  EXPECT_THAT(state.expectations(strings), ::testing::Pointwise(::testing::DoubleNear(1e-11), expected));

  std::vector<Qubit> measured = random.qubits(1 + random.below(qubits), qubits);
  test::Probabilities chances = test::probabilities_of(reference, measured);
  double total = 0;
  for (const auto& chance : chances) total += chance.second;
  for (auto& chance : chances) chance.second /= total;
  for (Qubit& qubit : measured) qubit = places[qubit];
  EXPECT_TRUE(test::probabilities_agree(test::probabilities_of(state, measured), chances, 1e-11));
  EXPECT_TRUE(test::counts_agree(test::sample_counts(state, measured, 300, random.below(1000)), chances));
}

TEST(NearCliffordState, FollowsTheReferenceThroughGatesAndCollapses) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t qubits = 2 + seed % 6;
    const std::uint32_t all = seed % 3 == 0 ? 150 : qubits;
    std::vector<Qubit> places = random.qubits(qubits, all);
    std::ranges::sort(places);
    const std::unique_ptr<State> state = make_state(all, {});
    ReferenceState reference(qubits);
    for (int round = 0; round < 4; ++round) {
      std::vector<Gate> gates = random.clifford_gates(qubits, random.below(5 * qubits));
      for (Gate& gate : random.gates(qubits, random.below(3), {.max_controls = 4, .max_matrix_qubits = 5}))
        gates.insert(gates.begin() + random.below(gates.size() + 1), std::move(gate));
      reference.apply(gates);
      state->apply(test::moved(gates, places));
      expect_same(*state, reference, places, random);

      const Qubit qubit = random.below(qubits);
      const double one = reference.probability_of_one(qubit);
      EXPECT_NEAR(state->probability_of_one(places[qubit]), one, 1e-11);
      const bool outcome = one > 0.2 + 0.2 * round;
      reference.collapse(qubit, outcome, outcome ? one : 1 - one);
      state->collapse(places[qubit], outcome, outcome ? one : 1 - one);
      EXPECT_EQ(state->probability_of_one(places[qubit]), outcome ? 1 : 0);
    }
  }
}

/// Of each basis state of some qubits, with the others in 0.
test::StateVector amplitudes_on(State& state, std::span<const Qubit> places, std::uint32_t all) {
  ShotTable strings(std::size_t{1} << places.size(), all);
  for (std::size_t row = 0; row < strings.shots(); ++row) {
    for (std::size_t bit = 0; bit < places.size(); ++bit)
      set_bit(strings.row(row), places[bit], (row >> bit & 1) != 0);
  }
  return state.chosen_amplitudes(strings);
}

TEST(NearCliffordState, GivesAmplitudesWithTheirGlobalPhase) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t qubits = 1 + seed % 7;
    const std::uint32_t all = seed % 3 == 0 ? 150 : qubits;
    const std::vector<Qubit> places = random.qubits(qubits, all);
    std::vector<Gate> gates = random.clifford_gates(qubits, random.below(10 * qubits));
    for (Gate& gate : random.gates(qubits, random.below(8), {.max_controls = 4, .max_matrix_qubits = 5}))
      gates.insert(gates.begin() + random.below(gates.size() + 1), std::move(gate));
    const std::unique_ptr<State> state = make_state(all, {}, true);
    state->apply(test::moved(gates, places));
    EXPECT_TRUE(
        test::states_agree(amplitudes_on(*state, places, all), test::dense_result(qubits, gates), 1e-11));
  }
}

TEST(NearCliffordState, AnAmplitudeIsSummedOverALongVectorInRanges) {
  constexpr std::uint32_t qubits = 16;
  RandomCircuits random(6);
  std::vector<Gate> gates;
  for (Qubit qubit = 0; qubit < qubits; ++qubit)
    gates.push_back({GateKind::RY, {qubit}, {}, {{1 + 0.1 * qubit}}});
  for (const Gate& gate : random.clifford_gates(qubits, 100)) gates.push_back(gate);
  const std::unique_ptr<State> state =
      make_state(qubits, {.host = &machine::host_module(), .threads = 2}, true);
  state->apply(gates);
  test::StateVector expected = test::dense_result(qubits, gates);
  expected.resize(8);
  EXPECT_TRUE(test::states_agree(amplitudes_on(*state, test::first_qubits(3), qubits), expected, 1e-12));
}

TEST(NearCliffordState, ASavedStateKeepsItsGlobalPhase) {
  RandomCircuits random(7);
  const std::vector<Gate> gates = random.gates(5, 40);
  const std::unique_ptr<State> state = make_state(5, {}, true);
  state->apply(std::span(gates).first(20));
  checkpoint::Writer out;
  state->saveable()->save(out);
  const std::unique_ptr<State> loaded = make_state(5, {});
  checkpoint::Reader in(out.bytes(), "saved");
  loaded->saveable()->load(in);
  loaded->apply(std::span(gates).last(20));
  EXPECT_TRUE(test::states_agree(amplitudes_on(*loaded, test::first_qubits(5), 5),
                                 test::dense_result(5, gates), 1e-11));
}

TEST(NearCliffordState, FollowsTheReferenceThroughKrausMatrices) {
  int applied = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t width = 1 + seed % 2;
    const Channel channel =
        seed % 10 == 0 ? noise::amplitude_damping(0.4) : test::random_clifford_mixture(random, width);
    StabilizerNoise noise;
    const bool is_rewritten = seed % 3 != 0 && noise.kraus_of(channel);
    const std::vector<Matrix> kraus = is_rewritten ? *noise.kraus_of(channel) : kraus_operators(channel);
    std::vector<Gate> opening = random.clifford_gates(4, 20);
    if (seed % 4 == 0) opening.push_back({GateKind::RY, {random.below(4)}, {}, {{1}}});
    for (const Matrix& matrix : kraus) {
      std::vector<Gate> gates = opening;
      gates.push_back(gate_of(matrix, random.qubits(width, 4)));
      if (is_rewritten) {
        EXPECT_EQ(forecast(4, gates).peak_dimension(), forecast(4, opening).peak_dimension());
      }
      ReferenceState reference(4);
      reference.apply(gates);
      if (reference.expectations(std::vector<PauliString>(1))[0] < 1e-9) continue;
      const std::unique_ptr<State> state = make_state(4, {});
      state->apply(gates);
      expect_same(*state, reference, test::first_qubits(4), random);
      ++applied;
    }
  }
  EXPECT_GT(applied, 150);
}

std::vector<Gate> turned_chain(std::uint32_t qubits, std::uint32_t rotations) {
  std::vector<Gate> gates;
  for (Qubit qubit = 0; qubit < qubits; ++qubit) {
    if (qubit < rotations) gates.push_back({GateKind::RY, {qubit}, {}, {{1 + 0.1 * qubit}}});
    if (qubit > 0)
      gates.insert(gates.end(), {{GateKind::X, {qubit}, {{qubit - 1}}}, {GateKind::H, {qubit - 1}}});
  }
  return gates;
}

TEST(NearCliffordState, TheForecastCountsOnlyWhatActivates) {
  EXPECT_EQ(forecast(100, turned_chain(100, 7)).peak_dimension(), 7);
  EXPECT_EQ(forecast(100, turned_chain(100, 100)).peak_dimension(), 49);
  const std::vector<Gate> classical{{GateKind::X, {0}},
                                    {GateKind::T, {0}},
                                    {GateKind::X, {2}, {{0}, {1, false}}},
                                    {GateKind::H, {0}, {{1}}}};
  EXPECT_EQ(forecast(3, classical).peak_dimension(), 0);

  Forecast reused(2);
  for (int turn = 0; turn < 5; ++turn) {
    reused.apply({GateKind::RY, {0}, {}, {{1}}});
    reused.apply({GateKind::X, {1}, {{0}}});
    reused.collapse(0);
  }
  EXPECT_EQ(reused.peak_dimension(), 1);
  EXPECT_EQ(reused.dimension(), 0);
}

TEST(NearCliffordState, GivesTheSameOnAnyThreads) {
  const auto values_on = [](int threads) {
    const std::unique_ptr<State> state =
        make_state(70, {.host = &machine::host_module(), .threads = threads});
    state->apply(turned_chain(70, 16));
    const std::uint64_t shots[] = {0, 5, 6};
    return std::pair(state->expectations(std::vector<PauliString>{{{0, Axis::X}}, {{15, Axis::X}}}),
                     state->sample(test::first_qubits(70), {{3}, shots}));
  };
  const auto alone = values_on(1);
  EXPECT_NEAR(alone.first[0], std::cos(1), 1e-12);
  EXPECT_EQ(values_on(3), alone);
}

TEST(NearCliffordState, StaysWithinItsMemory) {
  EXPECT_THAT([] { make_state(40, {.memory_limit = 1 << 18})->apply(turned_chain(40, 40)); },
              ThrowsMessage<LimitError>(HasSubstr("active dimension 13 needs")));
  const std::vector<Gate> gates = turned_chain(40, 14);
  const auto state =
      make_state(40, {.memory_limit = static_cast<std::uint64_t>(1.02 * forecast(40, gates).bytes())});
  state->apply(gates);
  EXPECT_GT(test::sample_counts(*state, test::first_qubits(40), 10, 1).size(), 5);
}

TEST(NearCliffordState, WhatIsSavedWithinACallGoesOnToTheSameState) {
  RandomCircuits random(4);
  const std::vector<Gate> gates =
      test::moved(random.gates(8, 200), std::vector<Qubit>{0, 9, 20, 40, 63, 64, 65, 69});
  std::vector<std::string> saved;
  std::unique_ptr<State> state;
  state = make_state(70, {.tick = [&](double /*gates*/) {
                       if (!state->saveable()->is_paused()) return;
                       checkpoint::Writer out;
                       state->saveable()->save(out);
                       saved.push_back(out.bytes());
                     }});
  state->apply(gates);
  ASSERT_GT(saved.size(), 3);
  const std::vector<Qubit> qubits{0, 20, 64, 69};
  for (const std::string& bytes : {saved.front(), saved[saved.size() / 2], saved.back()}) {
    const std::unique_ptr<State> loaded = make_state(70, {});
    checkpoint::Reader in(bytes, "saved");
    loaded->saveable()->load(in);
    EXPECT_TRUE(in.at_end());
    loaded->saveable()->resume();
    EXPECT_EQ(test::probabilities_of(*loaded, qubits), test::probabilities_of(*state, qubits));
  }
  checkpoint::Reader narrower(saved.back(), "saved");
  EXPECT_THROW(make_state(66, {})->saveable()->load(narrower), InputError);
}

}  // namespace
}  // namespace psifos::near_clifford
