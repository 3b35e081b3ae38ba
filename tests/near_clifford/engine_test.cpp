// The near-Clifford engine through the planner.

#include <fmt/core.h>

#include <cmath>

#include "circuit/noise.hpp"
#include "machine/hardware.hpp"
#include "near_clifford/noisy_circuits.hpp"
#include "noise/mixed_reference.hpp"
#include "plan/jobs.hpp"
#include "support/gpu.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

Circuit program(const std::string& body) {
  return parse_qasm("OPENQASM 3.0; include \"stdgates.inc\";" + body, "test.qasm");
}

RunRequest with_noise(const Channel& channel, const char* gate) {
  return {.noise = std::make_shared<noise::Model>(noise::Model{{{"the test", {gate}, {}, channel}}, {}})};
}

/// Each link of the chain has an `id` on its target, for noise to follow.
std::string ghz(int qubits) {
  return fmt::format("qubit[{}] q; h q[0]; for int i in [1:{}] {{ cx q[i - 1], q[i]; id q[i]; }}", qubits,
                     qubits - 1);
}

/// Clifford gates that entangle every qubit with every other, too much for a matrix product state.
std::vector<Gate> scrambling_gates(std::uint32_t qubits) {
  RandomCircuits random(qubits);
  std::vector<Gate> gates;
  for (std::uint32_t count = 0; count < 8 * qubits; ++count) {
    const std::vector<Qubit> pair = random.qubits(2, qubits);
    gates.insert(gates.end(),
                 {{GateKind::H, {pair[0]}}, {GateKind::S, {pair[1]}}, {GateKind::X, {pair[0]}, {{pair[1]}}}});
  }
  return gates;
}

/// The scrambler, rotations by 0.9, 1.0, ... about Y on its first qubits, and its inverse.
Circuit echo(std::uint32_t qubits, std::uint32_t rotations) {
  Circuit circuit = empty_circuit(qubits);
  std::vector<Gate> gates = scrambling_gates(qubits);
  append(circuit, gates);
  for (Qubit qubit = 0; qubit < rotations; ++qubit)
    append(circuit, {{GateKind::RY, {qubit}, {}, {{0.9 + 0.1 * qubit}}}});
  std::ranges::reverse(gates);
  for (Gate& gate : gates) gate.power = -1;
  append(circuit, gates);
  return circuit;
}

double chance_of_no_turn(std::uint32_t rotations) {
  double chance = 1;
  for (std::uint32_t index = 0; index < rotations; ++index)
    chance *= std::pow(std::cos(0.45 + 0.05 * index), 2);
  return chance;
}

::testing::AssertionResult occurs_with(std::uint64_t count, std::uint64_t shots, double chance) {
  return counts_agree({{"1", count}, {"0", shots - count}}, {{"1", chance}, {"0", 1 - chance}});
}

class NearClifford : public Planner {};

TEST_F(NearClifford, RandomDynamicCircuitsAgreeWithDense) {
  options.shots = 2000;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Circuit circuit = RandomCircuits(seed).dynamic_circuit(2 + seed % 5, 24, seed % 6, seed % 4 == 0);
    options.engine = "dense";
    options.probabilities = true;
    const Probabilities expected = probabilities_in(run(circuit, options));
    options.engine = "near-clifford";
    const Result exact = run(circuit, options);
    EXPECT_TRUE(probabilities_agree(probabilities_in(exact), expected, 1e-10));
    options.probabilities = false;
    EXPECT_TRUE(counts_agree(counts_in(run(circuit, options)), expected));
  }
}

TEST_F(NearClifford, RandomNoisyCircuitsAgreeWithDensity) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t qubits = 2 + seed % 3;
    Circuit circuit = random_noisy_circuit(random, qubits, 14);
    // No sampler takes this one.
    if (seed % 5 == 0)
      circuit.operations.insert(circuit.operations.begin() + 6, noise::amplitude_damping(0.3));
    const auto model = std::make_shared<noise::Model>(noise::Model{{}, {{"the test", {0}, {0.05, 0.2}}}});
    const RunRequest observed{.observables = {{{1, {{0, Axis::Z}}}, {0.5, {{0, Axis::X}, {1, Axis::Y}}}}},
                              .noise = model};
    options.engine = "density";
    options.probabilities = true;
    options.shots.reset();
    const Result expected = run(circuit, options, {}, observed);

    options.engine = "near-clifford";
    options.probabilities = false;
    options.shots = 4000;
    EXPECT_TRUE(
        counts_agree(counts_in(run(circuit, options, {}, {.noise = model})), probabilities_in(expected)));
    options.shots = 200;
    const Expectation found = run(circuit, options, {}, observed).only_row().expectations.at(0);
    EXPECT_NEAR(found.value, expected.only_row().expectations.at(0).value, 5 * found.error + 1e-10);
  }
}

TEST_F(NearClifford, NoisyProbabilitiesAreEstimatesWithTheirError) {
  options.engine = "near-clifford";
  options.probabilities = true;
  const Result result = run(program("qubit q; bit c; ry(1) q; id q; c = measure q;"), options, {},
                            with_noise(noise::depolarizing(0.2, 1), "id"));
  const double error = result.only_row().sampling_error.value_or(0);
  EXPECT_NEAR(error, 0.014, 0.002);
  EXPECT_NEAR(probabilities_in(result).at("1"), 0.5 - 0.4 * std::cos(1), 5 * error);
}

TEST_F(NearClifford, ErrorsThatAreResetsNeedNoEngineNamed) {
  const double kept = std::sqrt(0.98);
  const double lost = std::sqrt(0.02);
  const Channel reset =
      noise::from_kraus({{2, {kept, 0, 0, kept}}, {2, {lost, 0, 0, 0}}, {2, {0, lost, 0, 0}}});
  const double expected = 0.5 * std::pow(0.98, 49);
  EXPECT_NEAR(expected, 0.186, 5e-4);
  for (const Channel& channel : {reset, noise::thermal_relaxation(1, 0.7, -std::log(0.98), 0)}) {
    RunRequest request = with_noise(channel, "id");
    options.engine = "auto";
    options.shots = 20'000;
    const Result sampled = run(program(ghz(50) + "bit c = measure q[49];"), options, {}, request);
    EXPECT_THAT(engines_in(sampled), ElementsAre("near-clifford"));
    EXPECT_TRUE(occurs_with(counts_in(sampled).at("1"), 20'000, expected));

    request.observables = {{{0.5, {}}, {-0.5, {{49, Axis::Z}}}}};
    options.shots.reset();
    const Expectation planned = run(program(ghz(50)), options, {}, request).only_row().expectations.at(0);
    EXPECT_NEAR(planned.value, expected, 5 * planned.error + 1e-12);
    options.engine = "near-clifford";
    const Expectation own = run(program(ghz(50)), options, {}, request).only_row().expectations.at(0);
    EXPECT_EQ(own.error_kind, ErrorKind::StandardError);
    EXPECT_LT(own.error, 0.02);
    EXPECT_NEAR(own.value, expected, 5 * own.error);
  }
}

TEST_F(NearClifford, DampingOfAChainWithOneRotationRunsOnFortyQubits) {
  const Circuit circuit = program(
      "qubit[40] q; ry(2) q[0]; for int i in [1:39] { cx q[i - 1], q[i]; id q[i]; } bit[40] c = measure q;");
  const double expected = std::pow(std::sin(1), 2) * std::pow(0.98, 39);
  EXPECT_NEAR(expected, 0.322, 5e-4);
  options.shots = 2000;
  options.engine = "near-clifford";
  const Result result = run(circuit, options, {}, with_noise(noise::amplitude_damping(0.02), "id"));
  EXPECT_TRUE(occurs_with(counts_in(result).at(std::string(40, '1')), 2000, expected));
}

TEST_F(NearClifford, ManyResetErrorsLeaveATrajectoryAStabilizerState) {
  Circuit circuit = empty_circuit(60);
  for (const Gate& gate : scrambling_gates(60)) {
    Channel channel = noise::thermal_relaxation(1, 0.8, 0.05, 0);
    channel.qubits = gate.targets;
    circuit.operations.insert(circuit.operations.end(), {gate, channel});
  }
  options.engine = "near-clifford";
  options.shots = 8;
  options.memory_limit = 1 << 22;
  const Result result = run(circuit, options, {}, {.observables = {{{1, {{0, Axis::Z}}}}}});
  const double sum = 8 * result.only_row().expectations.at(0).value;
  EXPECT_NEAR(sum, std::round(sum), 1e-9);
}

TEST_F(NearClifford, ItWinsWhereFewRotationsMeetMuchEntanglement) {
  const Circuit circuit = echo(70, 5);
  options.shots = 5000;
  const Result sampled = run(circuit, options);
  EXPECT_THAT(engines_in(sampled), ElementsAre("near-clifford"));
  EXPECT_TRUE(occurs_with(counts_in(sampled).at(std::string(70, '0')), 5000, chance_of_no_turn(5)));

  options.probabilities = true;
  const Result exact = run(circuit, options);
  EXPECT_THAT(engines_in(exact), ElementsAre("near-clifford"));
  EXPECT_EQ(exact.only_row().sampling_error, std::nullopt);
  EXPECT_NEAR(probabilities_in(exact).at(std::string(70, '0')), chance_of_no_turn(5), 1e-12);
}

TEST_F(NearClifford, ConditionalGatesOfAnyKindNeedNoEngineNamed) {
  const Block there_and_back = echo(70, 0).operations;
  const auto middle = there_and_back.begin() + std::ssize(there_and_back) / 2;
  Circuit circuit = program(
      "qubit[71] q; bit c; bit[70] d; h q[70]; c = measure q[70]; if (c) ry(1) q[0]; else s q[1]; d = "
      "measure q[0:69];");
  Block& operations = circuit.operations;
  const auto is_choice = [](const Operation& operation) { return std::holds_alternative<If>(operation); };
  operations.insert(std::ranges::find_if(operations, is_choice) + 1, middle, there_and_back.end());
  operations.insert(operations.begin(), there_and_back.begin(), middle);
  const std::string zeros(70, '0');
  options.shots = 4000;
  const Result sampled = run(circuit, options);
  EXPECT_THAT(engines_in(sampled), ElementsAre("near-clifford"));
  EXPECT_TRUE(occurs_with(counts_in(sampled).at(zeros + "1"), 4000, std::pow(std::cos(0.5), 2) / 2));
  EXPECT_TRUE(occurs_with(counts_in(sampled).at(zeros + "0"), 4000, 0.25));
}

TEST_F(NearClifford, MeasurementsKeepTheDimensionOfANoisyCircuitLow) {
  // Each of 100 T gates is teleported, with a conditional S, into a chain that reset errors break.
  const Circuit circuit = program(ghz(50) +
                                  "qubit m; bit c; for int i in [1:100] { reset m; h m; t m; cx q[i % 50], "
                                  "m; c = measure m; if (c) s q[i % 50]; }");
  RunRequest request = with_noise(noise::thermal_relaxation(1, 1, 0.004, 0), "id");
  PauliString every_x;
  for (Qubit qubit = 0; qubit < 50; ++qubit) every_x.push_back({qubit, Axis::X});
  request.observables = {{{1, every_x}}};
  options.engine = "near-clifford";
  options.shots = 200;
  const Result result = run(circuit, options, {}, request);
  EXPECT_THAT(result.plan.regions.at(0).reason, HasSubstr("active dimension 2"));
  const Expectation found = result.only_row().expectations.at(0);
  EXPECT_NEAR(found.value, -std::exp(-0.004 * 49), 5 * found.error);
  EXPECT_LT(found.error, 0.04);
}

TEST_F(NearClifford, ItWinsOnManyNoisyShotsOfACliffordCircuit) {
  Circuit circuit = echo(40, 0);
  circuit.labels.emplace_back("noisy");
  for_each_gate(circuit.operations, [](Gate& gate) { gate.label = gate.controls.empty() ? 0 : 1; });
  const RunRequest request = with_noise(noise::depolarizing(1e-4, 2), "noisy");
  options.shots = 10'000'000;
  EXPECT_THAT(engines_in(explain(circuit, options, {}, request)), ElementsAre("near-clifford"));
  options.shots = 100;
  EXPECT_THAT(engines_in(explain(circuit, options, {}, request)), ElementsAre("stabilizer"));
}

TEST_F(NearClifford, NothingIsCompiledForASmallJobOrOneThatIsFarFromClifford) {
  const auto passed_over = [](const char* reason) {
    return Contains(AllOf(Field(&plan::CandidateReport::engine, "near-clifford"),
                          Field(&plan::CandidateReport::reason, HasSubstr(reason))));
  };
  EXPECT_THAT(explain(program(ghz(5) + "t q; h q;"), options).plan.candidates, passed_over("not tried"));
  EXPECT_THAT(explain(volume_circuit(22, 10), options).plan.candidates, passed_over("not compiled"));

  // Neither a symmetry that keeps one coordinate dormant nor an early measurement hides that.
  const std::string ring =
      "for int layer in [1:12] { for int i in [0:13] { cx q[i], q[(i + 1) % 14]; rz(0.3) q[(i + 1) % 14]; "
      "cx q[i], q[(i + 1) % 14]; } rx(0.7) q; }";
  const Circuit noisy = program("qubit[14] q; h q;" + ring);
  EXPECT_THAT(explain(noisy, options, {}, with_noise(noise::depolarizing(0.01, 2), "cx")).plan.candidates,
              passed_over("not compiled"));
  const Circuit dynamic = program(
      "qubit[20] q; h q; bit c = measure q[0]; if (c) x q[1]; for int layer in [1:6] { ry(1) q; "
      "for int i in [0:19] { cz q[i], q[(i + layer) % 20]; } } bit[20] d = measure q;");
  EXPECT_THAT(explain(dynamic, options).plan.candidates, passed_over("not compiled"));
}

TEST_F(NearClifford, AHopelessCircuitIsRefusedWithItsDimension) {
  options.engine = "near-clifford";
  EXPECT_THAT([&] { run(volume_circuit(70, 12), options); },
              fails_with<LimitError>("active dimension over 48",
                                     "What may help: --engine auto, which tries the other engines."));
  options.state_path = (folder.path() / "state.npy").string();
  EXPECT_THAT([&] { run(echo(4, 1), options); }, fails_with<LimitError>("no state vector"));
}

TEST_F(NearClifford, ALoopThatOutcomesEndRunsOnStates) {
  Circuit circuit = program(
      "qubit[60] q; bit c = 1; bit d; while (c) { ry(1) q[0]; cx q[0], q[1]; c = measure q[0]; reset q[0]; } "
      "d = measure q[1];");
  // The scrambler and its inverse leave the state as it was.
  const Block scrambling = echo(60, 0).operations;
  circuit.operations.insert(circuit.operations.begin(), scrambling.begin(), scrambling.end());
  options.engine = "near-clifford";
  options.shots = 4000;
  const Result result = run(circuit, options);
  EXPECT_THAT(result.plan.regions.at(0).reason, HasSubstr("a loop whose turns depend on outcomes"));
  const double again = std::pow(std::sin(0.5), 2);
  EXPECT_TRUE(counts_agree(counts_in(result), {{"00", 1 / (1 + again)}, {"10", again / (1 + again)}}));
}

TEST_F(NearClifford, ADemandedGpuTakesTheSamplersAndLeavesTheStatesToTheHost) {
  machine::Gpu gpu{machine::Card{0, "Stand-in", 90, 132, std::uint64_t{80} << 30, std::uint64_t{79} << 30},
                   {}};
  const machine::Hardware hardware{machine::host(), [&] { return gpu; },
                                   []() -> kernels::Module& { return machine::host_module(); }};
  const Circuit circuit =
      program(ghz(40) + "ry(1) q[3]; bit c = measure q[3]; if (c) h q[4]; bit d = measure q[4];");
  options.engine = "near-clifford";
  const Counts on_cpu = counts_in(run(circuit, options));
  options.backend = Backend::Cuda;
  const Result sampled = run(circuit, options, {}, {.embedded = {.hardware = &hardware}});
  EXPECT_EQ(sampled.plan.regions.at(0).space, "Cuda");
  EXPECT_EQ(counts_in(sampled), on_cpu);

  options.probabilities = true;
  const Result exact = run(circuit, options, {}, {.embedded = {.hardware = &hardware}});
  EXPECT_EQ(exact.plan.regions.at(0).backend, "cpu");
  EXPECT_EQ(exact.plan.regions.at(0).space, "Host");
  EXPECT_THAT(exact.plan.regions.at(0).reason, HasSubstr("only compiled samplers on a GPU"));
  EXPECT_TRUE(counts_agree(on_cpu, probabilities_in(exact)));
}

TEST_F(NearClifford, ARealGpuDrawsTheSameDistribution) {
  PSIFOS_NEED_GPU();
  options.backend = Backend::Cuda;
  options.engine = "near-clifford";
  options.shots = 20'000;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomCircuits random(seed);
    Circuit circuit = random_noisy_circuit(random, 3, 14);
    circuit.operations.insert(circuit.operations.end(), {noise::depolarizing(0.1, 1), Measure{0, 0}});
    const Result result = run(circuit, options);
    EXPECT_EQ(result.plan.regions.at(0).backend, "cuda");
    EXPECT_TRUE(counts_agree(counts_in(result),
                             MixedReference(circuit, std::vector<ReadoutError>(3)).probabilities()))
        << seed;
  }
}

}  // namespace
}  // namespace psifos::test
