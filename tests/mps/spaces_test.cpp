// Holds the matrix product state to the reference on every space: exact, truncated, and after measurements.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "mps/circuits.hpp"
#include "mps/tensor_spaces.hpp"
#include "result/subsystems.hpp"

namespace psifos::mps {
namespace {

class MpsOnSpace : public test::OnEveryTensorSpace {
 protected:
  StateContext with(Caps caps, double allowed_error = 0) const {
    StateContext changed = context;
    changed.caps = caps;
    changed.tolerance = allowed_error;
    return changed;
  }
};

Gate on_pair(GateKind kind, Qubit a, Qubit b, double angle) {
  return {.kind = kind, .targets = {a, b}, .angles = {{angle}}};
}

/// From alternating bits, with gates that keep the number of ones. Each XX is written out in basic gates.
Gates hopping(std::uint32_t width, int depth, RandomCircuits& random) {
  Gates gates;
  for (Qubit q = 1; q < width; q += 2) gates.push_back({.kind = GateKind::X, .targets = {q}});
  for (int layer = 0; layer < depth; ++layer) {
    for (Qubit q = layer % 2; q + 1 < width; q += 2) {
      const double angle = 0.3 + 0.02 * random.below(20);
      const Gates turn{{.kind = GateKind::H, .targets = {q}}, {.kind = GateKind::H, .targets = {q + 1}}};
      gates.insert(gates.end(), {turn[0], turn[1], cx(q, q + 1), rotation(GateKind::RZ, q + 1, angle),
                                 cx(q, q + 1), turn[0], turn[1], on_pair(GateKind::RYY, q, q + 1, angle),
                                 on_pair(GateKind::RZZ, q, q + 1, random.angle())});
    }
  }
  return gates;
}

/// Each of some qubits in turn controls rotations of several others, near and far.
Gates fans(std::uint32_t width, int count, RandomCircuits& random) {
  Gates gates;
  for (int fan = 0; fan < count; ++fan) {
    const std::vector<Qubit> qubits = random.qubits(2 + random.below(width - 1), width);
    gates.push_back(rotation(GateKind::RY, qubits[0], 1));
    for (const Qubit target : std::span(qubits).subspan(1)) {
      gates.push_back(
          rotation(random.below(2) == 0 ? GateKind::RX : GateKind::RZ, target, 0.1 * random.angle()));
      gates.back().controls = {{qubits[0], random.below(2) == 0}};
    }
  }
  return gates;
}

Gates mixture(std::uint32_t width, RandomCircuits& random) {
  Gates gates = layers(width, 8, 0.4, random);
  for (const Gates& more :
       {fans(width, 3, random), random.gates(width, 8, {.max_controls = 5}), layers(width, 3, 0.3, random)})
    gates.insert(gates.end(), more.begin(), more.end());
  return gates;
}

double fidelity(const test::StateVector& a, const test::StateVector& b) {
  return std::norm(linalg::inner_product(a, b));
}

std::vector<PauliString> random_strings(std::uint32_t width, RandomCircuits& random) {
  std::vector<PauliString> strings(6);
  for (PauliString& string : strings)
    string = numbered_string(test::first_qubits(width),
                             random.below(1U << 2 * width) & random.below(1U << 2 * width));
  return strings;
}

/// Every output of a state is that of its own amplitudes. They come last, so that each must mend the form.
void expect_outputs_of_its_amplitudes(const MpsState& state, std::uint32_t width, RandomCircuits& random) {
  ReferenceState reference(test::amplitudes_of(*MpsState(state).clone()));
  EXPECT_NEAR(linalg::squared_norm(reference.vector()), 1, 1e-11);
  const Qubit qubit = random.below(width);
  EXPECT_NEAR(MpsState(state).probability_of_one(qubit), reference.probability_of_one(qubit), 1e-11);
  const std::vector<PauliString> strings = random_strings(width, random);
  const std::vector<double> values = MpsState(state).expectations(strings);
  const std::vector<double> expected = reference.expectations(strings);
  for (std::size_t i = 0; i < strings.size(); ++i) EXPECT_NEAR(values[i], expected[i], 1e-11);
  const std::vector<Qubit> some = random.qubits(1 + random.below(3), width);
  EXPECT_TRUE(test::probabilities_agree(test::probabilities_of(*MpsState(state).clone(), some),
                                        test::probabilities_of(reference, some), 1e-11));
  EXPECT_TRUE(test::counts_agree(test::sample_counts(*MpsState(state).clone(), some, 1000, 1),
                                 test::probabilities_of(reference, some)));
  EXPECT_TRUE(test::states_agree(MpsState(state).reduced_density_matrix(some).entries(),
                                 reference.reduced_density_matrix(some).entries(), 1e-11));
  ShotTable basis_states(300, width);
  for (std::size_t row = 0; row < basis_states.shots(); ++row)
    basis_states.row(row)[0] = random.below(1U << width);
  EXPECT_TRUE(test::states_agree(MpsState(state).chosen_amplitudes(basis_states),
                                 reference.chosen_amplitudes(basis_states), 1e-11));
}

TEST_P(MpsOnSpace, IsExactByDefault) {
  for (std::uint64_t seed = 0; seed < 9; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t width = seed < 3 ? 12 : 3 + random.below(7);
    const Gates gates = seed % 3 == 0 ? hopping(width, 10, random) : mixture(width, random);
    MpsState state = state_after(width, gates, context);
    expect_outputs_of_its_amplitudes(state, width, random);
    EXPECT_TRUE(test::states_agree(test::amplitudes_of(state), test::dense_result(width, gates), 1e-11));
    EXPECT_EQ(state.truncation_error(), 0);
    EXPECT_EQ(state.truncation().fidelity, 1);
  }
}

TEST_P(MpsOnSpace, CapsThatAreNotReachedLeaveItExact) {
  RandomCircuits random(1);
  const Gates gates = layers(12, 4, 1, random);
  MpsState state = state_after(12, gates, with({.max_bond = 4, .cutoff = 1e-20}));
  EXPECT_EQ(state.truncation(), (Truncation{.max_bond = 4, .fidelity = 1}));
  EXPECT_EQ(state.truncation_error(), 0);
  EXPECT_TRUE(test::states_agree(test::amplitudes_of(state), test::dense_result(12, gates), 1e-12));
}

TEST_P(MpsOnSpace, ATruncatedStateKeepsItsCapsItsBoundAndAboutItsFidelity) {
  const std::vector<StateContext> settings{with({.max_bond = 6}),
                                           with({.max_bond = 17}),
                                           with({.cutoff = 1e-4}),
                                           with({.cutoff = 1e-9}),
                                           with({}, 0.3),
                                           with({}, 1e-7),
                                           with({.max_bond = 12, .cutoff = 1e-7}, 1e-2)};
  for (std::uint64_t seed = 0; seed < 2 * settings.size(); ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const StateContext& setting = settings[seed / 2];
    const Gates gates =
        seed % 2 == 0 ? hopping(12, setting.tolerance == 1e-7 ? 6 : 9, random) : mixture(12, random);
    MpsState state = state_after(12, gates, setting);
    const Truncation report = state.truncation();
    EXPECT_GE(report.max_bond, widest_bond(state));
    EXPECT_TRUE(setting.caps.max_bond == 0 || report.max_bond == setting.caps.max_bond);
    EXPECT_LE(state.truncation_error(), setting.caps.any() ? 2 : setting.tolerance);
    expect_outputs_of_its_amplitudes(state, 12, random);

    const test::StateVector exact = test::dense_result(12, gates);
    const test::StateVector found = test::amplitudes_of(state);
    EXPECT_LE(distance(found, exact), state.truncation_error() + 1e-11);
    // The estimate takes the errors to be independent. Those of like gates add up to more.
    const double lost = -std::log(state.truncation().fidelity.value_or(0));
    EXPECT_NEAR(-std::log(fidelity(found, exact)), 1.5 * lost, lost + 1e-12);
  }
}

TEST_P(MpsOnSpace, EachPartOfAChainThatTruncationCutsHasTheOutputsOfItsAmplitudes) {
  constexpr std::uint32_t width = 7;
  std::vector<PauliString> strings;
  for (Qubit q = 0; q < width; ++q) strings.push_back({{q, Axis::Z}});
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Gates gates;
    for (int count = 0; count < 25; ++count) {
      const Qubit q = random.below(width - 1);
      gates.insert(gates.end(), {rotation(GateKind::RY, q, random.angle()), cx(q, q + 1)});
    }
    MpsState state = state_after(width, gates, with({.cutoff = 0.1}));
    const std::vector<double> values = state.expectations(strings);
    const std::vector<double> expected = ReferenceState(test::amplitudes_of(state)).expectations(strings);
    for (Qubit q = 0; q < width; ++q) ASSERT_NEAR(values[q], expected[q], 1e-11) << q;
  }
}

TEST_P(MpsOnSpace, AStateOfWhichTruncationLeavesNothingStillHasUnitNorm) {
  constexpr std::uint32_t width = 10;
  int emptied = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Gates gates;
    for (Qubit q = 0; q < width; q += 2) gates.push_back({.kind = GateKind::H, .targets = {q}});
    for (int layer = 0; layer < 20; ++layer) {
      for (Qubit q = layer % 2; q + 1 < width; q += 2) {
        if (random.below(3) == 0) gates.push_back({.kind = GateKind::X, .targets = {q}});
        gates.push_back(random.below(2) == 0 ? cx(q, q + 1) : cx(q + 1, q));
      }
    }
    MpsState state = state_after(width, gates, with({.cutoff = 0.4}));
    ASSERT_NEAR(linalg::squared_norm(test::amplitudes_of(state)), 1, 1e-11);
    if (state.truncation().fidelity == 0.0) ++emptied;
  }
  // Which of equal Schmidt values a GPU keeps is not known.
  EXPECT_TRUE(emptied > 0 || context.space_kind() != SpaceKind::Cpu);
}

TEST_P(MpsOnSpace, MeasurementsAndKrausOperatorsActOnATruncatedState) {
  const auto damping = std::make_shared<Matrix>(Matrix(2, {1, 0.3, 0, 0.5}));
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    MpsState state(9, with({.max_bond = 2 + 2 * seed}));
    for (int round = 0; round < 4; ++round) {
      state.apply(round % 2 == 0 ? layers(9, 4, 0.8, random) : fans(9, 3, random));
      test::StateVector before = test::amplitudes_of(*state.clone());
      linalg::normalise(before);
      ReferenceState reference(before);
      const Qubit qubit = random.below(9);
      const double one = reference.probability_of_one(qubit);
      const Gates kraus{{.kind = GateKind::Matrix, .targets = {random.below(9)}, .matrix = damping}};
      for (State* each : std::initializer_list<State*>{&state, &reference}) {
        each->collapse(qubit, one > 0.5, std::max(one, 1 - one));
        each->apply(kraus);
      }
      ASSERT_TRUE(test::states_agree(test::amplitudes_of(state), reference.vector(), 1e-11));
    }
  }
}

TEST_P(MpsOnSpace, EntropiesOfAnySubsystemAreThoseOfTheDenseState) {
  RandomCircuits random(3);
  Gates gates = layers(17, 5, 0.9, random);
  gates.push_back(rotation(GateKind::RY, 17, 1));
  MpsState state = state_after(18, gates, context);
  const auto dense = dense::make_state(18, test::on_threads(2));
  dense->apply(gates);
  for (const std::vector<Qubit>& qubits : std::vector<std::vector<Qubit>>{{17},
                                                                          {0},
                                                                          {9, 2},
                                                                          {16, 15, 17},
                                                                          {0, 1, 2, 3, 4, 5, 6, 7},
                                                                          {4, 5, 6, 7, 8, 9, 10, 12},
                                                                          {3, 7, 8, 9, 10, 11, 13, 14}})
    EXPECT_NEAR(state.entropy(qubits), dense->entropy(qubits), 1e-10) << qubits.size();
  EXPECT_NEAR(state.entropy(test::first_qubits(18)), 0, 1e-12);
}

TEST_P(MpsOnSpace, GivesTheSameBitsOnAnyNumberOfThreadsAndInAnyMemory) {
  RandomCircuits random(4);
  for (const Gates& gates : {hopping(14, 12, random), layers(14, 14, 1, random)}) {
    StateContext setting = with({.max_bond = 20});
    setting.threads = 1;
    MpsState alone = state_after(14, gates, setting);
    setting.threads = 3;
    // A GPU batches what fits, and that changes the rounding.
    if (context.space_kind() == SpaceKind::Cpu) setting.memory_limit = 700'000;
    MpsState shared = state_after(14, gates, setting);
    shared.move_to(context);
    EXPECT_GT(alone.truncation_error(), 0);
    EXPECT_EQ(shared.truncation_error(), alone.truncation_error());
    EXPECT_EQ(test::amplitudes_of(shared), test::amplitudes_of(alone));
  }
}

TEST_P(MpsOnSpace, GoesOnFromATrialOnTheHost) {
  RandomCircuits random(5);
  const Gates gates = mixture(10, random);
  MpsState state(10, test::on_threads(1), gates);
  const Gates left = state.advance(gates, {2e5, 1e9});
  ASSERT_TRUE(!left.empty() && widest_bond(state) > 2);
  state.move_to(context);
  state.apply(left);
  EXPECT_TRUE(test::states_agree(test::amplitudes_of(state), test::dense_result(10, gates), 1e-11));
}

TEST_P(MpsOnSpace, EverySaveWithinALayerResumesToTheSameState) {
  RandomCircuits random(6);
  const Gates gates = layers(12, 11, 1, random);
  StateContext setting = with({.max_bond = 16}, 1e-3);
  setting.memory_limit = 450'000;  // Layers then take several waves.
  std::optional<MpsState> state;
  std::vector<std::string> saves;
  StateContext saving = setting;
  saving.tick = [&](double) {
    if (!state->is_paused()) return;
    checkpoint::Writer out;
    state->save(out);
    saves.push_back(std::move(out).bytes());
  };
  state.emplace(12, saving, gates);
  state->apply(gates);
  state->move_to(context);
  const test::StateVector expected = test::amplitudes_of(*state);
  ASSERT_GT(saves.size(), 12);
  for (const std::string& save : std::span(saves).last(12)) {
    MpsState resumed(12, setting);
    checkpoint::Reader in(save, "the save");
    resumed.load(in);
    resumed.resume();
    resumed.move_to(context);
    ASSERT_EQ(test::amplitudes_of(resumed), expected);
    EXPECT_EQ(resumed.truncation(), state->truncation());
  }
}

INSTANTIATE_TEST_SUITE_P(, MpsOnSpace, test::OnEveryTensorSpace::all(), test::OnEverySpace::name);

TEST(MpsWork, ACircuitThatConservesItsOnesIsFactoredBySectors) {
  RandomCircuits random(7);
  const StateContext capped{.caps = {.max_bond = 48}};
  EXPECT_LT(state_after(20, hopping(20, 16, random), capped).chain().meter().density(), 0.3);
  EXPECT_GT(state_after(20, layers(20, 16, 1, random), capped).chain().meter().density(), 0.9);
}

TEST(MpsWork, OneSweepAppliesAllThatAQubitControls) {
  RandomCircuits random(8);
  MpsState state = state_after(60, layers(60, 4, 1, random));
  Gates inwards;
  for (Qubit q = 0; q < 59; ++q)
    inwards.push_back(on_pair(GateKind::RZZ, q % 2 == 0 ? q / 2 : 58 - q / 2, 59, 0.3));
  const double before = state.operations();
  state.apply(inwards);
  EXPECT_LT(state.operations() - before, 60 * 4 * factoring_cost(16, 16, false));
  EXPECT_EQ(widest_bond(state), 8);
}

}  // namespace
}  // namespace psifos::mps
