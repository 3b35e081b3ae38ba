#include <cmath>

#include "pauli/plain_propagation.hpp"
#include "pauli/spaces.hpp"

namespace psifos::test {
namespace {

const Observable two_terms{{1, {{1, Axis::Z}, {2, Axis::Z}}}, {-0.6, {{3, Axis::Y}}}};

void expect_near(const Propagated& found, const Propagated& expected) {
  EXPECT_NEAR(found.value, expected.value, 1e-11);
  EXPECT_NEAR(found.error, expected.error, 1e-8 * expected.error);
  EXPECT_EQ(found.truncation.terms, expected.truncation.terms);
  EXPECT_NEAR(found.truncation.dropped_norm.value_or(-1), expected.truncation.dropped_norm.value_or(1),
              1e-7 * expected.truncation.dropped_norm.value_or(0));
}

/// Gates of every kind and channels, of which no two in a row are on the same pair of qubits.
Circuit unfusable_circuit(RandomCircuits& random, std::uint32_t num_qubits, std::size_t count) {
  Circuit circuit = empty_circuit(num_qubits);
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit)
    append(circuit, {{GateKind::U, {qubit}, {}, {{1 + 0.1 * qubit}, {0.4}, {0.9}}}});
  std::vector<Qubit> last;
  while (circuit.operations.size() < count) {
    const Gate gate = random.gate(num_qubits);
    const Channel channel = random_channel(random, num_qubits);
    const bool is_noise = random.below(8) == 0;
    std::vector<Qubit> qubits = is_noise ? channel.qubits : qubits_of(gate);
    std::ranges::sort(qubits);
    if (qubits == last) continue;
    if (qubits.size() > 1) last = qubits;
    circuit.operations.push_back(is_noise ? Operation(channel) : Operation(gate));
  }
  return circuit;
}

TEST_P(PauliSpaces, AreExactForEveryKindOfGateChannelAndCollapse) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t num_qubits = 2 + seed % 4;
    Circuit circuit = empty_circuit(num_qubits);
    for (std::uint32_t round = 0; round < 4; ++round) {
      append(circuit,
             round == seed % 4 ? random.clifford_gates(num_qubits, 20) : random.gates(num_qubits, 6));
      if (round < 2) circuit.operations.emplace_back(random_channel(random, num_qubits));
      if (round == 1) circuit.operations.emplace_back(Reset{random.below(num_qubits)});
      if (round == 2) circuit.operations.emplace_back(Measure{random.below(num_qubits), 0});
    }
    const std::vector<Observable> observables = random_observables(random, num_qubits);
    const std::vector<double> expected = reference_expectations(circuit, observables);
    const std::vector<Expectation> found =
        pauli::Propagator(observed(circuit, observables), context).finish();
    for (std::size_t index = 0; index < expected.size(); ++index) {
      EXPECT_NEAR(found.at(index).value, expected[index], 1e-11);
      EXPECT_EQ(found.at(index).error, 0);
    }
  }
}

TEST_P(PauliSpaces, LeaveOutOnlyTheGatesThatDoNothingToTheStart) {
  const GateMix mostly_idle{.kinds = {GateKind::X, GateKind::Z, GateKind::RZ, GateKind::RZZ, GateKind::Swap,
                                      GateKind::ISwap, GateKind::Phase, GateKind::RXX}};
  std::size_t idle = 0;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    RandomCircuits random(seed);
    Circuit circuit = empty_circuit(4);
    append(circuit, random.gates(4, 8, mostly_idle));
    append(circuit, random.gates(4, 4));
    const std::vector<Observable> observables = random_observables(random, 4);
    EXPECT_NEAR(propagate(circuit, observables.back(), context).value,
                reference_expectations(circuit, observables).back(), 1e-11)
        << seed;
    TransferCache transfers;
    idle += std::ranges::count(pauli::backward_steps(dynamic_region(circuit), transfers), true,
                               &pauli::Step::is_idle);
  }
  EXPECT_GT(idle, 100U);
}

TEST_P(PauliSpaces, HoldStringsOfSeveralWords) {
  const std::vector<Qubit> places{3, 31, 32, 63, 64, 149};
  RandomCircuits random(5);
  std::vector<Gate> gates = volume(random, 6, 2);
  for (const std::vector<Gate>& more :
       {random.clifford_gates(6, 40), random.gates(6, 12), volume(random, 6, 2)})
    gates.insert(gates.end(), more.begin(), more.end());
  Circuit narrow = empty_circuit(6);
  append(narrow, gates);
  Circuit wide = empty_circuit(150);
  append(wide, moved(gates, places));
  const std::vector<Observable> observable{{{1, {{1, Axis::X}, {5, Axis::Z}}}}};
  const Propagated found = propagate(wide, {{1, {{31, Axis::X}, {149, Axis::Z}}}}, context);
  EXPECT_NEAR(found.value, reference_expectations(narrow, observable).front(), 1e-11);
  EXPECT_GT(found.truncation.terms, 2000U);
}

TEST_P(PauliSpaces, DropWhatAPlainPropagationDoes) {
  std::size_t truncated = 0;
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    // Ties are broken by a hash. Gates of every kind make many, so only the cutoff is put to them.
    const bool any_gates = seed % 2 == 0;
    const Circuit circuit =
        any_gates ? unfusable_circuit(random, 5, 40) : tilted_ring(random, 6, 5, 0.9, seed % 4 == 1);
    context.caps = {.cutoff = any_gates || seed % 3 != 0 ? 1.3e-3 * (1 + seed % 5) : 0,
                    .max_terms = any_gates || seed % 3 == 1 ? 0 : 1 + 13 * seed};
    const PlainOutcome plain = propagate_plainly(dynamic_region(circuit), two_terms, context.caps);
    expect_near(propagate(circuit, two_terms, context),
                {plain.value,
                 plain.dropped,
                 {.terms = plain.most_terms, .dropped_norm = std::sqrt(plain.dropped_squares)}});
    truncated += plain.dropped > 0 ? 1 : 0;
  }
  EXPECT_GE(truncated, 20U);
}

TEST_P(PauliSpaces, StayWithinTheirBound) {
  struct Setting {
    Caps caps;
    double tolerance = 0;
  };
  for (const bool noisy : {false, true}) {
    RandomCircuits random(7);
    const Circuit circuit = tilted_ring(random, 7, 5, 0.6, noisy);
    const double exact = propagate_plainly(dynamic_region(circuit), two_terms, {}).value;
    EXPECT_NEAR(propagate(circuit, two_terms, context).value, exact, 1e-11);
    for (const Setting& setting :
         {Setting{{.cutoff = 1e-6}}, Setting{{.cutoff = 1e-4}}, Setting{{.max_terms = 5000}},
          Setting{{}, 1e-2}, Setting{{.cutoff = 1e-7, .max_terms = 6000}, 1e-3}}) {
      StateContext limited = context;
      limited.caps = setting.caps;
      limited.tolerance = setting.tolerance;
      const Propagated found = propagate(circuit, two_terms, limited);
      EXPECT_GT(std::abs(found.value - exact), 1e-11);
      EXPECT_LE(std::abs(found.value - exact), found.error);
      EXPECT_LE(found.truncation.dropped_norm, found.error);
      EXPECT_LE(found.error, setting.caps.any() ? 1 : 1.6 * setting.tolerance);
      if (setting.caps.max_terms > 0) {
        EXPECT_LE(found.truncation.terms, setting.caps.max_terms);
      }
    }
  }
}

TEST_P(PauliSpaces, AreExactIfTheCapsDropNothingButRounding) {
  std::vector<Gate> gates{{GateKind::H, {1}}, {GateKind::X, {2}, {{1}}}};
  for (Qubit qubit = 0; qubit < 3; ++qubit) gates.push_back({GateKind::RXX, {qubit, qubit + 1}, {}, {{0.7}}});
  Circuit circuit = empty_circuit(4);
  append(circuit, gates);
  append(circuit, inverse(gates));
  context.caps = {.cutoff = 1e-3, .max_terms = 100};
  const Propagated found = propagate(circuit, two_terms, context);
  EXPECT_NEAR(found.value, 1, 1e-14);
  EXPECT_EQ(found.error, 0);
  EXPECT_EQ(found.truncation.dropped_norm, 0.0);
}

TEST_P(PauliSpaces, GiveTheSameBitsOnAnyNumberOfThreadsAndAgreeWithTheHost) {
  RandomCircuits random(11);
  Circuit circuit = tilted_ring(random, 10, 3, 1.0, true);
  append(circuit, {{GateKind::X, {0}, {{4}, {7}}}});
  append(circuit, random.clifford_gates(10, 20));
  append(circuit, volume(random, 10, 1));
  const Circuit last = tilted_ring(random, 10, 4, 1.0);
  circuit.operations.insert(circuit.operations.end(), last.operations.begin(), last.operations.end());
  for (const auto& [caps, tolerance] :
       {std::pair(Caps{.cutoff = 1e-3}, 0.0), {Caps{.max_terms = 30000}, 0.0}, {Caps{.cutoff = 1e-3}, 0.5}}) {
    context.caps = caps;
    context.tolerance = tolerance;
    context.threads = 1;
    const Propagated alone = propagate(circuit, two_terms, context);
    EXPECT_GE(alone.truncation.terms, 30000U);
    context.threads = 3;
    EXPECT_EQ(propagate(circuit, two_terms, context), alone);
    if (context.space != on_host().space) expect_near(propagate(circuit, two_terms, on_host()), alone);
  }
}

TEST_P(PauliSpaces, GoOnFromATrialOnTheHost) {
  RandomCircuits random(2);
  const Circuit circuit = tilted_ring(random, 9, 7, 0.8, true);
  context.caps.cutoff = 1e-4;
  pauli::Propagator trial(observed(circuit, {two_terms}), on_host());
  trial.advance({.operations = 1e6, .bytes = 1e9});
  ASSERT_GT(trial.outlook().peak_size, 1000U);
  ASSERT_GT(trial.outlook().steps_left, 10);
  int ticks = 0;
  context.tick = [&](double) { ++ticks; };
  trial.move_to(context);
  const Propagated moved_there = finish(trial);
  EXPECT_GT(ticks, 0);
  expect_near(moved_there, propagate(circuit, two_terms, on_host()));
}

TEST_P(PauliSpaces, UseTheMemoryThatTheyMayAndNoMore) {
  RandomCircuits random(4);
  Circuit circuit = empty_circuit(8);
  append(circuit, volume(random, 8, 4));
  context.caps.cutoff = 2e-3;
  const Propagated free = propagate(circuit, two_terms, context);
  const auto needed = static_cast<double>(free.truncation.terms.value_or(0) * kernels::bytes_for_term(8));
  context.memory_limit = static_cast<std::uint64_t>(1.5 * needed);
  const Propagated tight = propagate(circuit, two_terms, context);
  EXPECT_EQ(tight.value, free.value);
  EXPECT_EQ(tight.truncation.terms, free.truncation.terms);
  context.memory_limit = static_cast<std::uint64_t>(0.9 * needed);
  EXPECT_THAT([&] { propagate(circuit, two_terms, context); },
              fails_with<LimitError>("the sum of Pauli strings needs", "memory limit"));
}

INSTANTIATE_TEST_SUITE_P(Modules, PauliSpaces, ::testing::ValuesIn(module_names()), [](const auto& test) {
  std::string name = test.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

}  // namespace
}  // namespace psifos::test
