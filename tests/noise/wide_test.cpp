// Noise on more qubits than a state vector holds, by trajectories on states that grow.

#include <fmt/core.h>

#include <cmath>

#include "plan/jobs.hpp"
#include "shard/merge.hpp"

namespace psifos::test {
namespace {

using ::testing::ElementsAre;

class WideNoise : public Planner {
 protected:
  static Circuit program(const std::string& body) {
    return parse_qasm("OPENQASM 3.0; include \"stdgates.inc\";" + body, "test.qasm");
  }

  /// `first` on qubit 0, and then a CX from each qubit to the next, which an `id` follows.
  static Circuit ladder(int width, const char* first) {
    return program(fmt::format("qubit[{}] q; {} q[0]; for int i in [1:{}] {{ cx q[i - 1], q[i]; id q[i]; }}",
                               width, first, width - 1));
  }

  static std::string brickwork(int width, int layers, const std::string& tilt = "0.7") {
    std::string body = fmt::format("qubit[{}] q;", width);
    for (int layer = 0; layer < layers; ++layer) {
      body += fmt::format("for int i in [0:{}] u3({} + 0.1 * i, {}, 0.3 * i) q[i];", width - 1, tilt, layer);
      body += fmt::format("for int i in [{}:2:{}] cx q[i], q[i + 1];", layer % 2, width - 2);
    }
    return body;
  }

  void set_noise(const std::string& rules) {
    options.noise_path = folder.write("noise.json", "{\"gates\": [" + rules + "]}");
  }

  /// Depolarizing, and a relaxation that is no mixture of Clifford gates and resets.
  void set_device_noise() {
    set_noise(R"({"on": ["cx"], "channel": "depolarizing", "p": 0.02},
                 {"on": ["cx", "u3"], "channel": "thermal_relaxation", "t1": 100, "t2": 150, "time": 1})");
  }

  void expect_last_qubit_reads_one(const Circuit& circuit, double chance) {
    const Qubit last = circuit.num_qubits - 1;
    options.shots = 600;
    const double spread = std::sqrt(chance * (1 - chance) / 600);
    options.observables = {fmt::format("Z{}", last)};
    for (const char* engine : {"auto", "mps", "sparse"}) {
      SCOPED_TRACE(engine);
      options.engine = engine;
      const Result result = run(circuit, options);
      double ones = 0;
      for (const auto& [bits, count] : counts_in(result))
        ones += bits.front() == '1' ? static_cast<double>(count) : 0;
      EXPECT_NEAR(ones / 600, chance, 4 * spread);
      EXPECT_NEAR((1 - result.only_row().expectations.at(0).value) / 2, chance, 4 * spread);
    }
  }

  static void expect_same(const Outputs& found, const Outputs& expected) {
    EXPECT_EQ(found.shots, expected.shots);
    EXPECT_EQ(found.expectations.at(0).value, expected.expectations.at(0).value);
    EXPECT_DOUBLE_EQ(found.expectations.at(0).error, expected.expectations.at(0).error);
    EXPECT_EQ(found.truncation_error, expected.truncation_error);
    EXPECT_EQ(found.truncation, expected.truncation);
  }
};

TEST_F(WideNoise, ADampedChainKeepsTheRightShareOfItsOnes) {
  set_noise(R"({"on": ["id"], "channel": "amplitude_damping", "p": 0.02})");
  expect_last_qubit_reads_one(ladder(40, "ry(2)"), std::pow(std::sin(1), 2) * std::pow(0.98, 39));
}

TEST_F(WideNoise, AGhzChainDecaysByResetsAndByRelaxation) {
  set_noise(
      fmt::format(R"({{"on": ["id"], "channel": "kraus", "matrices": [[[{0}, 0], [0, 0], [0, 0], [{0}, 0]],
                           [[{1}, 0], [0, 0], [0, 0], [0, 0]], [[0, 0], [{1}, 0], [0, 0], [0, 0]]]}})",
                  std::sqrt(0.98), std::sqrt(0.02)));
  expect_last_qubit_reads_one(ladder(50, "h"), 0.5 * std::pow(0.98, 49));
  set_noise(
      fmt::format(R"({{"on": ["id"], "channel": "thermal_relaxation", "t1": 1, "t2": 1.5, "time": {}}})",
                  -std::log(0.98)));
  expect_last_qubit_reads_one(ladder(50, "h"), 0.5 * std::pow(0.98, 49));
}

TEST_F(WideNoise, AChainIsSampledOnAnMpsOrANetworkAndALightConeAgrees) {
  set_device_noise();
  const Circuit circuit = program(brickwork(50, 3));
  options.observables = {"Z20", "Z32 Z33"};
  const Result cones = run(circuit, options);
  ASSERT_TRUE(cones.only_row().exact());

  options.observables.clear();
  options.shots = 400;
  for (const char* engine : {"auto", "mps", "tensor"}) {
    options.engine = engine;
    const Result result = run(circuit, options);
    EXPECT_THAT(engines_in(result), ElementsAre(::testing::AnyOf("mps", "tensor")));
    EXPECT_TRUE(result.only_row().exact());
    std::array<double, 2> means{};
    for (const auto& [bits, count] : counts_in(result)) {
      const auto sign = [text = bits](std::size_t qubit) { return text[49 - qubit] == '1' ? -1.0 : 1.0; };
      means[0] += sign(20) * static_cast<double>(count) / 400;
      means[1] += sign(32) * sign(33) * static_cast<double>(count) / 400;
    }
    for (std::size_t index = 0; index < 2; ++index)
      EXPECT_NEAR(means[index], cones.only_row().expectations.at(index).value, 4 / std::sqrt(400.0));
  }
}

TEST_F(WideNoise, ThePlannerSamplesArithmeticOnASparseState) {
  set_noise(R"({"on": ["ccx"], "channel": "amplitude_damping", "p": 0.002})");
  RandomCircuits random(1);
  std::string body = "qubit[80] q; ry(1) q[0:7]; x q[8:40];";
  for (int gate = 0; gate < 600; ++gate) {
    const std::vector<Qubit> chosen = random.qubits(3, 80);
    body += fmt::format("ccx q[{}], q[{}], q[{}];", chosen[0], chosen[1], chosen[2]);
  }
  options.shots = 20;
  const Result result = run(program(body), options);
  EXPECT_THAT(engines_in(result), ElementsAre("sparse"));
  EXPECT_EQ(num_shots(result.only_row()), 20U);
}

TEST_F(WideNoise, FeedbackTeleportsAStateDownANoisyLine) {
  set_noise(R"({"on": ["id"], "channel": "amplitude_damping", "p": 0.03})");
  options.shots = 300;
  // A sparse state doubles with each pair, and all pairs are made first.
  for (const auto& [engine, hops] : {std::pair("mps", 30), std::pair("sparse", 8)}) {
    const Circuit circuit = program(fmt::format(R"(qubit[{0} + 1] q; bit[2] m; output bit last; ry(2) q[0];
        for int i in [0:2:{0} - 2] {{
          h q[i + 1]; cx q[i + 1], q[i + 2]; cx q[i], q[i + 1]; h q[i];
          m[0] = measure q[i]; m[1] = measure q[i + 1];
          if (m[1]) x q[i + 2]; if (m[0]) z q[i + 2];
          id q[i + 2];
        }}
        ry(-2) q[{0}]; last = measure q[{0}];)",
                                                2 * hops));
    const double z = 1 - (1 - std::cos(2)) * std::pow(0.97, hops);
    const double x = std::sin(2) * std::pow(0.97, hops / 2.0);
    const double zero = (1 + z * std::cos(2) + x * std::sin(2)) / 2;
    options.engine = engine;
    EXPECT_TRUE(counts_agree(counts_in(run(circuit, options)), {{"0", zero}, {"1", 1 - zero}})) << engine;
  }
}

TEST_F(WideNoise, AStateThatRunsAwayIsRefused) {
  set_device_noise();
  options.memory_limit = 16 << 20;
  EXPECT_THAT([&] { explain(program(brickwork(60, 60)), options); },
              fails_with<LimitError>("mps on cpu: in its trial the state grew"));
}

TEST_F(WideNoise, TruncationIsBoundedOverTheTrajectories) {
  set_device_noise();
  const Circuit circuit = program(brickwork(7, 8));
  options.observables = {"Z3 + X2 Y4"};
  options.engine = "density";
  const double exact = run(circuit, options).only_row().expectations.at(0).value;
  options.engine = "mps";
  options.shots = 200;
  const Expectation sampled = run(circuit, options).only_row().expectations.at(0);
  options.tolerance = 0.1;
  const Result result = run(circuit, options);
  const Row& row = result.only_row();
  EXPECT_GT(row.truncation_error, 0);
  EXPECT_LE(row.truncation_error, 0.1);
  EXPECT_EQ(row.expectations.at(0).error_kind, ErrorKind::StandardError);
  EXPECT_GT(row.expectations.at(0).error, sampled.error + row.truncation_error);
  EXPECT_NEAR(row.expectations.at(0).value, exact, row.expectations.at(0).error + 3 * sampled.error);
}

/// By engine, and what truncates it.
class RepeatedNoise : public WideNoise,
                      public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  RepeatedNoise() {
    options.engine = std::get<0>(GetParam());
    if (truncation == "tolerance") options.tolerance = 0.05;
    if (truncation == "cap") options.max_bond = {4};
    options.shots = 40;
    options.threads = 1;
    options.observables = {"Z0 Z1 + X5"};
    set_device_noise();
  }

  const std::string truncation = std::get<1>(GetParam());
  const Circuit circuit =
      program("bit[10] c;" + brickwork(10, 5) +
              "c[4] = measure q[4]; if (c[4]) h q[5]; reset q[2]; cx q[2], q[3]; c = measure q;");
};

TEST_P(RepeatedNoise, ThreadsMemoryAndShardsChangeNothing) {
  const Result whole = run(circuit, options);
  EXPECT_EQ(whole.only_row().truncation_error > 0, truncation != "exact");
  options.threads = 3;
  expect_same(run(circuit, options).only_row(), whole.only_row());

  std::vector<NamedShard> shards;
  for (std::uint32_t index = 0; index < 3; ++index) {
    Options own = options;
    own.shard = Shard{index, 3};
    shards.push_back({std::to_string(index), run(circuit, own)});
  }
  expect_same(shard::merge(shards).only_row(), whole.only_row());

  // Down to where not even one state fits, and so through every way of sharing the memory.
  int runs = 0;
  for (options.memory_limit = 1 << 20;; *options.memory_limit = *options.memory_limit * 2 / 3, ++runs) {
    try {
      expect_same(run(circuit, options).only_row(), whole.only_row());
    } catch (const LimitError&) {
      break;
    }
  }
  EXPECT_GE(runs, 3);
}

TEST_P(RepeatedNoise, ARunThatIsStoppedAgainAndAgainEndsAlike) {
  const Result unbroken = run(circuit, options);
  options.checkpoint_path = (folder.path() / "saved").string();
  options.time_limit = 1e-9;
  const Callbacks callbacks{.warning = [](const std::string& message) { ADD_FAILURE() << message; }};
  for (int stops = 0; stops <= 41; ++stops) {
    try {
      expect_same(run(circuit, options, callbacks).only_row(), unbroken.only_row());
      EXPECT_GT(stops, 10);
      return;
    } catch (const Stopped&) {
      continue;
    }
  }
  FAIL() << "it makes no progress";
}

TEST_P(RepeatedNoise, ASweepGivesEachRowItsOwnAngle) {
  const Circuit open = program("input float tilt;" + brickwork(6, 3, "tilt"));
  options.shots = 200;
  const SweepTable angles = sweep_table_of({"tilt"}, {{0.1}, {1.2}, {2.5}});
  const Result found = run(open, options, {}, {.sweep = angles});
  options.engine = "density";
  const Result exact = run(open, options, {}, {.sweep = angles});
  for (std::size_t row = 0; row < angles.num_rows; ++row) {
    const Expectation& value = found.rows.at(row).expectations.at(0);
    EXPECT_NEAR(value.value, exact.rows.at(row).expectations.at(0).value, 4 * value.error) << row;
  }
}

INSTANTIATE_TEST_SUITE_P(Engines, RepeatedNoise,
                         ::testing::Values(std::tuple("sparse", "exact"), std::tuple("mps", "exact"),
                                           std::tuple("mps", "tolerance"), std::tuple("mps", "cap")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param);
                         });

}  // namespace
}  // namespace psifos::test
