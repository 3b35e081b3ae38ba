// The ways of simulating noise, against a plain density matrix.

#include <cmath>

#include "circuit/channels.hpp"
#include "circuit/nesting.hpp"
#include "circuit/noise.hpp"
#include "circuit/observable_set.hpp"
#include "engines/dense/dense.hpp"
#include "execute/trajectories.hpp"
#include "machine/hardware.hpp"
#include "noise/mixed_reference.hpp"
#include "noise/random_noise.hpp"
#include "plan/jobs.hpp"
#include "plan/spaces.hpp"
#include "run/task.hpp"
#include "support/gpu.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

using ::testing::ElementsAre;

class Noise : public Planner {
 protected:
  Result simulate(const NoisyCircuit& noisy, std::span<const Observable> observables = {}) {
    Inputs inputs{.noise = noisy.model};
    if (!observables.empty()) inputs.observables = std::make_shared<ObservableSet>(observables);
    return perform_point({machine::hardware_for(options), noisy.circuit, options, inputs, callbacks});
  }

  Expectation expectation(const NoisyCircuit& noisy, const Observable& observable) {
    return simulate(noisy, {&observable, 1}).only_row().expectations.at(0);
  }

  /// Exact results agree to `rounding`, and sampled ones within five of their standard errors.
  void check_expectations(const NoisyCircuit& noisy, RandomCircuits& random, ErrorKind kind,
                          double rounding) {
    const std::vector<Observable> observables = random_observables(random, noisy.circuit.num_qubits);
    const Result result = simulate(noisy, observables);
    const MixedReference reference = noisy.reference();
    for (std::size_t index = 0; index < observables.size(); ++index) {
      const Expectation& found = result.only_row().expectations.at(index);
      EXPECT_EQ(found.error_kind, kind);
      EXPECT_LT(found.error, 0.5);
      EXPECT_NEAR(found.value, reference.expectation(observables[index]), 5 * found.error + rounding);
    }
  }

  static NoisyCircuit unmeasured(RandomCircuits& random, std::uint32_t width, bool clifford) {
    Circuit circuit = empty_circuit(width);
    append(circuit, clifford ? random.clifford_gates(width, 20) : random.gates(width, 20));
    if (random.below(2) == 0) circuit.operations.insert(circuit.operations.begin() + 10, Reset{0});
    return with_random_noise(circuit, random, clifford);
  }

  static NoisyCircuit depolarized(const std::string& body, double p) {
    NoisyCircuit noisy{qasm(body)};
    noisy.model->gates = {{.place = "", .names = {"cx"}, .depolarizing = p}};
    return noisy;
  }

  /// Entangles `width` qubits in a line, twice over, with `gate` in between.
  static std::string chain(int width, const std::string& gate) {
    std::string layer = gate + " q;";
    for (int qubit = 1; qubit < width; ++qubit)
      layer += "cx q[" + std::to_string(qubit - 1) + "],q[" + std::to_string(qubit) + "];";
    return "qreg q[" + std::to_string(width) + "];" + layer + layer + gate + " q;";
  }

  Callbacks callbacks;
};

class DenseNoise : public Noise, public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    if (std::get<1>(GetParam()) == "single") options.precision = Precision::Single;
    if (std::get<0>(GetParam()) != "cuda") return;
    PSIFOS_NEED_GPU();
    options.backend = Backend::Cuda;
  }

  double rounding() const { return options.precision == Precision::Single ? 5e-5 : 1e-11; }
  /// Each shot with an error is several launches on a GPU.
  std::uint64_t shots() const { return options.backend == Backend::Cuda ? 300 : 1500; }
};

TEST_P(DenseNoise, DensityMatricesAgreeWithTheReference) {
  options.engine = "density";
  options.probabilities = true;
  options.shots = 4000;
  for (std::uint32_t seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    const NoisyCircuit noisy = random_dynamic(seed, seed % 5 == 0);
    const Probabilities expected = noisy.reference().probabilities();
    const Result result = simulate(noisy);
    EXPECT_TRUE(result.only_row().exact());
    EXPECT_TRUE(probabilities_agree(probabilities_in(result), expected, rounding()));
    EXPECT_TRUE(counts_agree(counts_in(result), expected));
  }
}

TEST_P(DenseNoise, DensityMatricesGiveExactExpectations) {
  options.engine = "density";
  RandomCircuits random(1);
  for (std::uint32_t round = 0; round < 15; ++round)
    check_expectations(unmeasured(random, 2 + round % 5, round % 4 == 0), random, ErrorKind::None,
                       rounding());
}

TEST_P(DenseNoise, TrajectoriesAgreeWithTheReference) {
  options.engine = "trajectory";
  options.shots = shots();
  for (std::uint32_t seed = 100; seed < 112; ++seed) {
    SCOPED_TRACE(seed);
    const NoisyCircuit noisy = random_dynamic(seed, false);
    EXPECT_TRUE(counts_agree(counts_in(simulate(noisy)), noisy.reference().probabilities()));
  }
  RandomCircuits random(2);
  for (std::uint32_t round = 0; round < 6; ++round)
    check_expectations(unmeasured(random, 3, false), random, ErrorKind::StandardError, rounding());
}

TEST_P(DenseNoise, WeightsAreNotSquared) {
  NoisyCircuit noisy{qasm("qreg q[1]; creg c[1]; x q[0]; measure q[0]->c[0];")};
  noisy.model->gates = {{"", {"x"}, {}, noise::amplitude_damping(0.2)}};
  options.shots = 2 * shots();
  for (const char* engine : {"density", "trajectory"}) {
    options.engine = engine;
    EXPECT_TRUE(counts_agree(counts_in(simulate(noisy)), {{"0", 0.2}, {"1", 0.8}})) << engine;
  }
}

TEST_P(DenseNoise, LongCircuitsKeepTheirNormInRange) {
  std::string body = "qreg q[2]; creg c[2];";
  for (int turn = 0; turn < 1500; ++turn) body += "cx q[0],q[1]; id q[0];";
  NoisyCircuit noisy = depolarized(body + "measure q->c;", 0.5);
  options.engine = "density";
  options.probabilities = true;
  EXPECT_TRUE(probabilities_agree(probabilities_in(simulate(noisy)),
                                  {{"00", 0.25}, {"01", 0.25}, {"10", 0.25}, {"11", 0.25}}, rounding()));
  noisy.model->gates = {{"", {"id"}, {}, noise::amplitude_damping(0.5)}};
  options.engine = "trajectory";
  options.shots = 4;
  EXPECT_EQ(counts_in(simulate(noisy))["00"], 4U);
}

INSTANTIATE_TEST_SUITE_P(Spaces, DenseNoise,
                         ::testing::Combine(::testing::Values("cpu", "cuda"),
                                            ::testing::Values("double", "single")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param);
                         });

class GrowingNoise : public Noise,
                     public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    options.engine = std::get<0>(GetParam());
    if (std::get<1>(GetParam()) != "cuda") return;
    PSIFOS_NEED_GPU();
    options.backend = Backend::Cuda;
  }
};

TEST_P(GrowingNoise, TrajectoriesAgreeWithTheReference) {
  options.shots = options.backend == Backend::Cuda ? 100 : 1000;
  for (std::uint32_t seed = 400; seed < 416; ++seed) {
    SCOPED_TRACE(seed);
    const NoisyCircuit noisy = random_dynamic(seed, false);
    EXPECT_TRUE(counts_agree(counts_in(simulate(noisy)), noisy.reference().probabilities()));
  }
  RandomCircuits random(6);
  for (std::uint32_t round = 0; round < 6; ++round)
    check_expectations(unmeasured(random, 3 + round % 2, false), random, ErrorKind::StandardError, 1e-11);
}

TEST_P(GrowingNoise, EachTrajectoryIsTheOneThatAStateVectorTakes) {
  options.shots = 50;
  RandomCircuits random(7);
  for (std::uint32_t round = 0; round < 10; ++round) {
    const NoisyCircuit noisy = unmeasured(random, 4 + round % 4, false);
    const Observable observable = random_observables(random, noisy.circuit.num_qubits).front();
    options.engine = "trajectory";
    const Expectation expected = expectation(noisy, observable);
    options.engine = std::get<0>(GetParam());
    const Expectation found = expectation(noisy, observable);
    EXPECT_NEAR(found.value, expected.value, 1e-9) << round;
    EXPECT_NEAR(found.error, expected.error, 1e-9) << round;
  }
}

TEST_P(GrowingNoise, LongCircuitsKeepTheirNormInRange) {
  std::string body = "qreg q[3]; creg c[3]; h q[1]; cx q[1],q[2];";
  for (int turn = 0; turn < 4000; ++turn) body += "cx q[0],q[1]; id q[0];";
  NoisyCircuit noisy{qasm(body + "measure q->c;")};
  noisy.model->gates = {{"", {"id"}, {}, noise::amplitude_damping(0.5)}};
  options.shots = 2;
  Counts counts = counts_in(simulate(noisy));
  EXPECT_EQ(counts["000"] + counts["110"], 2U);
  EXPECT_NEAR(expectation(noisy, {{1, {{1, Axis::X}, {2, Axis::X}}}}).value, 1, 1e-9);
}

INSTANTIATE_TEST_SUITE_P(Engines, GrowingNoise,
                         ::testing::Values(std::tuple("sparse", "cpu"), std::tuple("mps", "cpu"),
                                           std::tuple("mps", "cuda")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param);
                         });

TEST_F(Noise, FramesAndTableausAgreeWithTheReference) {
  options.engine = "stabilizer";
  options.shots = 5000;
  int by_frames = 0;
  for (std::uint32_t seed = 200; seed < 260; ++seed) {
    SCOPED_TRACE(seed);
    const NoisyCircuit noisy = random_dynamic(seed, true);
    const Result result = simulate(noisy);
    by_frames += result.plan.regions[0].reason.find("frames") != std::string::npos ? 1 : 0;
    EXPECT_TRUE(counts_agree(counts_in(result), noisy.reference().probabilities()));
  }
  EXPECT_GT(by_frames, 5);
  EXPECT_LT(by_frames, 55);
  RandomCircuits random(3);
  for (int round = 0; round < 5; ++round)
    check_expectations(unmeasured(random, 2, true), random, ErrorKind::StandardError, 1e-11);
}

TEST_F(Noise, FramesCarryNoisyFeedbackOnMisreadBits) {
  NoisyCircuit noisy =
      depolarized(R"(qreg q[3]; creg c[1]; creg d[2]; h q[0]; cx q[0],q[1]; measure q[0]->c[0];
      if (c==1) x q[1]; if (c==0) y q[2]; measure q[1]->d[0]; measure q[2]->d[1];)",
                  0.1);
  noisy.model->gates.push_back({.place = "", .names = {"x", "y"}, .depolarizing = 0.4});
  noisy.model->readout = {{"", {0}, {0.1, 0.3}}};
  options.engine = "stabilizer";
  options.shots = 100000;
  const Result result = simulate(noisy);
  EXPECT_THAT(result.plan.regions[0].reason, ::testing::HasSubstr("frames"));
  EXPECT_TRUE(counts_agree(counts_in(result), noisy.reference().probabilities()));
}

TEST_F(Noise, PruningAndFactorizingKeepResultsExact) {
  options.probabilities = true;
  for (std::uint32_t seed = 300; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const bool clifford = seed % 2 == 0;
    Circuit circuit = random.dynamic_circuit(4, 3 + seed % 9, 2, clifford);
    circuit.operations.resize(circuit.operations.size() - seed % 3);
    circuit.operations.emplace_back(Measure{0, 0});
    NoisyCircuit noisy = with_random_noise(circuit, random, clifford);
    if (seed % 4 == 1) noisy.model->gates.push_back({"", {"measure"}, {}, random_channel(random, 1, false)});
    if (seed % 7 == 0) noisy.model->gates.clear();
    const Result result = simulate(noisy);
    EXPECT_TRUE(result.only_row().exact());
    EXPECT_TRUE(probabilities_agree(probabilities_in(result), noisy.reference().probabilities(), 1e-11));
  }
  options.probabilities = false;
  RandomCircuits random(4);
  for (std::uint32_t round = 0; round < 20; ++round)
    check_expectations(unmeasured(random, 4, round % 2 == 0), random, ErrorKind::None, 1e-11);
}

TEST_F(Noise, ALoopRepeatsItsNoise) {
  NoisyCircuit noisy{parse_qasm(R"(OPENQASM 3.0; include "stdgates.inc"; qubit[2] q; bit done; bit odd;
      while (!done) { reset q[0]; x q[0]; x q[1]; done = measure q[0]; } odd = measure q[1];)",
                                "loop.qasm")};
  noisy.model->gates = {{"", {"x"}, {0}, noise::amplitude_damping(0.25)}};
  const Probabilities expected{{"11", 0.8}, {"01", 0.2}};
  options.probabilities = true;
  EXPECT_TRUE(probabilities_agree(probabilities_in(simulate(noisy)), expected, 1e-12));
  options.engine = "trajectory";
  options.shots = 3000;
  EXPECT_TRUE(counts_agree(counts_in(simulate(noisy)), expected));
}

TEST_F(Noise, SampledProbabilitiesCarryTheirError) {
  const NoisyCircuit noisy = depolarized("qreg q[2]; creg c[2]; h q[0]; cx q[0],q[1]; measure q->c;", 0.2);
  options.probabilities = true;
  for (const char* engine : {"trajectory", "stabilizer"}) {
    options.engine = engine;
    const Result result = simulate(noisy);
    EXPECT_FALSE(result.only_row().exact());
    EXPECT_FALSE(result.only_row().shots);
    const double error = result.only_row().sampling_error.value_or(0);
    EXPECT_NEAR(error, std::sqrt(0.45 * 0.55 / 1024), 5e-4);
    EXPECT_TRUE(probabilities_agree(probabilities_in(result), noisy.reference().probabilities(), 5 * error));
  }
}

TEST_F(Noise, TheStandardErrorIsThatOfTheMean) {
  NoisyCircuit noisy{qasm("qreg q[1]; x q[0];")};
  noisy.model->gates = {{"", {"x"}, {}, noise::amplitude_damping(0.2)}};
  options.engine = "trajectory";
  options.shots = 10000;
  const Expectation found = expectation(noisy, {{1000, {}}, {3, {{0, Axis::Z}}}});
  const double z = (found.value - 1000) / 3;
  EXPECT_NEAR(z, -0.6, 0.04);
  EXPECT_NEAR(found.error, 3 * std::sqrt((1 - z * z) / 9999), 1e-9);
}

TEST_F(Noise, SamplesThatMeetNoErrorStillCarryOne) {
  NoisyCircuit noisy{qasm("qreg q[1]; x q[0];")};
  noisy.model->gates = {{"", {"x"}, {}, noise::amplitude_damping(1e-9)}};
  options.engine = "trajectory";
  options.shots = 100;
  const Expectation found = expectation(noisy, {{3, {{0, Axis::Z}}}});
  EXPECT_NEAR(found.value, -3, 1e-12);
  EXPECT_DOUBLE_EQ(found.error, 0.03);
}

TEST_F(Noise, AShotDependsOnSeedAndNumberAlone) {
  for (const bool dynamic : {false, true}) {
    RandomCircuits random(5);
    Circuit circuit = dynamic ? random.dynamic_circuit(12, 60, 3) : volume_circuit(12, 2);
    circuit = with_random_noise(circuit, random, true).circuit;
    noise::Model model{.gates = {{.place = "", .names = {"two"}, .depolarizing = 0.05}}, .readout = {}};
    if (dynamic) model.gates.push_back({"", {"one"}, {}, noise::amplitude_damping(0.02)});
    circuit = noise::with_channels(circuit, model);
    std::vector<Measure> measurements;
    for (Qubit qubit = 0; qubit < 12; ++qubit) measurements.push_back({qubit, qubit});
    Region region = dynamic_region(circuit);
    region.measurements = measurements;
    const auto follow = [&](int threads, std::uint64_t memory, std::uint64_t first) {
      StateContext context = on_threads(threads);
      context.precision = Precision::Single;  // Where a change in rounding moves shots soonest.
      const auto make_zero = [&](const StateContext& own) {
        return dense::make_state(region.num_qubits, own);
      };
      return follow_trajectories(region, make_zero, context,
                                 {.random = {.seed = 9}, .first_shot = first, .shots = 300 - first},
                                 {.state_memory = memory});
    };
    const Execution whole = follow(1, UINT64_MAX, 0);
    EXPECT_LT(whole.branches, dynamic ? 301U : 250U);
    EXPECT_EQ(follow(3, UINT64_MAX, 0).shots, whole.shots);
    const Execution cramped = follow(1, 1, 0);
    EXPECT_GT(cramped.replays, 0U);
    EXPECT_EQ(cramped.shots, whole.shots);
    const ShotTable tail = follow(2, UINT64_MAX, 250).shots;
    for (std::size_t shot = 0; shot < 50; ++shot)
      EXPECT_EQ(tail.row(shot)[0], whole.shots.row(250 + shot)[0]);
  }
}

TEST_F(Noise, DrawsStayAlignedWhenAnAngleChanges) {
  options.engine = "trajectory";
  const auto energy = [&](const std::string& angle) {
    return expectation(depolarized(chain(3, "ry(" + angle + ")"), 0.2), {{1, {{2, Axis::Z}}}});
  };
  const Expectation first = energy("0.7");
  EXPECT_GT(first.error, 1e-3);
  EXPECT_NEAR(energy("0.700001").value, first.value, 1e-5);
}

TEST_F(Noise, EachWayWinsWhereItShould) {
  const auto planned = [&](int width, const char* gate, std::uint64_t shots) {
    options.shots = shots;
    return engines_in(simulate(depolarized(chain(width, gate), 0.05)));
  };
  EXPECT_THAT(planned(6, "ry(0.4)", 100000), ElementsAre("density"));
  EXPECT_THAT(planned(18, "ry(0.4)", 100), ElementsAre("mps"));
  std::string tangled = "qreg q[14];";
  for (int step = 1; step < 7; ++step) {
    tangled += "ry(0.4) q;";
    for (int qubit = 0; qubit < 14; ++qubit)
      tangled += "cx q[" + std::to_string(qubit) + "],q[" + std::to_string((qubit + step) % 14) + "];";
  }
  EXPECT_THAT(engines_in(simulate(depolarized(tangled, 0.05))), ElementsAre("trajectory"));
  EXPECT_THAT(planned(300, "h", 1000), ElementsAre("stabilizer"));
  options.probabilities = true;
  EXPECT_THAT(planned(9, "h", 10), ElementsAre("density"));
  options.engine = "cut";
  EXPECT_THAT([&] { planned(3, "h", 10); }, fails_with<LimitError>("noise channels"));
}

TEST_F(Noise, TooManyOutcomesAreRefused) {
  NoisyCircuit noisy{qasm("qreg q[60]; x q;")};
  noisy.model->readout = {{"", {}, {0.01, 0.01}}};
  options.probabilities = true;
  EXPECT_THAT([&] { simulate(noisy); }, fails_with<LimitError>("2^60 outcomes"));
  noisy.model->readout = {{"", {}, {0, 0.01}}};
  options.memory_limit = 1 << 20;
  EXPECT_THAT([&] { simulate(noisy); }, fails_with<LimitError>("too many to list"));
}

TEST_F(Noise, TrajectoriesCanBeCancelled) {
  const NoisyCircuit noisy = depolarized(chain(12, "ry(0.4)"), 0.3);
  options.engine = "trajectory";
  options.shots = 200000;
  callbacks.progress = [](double done) {
    if (done > 1e-4) throw Cancelled();
  };
  EXPECT_THROW(simulate(noisy), Cancelled);
}

}  // namespace
}  // namespace psifos::test
