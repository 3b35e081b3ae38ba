#include <cmath>
#include <numbers>

#include "observables/expected.hpp"
#include "plan/jobs.hpp"
#include "support/gpu.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

using Expectations = Planner;

Circuit circuit_of(std::uint32_t num_qubits, const std::vector<Gate>& gates) {
  Circuit circuit = empty_circuit(num_qubits);
  append(circuit, gates);
  return circuit;
}

/// Every qubit is acted on last, so that no measurement is final.
Circuit dynamic_circuit(RandomCircuits& random, std::uint32_t num_qubits, bool clifford) {
  Circuit circuit = random.dynamic_circuit(num_qubits, 30, 5, clifford);
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit)
    circuit.operations.emplace_back(Gate{GateKind::S, {qubit}});
  return circuit;
}

/// Two busy halves that a few gates join.
Circuit bridged_circuit(RandomCircuits& random, std::uint32_t half) {
  Circuit circuit = empty_circuit(2 * half);
  for (int layer = 0; layer < 3; ++layer) {
    if (layer > 0)
      append(circuit, {{.kind = GateKind::RY, .targets = {1}, .controls = {{2}}, .angles = {{0.9}}}});
    for (const Qubit first : {0U, 1U}) append(circuit, volume(random, half, 2, first, 2));
  }
  return circuit;
}

/// Takes a backend, and compares each engine with the dense one there and with the reference.
class EveryEngine : public Planner, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") PSIFOS_NEED_GPU();
    options.backend = GetParam() == "cuda" ? Backend::Cuda : Backend::Cpu;
  }

  void check(const Circuit& circuit, RandomCircuits& random, const std::vector<std::string>& engines) {
    const std::vector<Observable> observables = random_observables(random, circuit.num_qubits);
    options.engine = "dense";
    const Result dense = run_observing(circuit, options, observables);
    ASSERT_TRUE(has_exactly(dense, reference_expectations(circuit, observables)));
    EXPECT_EQ(dense.plan.regions.at(0).backend, GetParam());
    for (const std::string& engine : engines) {
      options.engine = engine;
      EXPECT_TRUE(has_exactly(run_observing(circuit, options, observables), values_in(dense))) << engine;
    }
  }
};

TEST_P(EveryEngine, AgreesOnEveryKindOfGate) {
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t num_qubits = 1 + seed % 7;
    check(circuit_of(num_qubits, random.gates(num_qubits, 5 + seed)), random,
          {"auto", "sparse", "mps", "pauli"});
  }
}

TEST_P(EveryEngine, AgreesOnCliffordCircuits) {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t num_qubits = 2 + seed % 4;
    check(circuit_of(num_qubits, random.clifford_gates(num_qubits, 40)), random,
          {"stabilizer", "sparse", "pauli"});
  }
}

TEST_P(EveryEngine, AgreesAcrossACut) {
  for (std::uint32_t half = 4; half <= 7; ++half) {
    RandomCircuits random(half);
    check(bridged_circuit(random, half), random, {"cut", "mps", "sparse"});
  }
}

TEST_P(EveryEngine, AveragesOverBranches) {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    check(dynamic_circuit(random, 4, false), random, {"auto", "sparse", "mps"});
    check(dynamic_circuit(random, 4, true), random, {"stabilizer"});
  }
}

TEST_P(EveryEngine, MultipliesIndependentGroupsAndIdleQubits) {
  RandomCircuits random(1);
  Circuit circuit = empty_circuit(12);
  for (const Qubit first : {0U, 1U, 3U}) append(circuit, volume(random, 3, 3, first, 4));
  check(circuit, random, {"mps", "pauli", "auto"});
  EXPECT_EQ(run_observing(circuit, options, random_observables(random, 12)).plan.strategy, "factorized");
}

TEST_P(EveryEngine, GivesExpectationsBesideEveryOtherOutput) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Circuit circuit = seed % 2 == 0 ? dynamic_circuit(random, 4, false) : circuit_of(4, random.gates(4, 8));
    const std::vector<Observable> observables = random_observables(random, 4);
    const std::vector<double> expected = reference_expectations(circuit, observables);
    circuit.operations.emplace_back(Measure{seed % 4, 0});
    options.shots = 2000;
    options.probabilities = true;
    options.state_path = seed % 4 == 1 ? (folder.path() / "state.npy").string() : "";
    const Result result = run_observing(circuit, options, observables);
    EXPECT_TRUE(has_exactly(result, expected));
    EXPECT_TRUE(probabilities_agree(probabilities_in(result), reference_probabilities(circuit), 1e-10));
    EXPECT_TRUE(counts_agree(counts_in(result), reference_probabilities(circuit)));
  }
}

TEST_P(EveryEngine, AgreesOnLightCones) {
  RandomCircuits random(3);
  Circuit circuit = empty_circuit(22);
  for (Qubit layer = 0; layer < 2; ++layer) {
    for (Qubit qubit = layer; qubit + 1 < 22; qubit += 2) append(circuit, volume(random, 2, 1, qubit));
  }
  std::vector<Observable> observables(2);
  for (Qubit qubit = 0; qubit + 1 < 22; ++qubit) {
    observables[0].push_back({random.angle(), {{qubit, Axis::X}, {qubit + 1, Axis::Y}}});
    observables[1].push_back({random.angle(), {{0, Axis::Z}, {qubit + 1, Axis::Z}}});
  }
  // On a GPU the whole state is cheaper than many small launches, unless it does not fit.
  if (options.backend == Backend::Cuda) options.memory_limit = 16 << 20;
  const Result automatic = run_observing(circuit, options, observables);
  EXPECT_LT(automatic.plan.host_bytes + automatic.plan.device_bytes, 0x1p20);
  options.memory_limit.reset();
  options.engine = "dense";
  EXPECT_TRUE(has_exactly(automatic, values_in(run_observing(circuit, options, observables))));
}

INSTANTIATE_TEST_SUITE_P(Spaces, EveryEngine, ::testing::Values("cpu", "cuda"),
                         [](const auto& test) { return test.param; });

TEST_F(Expectations, OnlyFinalMeasurementsAreIgnored) {
  options.observables = {"X0", "Z0", "Z1"};
  const auto after = [&](const std::string& rest) {
    return run(qasm("qreg q[2]; creg c[2]; h q[0];" + rest), options);
  };
  for (const char* engine : {"auto", "dense", "stabilizer", "pauli"}) {
    options.engine = engine;
    EXPECT_TRUE(has_exactly(after("measure q->c;"), {1, 0, 1})) << engine;
    EXPECT_TRUE(has_exactly(after("measure q[0]->c[0]; x q[1]; measure q[0]->c[1];"), {1, 0, -1})) << engine;
    EXPECT_TRUE(has_exactly(after("measure q[0]->c[0]; cz q[0],q[1];"), {0, 0, 1})) << engine;
    EXPECT_TRUE(has_exactly(after("cx q[0],q[1]; reset q[0];"), {0, 1, 0})) << engine;
  }
  options.engine = "auto";
  EXPECT_TRUE(has_exactly(after("measure q[0]->c[0]; if(c==1) x q[1];"), {0, 0, 0}));
  EXPECT_FALSE(after("measure q->c;").only_row().shots);
}

TEST_F(Expectations, NeedNoGateAndNoFactor) {
  options.observables = {"2", "Z0 - Z0", "X1", "3*Z0 Z1 + Y0"};
  for (const char* engine : {"auto", "dense", "stabilizer", "sparse", "mps", "pauli"}) {
    options.engine = engine;
    EXPECT_TRUE(has_exactly(run(qasm("qreg q[2];"), options), {2, 0, 0, 3})) << engine;
  }
}

TEST_F(Expectations, SpanSeveralWordsOfQubits) {
  RandomCircuits random(5);
  const std::vector<Qubit> places{3, 31, 32, 63, 64, 149};
  for (const bool clifford : {true, false}) {
    const std::vector<Gate> gates = clifford ? random.clifford_gates(6, 12) : random.gates(6, 30);
    std::vector<Observable> observables = random_observables(random, 6);
    const std::vector<double> expected = reference_expectations(circuit_of(6, gates), observables);
    for (Observable& observable : observables) {
      for (PauliTerm& term : observable) {
        for (PauliFactor& factor : term.string) factor.qubit = places[factor.qubit];
      }
    }
    Circuit circuit = circuit_of(150, moved(gates, places));
    for (Qubit qubit = 0; qubit < 150; ++qubit) append(circuit, {{GateKind::I, {qubit}}});
    for (const char* engine : {clifford ? "stabilizer" : "mps", "sparse", "pauli"}) {
      options.engine = engine;
      EXPECT_TRUE(has_exactly(run_observing(circuit, options, observables), expected)) << engine;
    }
  }
}

TEST_F(Expectations, TruncationStaysWithinItsBound) {
  RandomCircuits random(2);
  Circuit circuit = empty_circuit(10);
  for (int step = 0; step < 7; ++step) {
    for (Qubit qubit = 0; qubit < 10; ++qubit) {
      append(circuit, {{.kind = GateKind::RX, .targets = {qubit}, .angles = {{0.4}}},
                       {.kind = GateKind::RZZ, .targets = {qubit, (qubit + 1) % 10}, .angles = {{0.15}}}});
    }
  }
  const std::vector<Observable> observables{
      {{2, {{4, Axis::Z}}}, {-1, {{0, Axis::Y}, {1, Axis::Z}}}, {100, {}}}};
  const double expected = reference_expectations(circuit, observables).front();
  for (const char* engine : {"mps", "pauli"}) {
    for (const double tolerance : {0.3, 1e-2, 1e-4}) {
      options.engine = engine;
      options.tolerance = tolerance;
      const Expectation found = run_observing(circuit, options, observables).only_row().expectations.at(0);
      EXPECT_EQ(found.error_kind, ErrorKind::Bound) << engine << tolerance;
      EXPECT_LE(std::abs(found.value - expected), found.error) << engine << tolerance;
      EXPECT_LE(found.error, (options.engine == "mps" ? 6 : 3) * tolerance) << engine;
    }
  }
}

TEST_F(Expectations, PauliPropagationFollowsChannelsMeasurementsAndResets) {
  options.engine = "pauli";
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    RandomCircuits random(seed);
    Circuit circuit = empty_circuit(3);
    for (std::uint32_t round = 0; round < 5; ++round) {
      circuit.operations.emplace_back(random_channel(random, 3));
      if (round == 1) circuit.operations.emplace_back(Reset{random.below(3)});
      if (round == 2) circuit.operations.emplace_back(Measure{random.below(3), 0});
      append(circuit, random.gates(3, 4));
    }
    for (Qubit qubit = 0; qubit < 3; ++qubit) append(circuit, {{GateKind::H, {qubit}}});
    const std::vector<Observable> observables = random_observables(random, 3);
    EXPECT_TRUE(has_exactly(run_observing(circuit, options, observables),
                            reference_expectations(circuit, observables)))
        << seed;
  }
}

TEST_F(Expectations, PauliPropagationIsTheSameOnAnyNumberOfThreads) {
  const Circuit circuit = volume_circuit(9, 5);
  const std::vector<Observable> observables{{{1, {{0, Axis::Z}, {5, Axis::X}}}}};
  options.engine = "pauli";
  const Result shared = run_observing(circuit, options, observables);
  EXPECT_TRUE(has_exactly(shared, reference_expectations(circuit, observables)));
  options.threads = 1;
  EXPECT_EQ(values_in(run_observing(circuit, options, observables)), values_in(shared));
}

TEST_F(Expectations, PauliPropagationSaysWhatItCannotDo) {
  options.engine = "pauli";
  EXPECT_THAT([&] { run(qasm("qreg q[1]; h q;"), options); }, fails_with<LimitError>("it gives no shots"));
  options.observables = {"Z0"};
  EXPECT_THAT(
      [&] {
        run(qasm("qreg q[1]; creg c[1]; h q; measure q->c; h q; if(c==1) measure q->c; if(c==1) x q;"),
            options);
      },
      fails_with<LimitError>("feedback that cannot be written as controlled gates"));
  options.memory_limit = 4 << 20;
  EXPECT_THAT([&] { run(volume_circuit(30, 10), options); },
              fails_with<LimitError>("Pauli strings", "memory limit"));
}

TEST_F(Expectations, PauliPropagationIsChosenWhereEachStringMeetsFewOfManyRotations) {
  std::vector<Gate> gates;
  for (Qubit qubit = 0; qubit < 80; ++qubit) gates.push_back({GateKind::RY, {qubit}, {}, {{0.3}}});
  const std::vector<Gate> scrambling = RandomCircuits(4).clifford_gates(80, 4000);
  for (const std::vector<Gate>& half : {scrambling, inverse(scrambling)})
    gates.insert(gates.end(), half.begin(), half.end());
  options.observables = {"Z0", "X1"};
  options.memory_limit = 64 << 20;
  const Result result = run(circuit_of(80, gates), options);
  EXPECT_THAT(engines_in(result), ::testing::ElementsAre("pauli"));
  EXPECT_TRUE(has_exactly(result, {std::cos(0.3), std::sin(0.3)}));
}

TEST_F(Expectations, AFewRotationsAmongCliffordGatesNeedNoStateVector) {
  RandomCircuits random(4);
  std::vector<Gate> gates = random.clifford_gates(80, 4000);
  const std::vector<Gate> undoing = inverse(gates);
  gates.push_back({.kind = GateKind::RX, .targets = {7}, .angles = {{0.3}}});
  gates.insert(gates.end(), undoing.begin(), undoing.end());
  options.observables = {"Z0", "Z1", "Z2", "Z3", "Z4", "Z5", "Z6", "Z7", "Z8", "Z9", "Z10", "Z11"};
  options.memory_limit = 64 << 20;
  const Result result = run(circuit_of(80, gates), options);
  EXPECT_THAT(engines_in(result), ::testing::ElementsAre("near-clifford"));
  options.engine = "pauli";
  const Result propagated = run(circuit_of(80, gates), options);

  // Z is turned by the rotation if its Clifford image anticommutes with X, which a half turn shows.
  gates[4000].angles[0].value = std::numbers::pi;
  options.engine = "stabilizer";
  std::vector<double> expected = values_in(run(circuit_of(80, gates), options));
  EXPECT_THAT(expected, ::testing::Contains(-1));
  for (double& value : expected) value = value < 0 ? std::cos(0.3) : 1;
  EXPECT_TRUE(has_exactly(result, expected));
  EXPECT_TRUE(has_exactly(propagated, expected));
}

}  // namespace
}  // namespace psifos::test
