#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <numbers>
#include <psifos/psifos.hpp>
#include <random>
#include <thread>

#include "support/process.hpp"

namespace psifos {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Amplitudes = std::vector<Complex>;

constexpr double rounding = 1e-12;
constexpr const char* flip_after_x = R"({"gates": [{"on": ["x"], "channel": "bit_flip", "p": 0.25}]})";

static_assert(std::is_convertible_v<int, Control> && !std::is_convertible_v<bool, Control>);

auto outcome(const char* key, double probability, double error = rounding) {
  return Pair(key, DoubleNear(probability, error));
}

template <class Failure = InputError>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

Circuit parsed(const std::string& body) {
  return Circuit::parse("OPENQASM 3; include \"stdgates.inc\";" + body);
}

Circuit scrambler(std::uint32_t num_qubits, int layers, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> angle(0, 3);
  Circuit circuit(num_qubits);
  for (int layer = 0; layer < layers; ++layer) {
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit)
      circuit.gate("u3", {qubit}, {angle(random), angle(random), angle(random)});
    for (Qubit qubit = layer % 2; qubit + 1 < num_qubits; qubit += 2) circuit.gate("cz", {qubit, qubit + 1});
  }
  return circuit;
}

double distance(const Amplitudes& first, const Amplitudes& second) {
  double squares = 0;
  for (std::size_t index = 0; index < first.size(); ++index)
    squares += std::norm(first[index] - second.at(index));
  return std::sqrt(squares);
}

class Library : public ::testing::Test {
 protected:
  Result run(const Circuit& circuit, const Request& request = {}) const {
    return Simulator(options, callbacks).run(circuit, request);
  }

  Amplitudes state_of(const Circuit& circuit, Request request = {}) const {
    Amplitudes state(std::size_t{1} << circuit.num_qubits());
    request.final_state = state;
    EXPECT_EQ(run(circuit, request).shots(), 0);
    return state;
  }

  Options options;
  Callbacks callbacks;
  test::TemporaryFolder folder;
};

TEST_F(Library, ABuiltCircuitIsTheOneThatTextDescribes) {
  const Angle a = parameter("a");
  const double half = std::sqrt(0.5);
  Circuit built(3);
  built.matrix({half, half, half, -half}, {0})
      .gate("ry", {1}, {-a / 2 + function("cos", a * parameter("b")) - function("sqrt", 4)})
      .gate("x", {2}, {}, {0, {1, false}})
      .inverse_gate("cu", {2, 0}, {0.1, 0.2, a, 0.4})
      .matrix({1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0}, {2, 1}, {0})
      .pauli_rotation("ZIX", {0, 1, 2}, a);
  const Circuit text = parsed(
      "input float a; input float b; qubit[3] q; h q[0]; ry(-a / 2 + cos(a * b) - 2) q[1];"
      "ctrl @ negctrl @ x q[0], q[1], q[2]; inv @ cu(0.1, 0.2, a, 0.4) q[2], q[0]; ccx q[0], q[2], q[1];"
      "h q[2]; cx q[0], q[2]; rz(a) q[2]; cx q[0], q[2]; h q[2];");
  EXPECT_THAT(built.parameters(), ElementsAre("a", "b"));
  EXPECT_LT(distance(state_of(built.bind({{"a", 9}, {"b", 2}}).bind({{"a", 0.7}})),
                     state_of(text.bind({{"a", 0.7}, {"b", 2}}))),
            rounding);
}

TEST_F(Library, ConditionsAndResetsFollowOutcomes) {
  Circuit circuit(3);
  const std::vector<Bit> first = circuit.add_register("first", 1);
  const std::vector<Bit> rest = circuit.add_register("rest", 3);
  circuit.gate("ry", {0}, {std::numbers::pi / 3}).measure(0, first[0]).reset(0);
  circuit.begin_if(first, 1).gate("x", {1}).begin_else().gate("x", {2});
  EXPECT_THAT(message_of([&] { run(circuit); }), HasSubstr("never ended"));
  circuit.end_if().measure(0, rest[0]).measure(1, rest[1]).measure(2, rest[2]);
  options.probabilities = true;
  options.shots = 50;
  const Result result = run(circuit);
  EXPECT_THAT(result.probabilities(), ElementsAre(outcome("010 1", 0.25), outcome("100 0", 0.75)));
  std::map<std::string, std::uint64_t> tally;
  for (std::uint64_t shot = 0; shot < 50; ++shot) ++tally[result.shot(shot)];
  EXPECT_EQ(tally, result.counts());
  EXPECT_THAT(message_of([&] { result.shot(50); }), HasSubstr("holds 50 shots"));
}

TEST_F(Library, CopiesAreIndependentAndARefusedGateLeavesNothing) {
  Circuit original(2);
  original.gate("x", {0});
  Circuit copy = original;
  copy.gate("x", {1});
  const Angle a = parameter("a");
  EXPECT_THAT(message_of([&] { copy.gate("rx", {2}, {a}); }), HasSubstr("qubit 2"));
  EXPECT_THAT(message_of([&] { copy.gate("cx", {1, 1}); }), HasSubstr("twice"));
  EXPECT_THAT(message_of([&] { copy.gate("hadamard", {0}); }), HasSubstr("'hadamard'"));
  EXPECT_THAT(message_of([&] { copy.gate("rx", {0}, {NAN}); }), HasSubstr("finite"));
  EXPECT_THAT(message_of([&] { copy.matrix({1, 0, 0}, {0}); }), HasSubstr("3 entries"));
  EXPECT_THAT(message_of([&] { copy.matrix({1, 1, 0, 1}, {0}); }), HasSubstr("not unitary"));
  EXPECT_THAT(message_of([&] { copy.begin_if({0}, 2); }), HasSubstr("cannot hold"));
  EXPECT_THAT(message_of([&] { copy.begin_if({0}, 1); }), HasSubstr("lacks"));
  EXPECT_THAT(message_of([&] { copy = copy.bind({{"a", 1}}); }), HasSubstr("no input named 'a'"));
  EXPECT_THAT(message_of([&] { function("sinh", a); }), HasSubstr("arcsin"));
  EXPECT_THAT(message_of([&] {
                for (Angle sum = a;;) sum = sum + sum;
              }),
              HasSubstr("terms"));
  EXPECT_THAT(run(original).counts(), ElementsAre(Pair("01", 1024)));
  EXPECT_THAT(run(copy).counts(), ElementsAre(Pair("11", 1024)));
}

TEST_F(Library, InputsInMemoryGiveWhatTheCommandGivesFromFiles) {
  const std::string file = folder.write("circuit.qasm", R"(OPENQASM 3; include "stdgates.inc";
      input float a; qubit[2] q; ry(a) q[0]; x q[1]; cx q[0], q[1];)");
  const test::ProcessResult command = test::run_process(
      {test::build_folder() / "bin/psifos", "run", file, "--json", "--seed", "5", "--shots", "200",
       "--gradient", "--observable", "0.5*Z0 Z1 - X0", "--noise", folder.write("noise.json", flip_after_x),
       "--sweep", folder.write("table.csv", "a\n0.25\n1.5\n")});
  set_option(options, "seed", "5");
  set_option(options, "shots", "200");
  set_option(options, "gradient", "true");
  const Result result = run(Circuit::read(file), {.observables = {{{0.5, "ZZ", {1, 0}}, {-1, "X", {0}}}},
                                                  .noise = Noise::parse(flip_after_x),
                                                  .sweep = Sweep{{"a"}, {{0.25}, {1.5}}}});
  const auto before_plan = [](const std::string& json) { return json.substr(0, json.find("\"plan\"")); };
  EXPECT_EQ(before_plan(result.json()), before_plan(command.out));
  result.save(folder.path() / "result.json");
  EXPECT_EQ(test::read_file(folder.path() / "result.json"), result.json());

  const Outputs second = result.points().at(1);
  EXPECT_THAT(second.parameters(), ElementsAre(Pair("a", 1.5)));
  EXPECT_EQ(second.shots(), 200);
  EXPECT_NEAR(second.expectations().at(0).value, -0.25, rounding);
  EXPECT_TRUE(result.exact());
  EXPECT_EQ(result.seed(), 5);
}

TEST_F(Library, AnEstimateSaysSo) {
  options.engine = "trajectory";
  options.seed = 1;
  Circuit circuit(1);
  circuit.gate("x", {0}).gate("rz", {0}, {parameter("a \"b\"")});
  const Result result = run(circuit, {.observables = {{{1, "Z", {0}}}},
                                      .noise = Noise::parse(flip_after_x),
                                      .sweep = Sweep{{"a \"b\""}, {{0}, {1}}}});
  EXPECT_EQ(result.error_kind(), ErrorKind::StandardError);
  const Expectation z = result.points().at(0).expectations().at(0);
  EXPECT_NEAR(z.value, -0.5, 5 * z.error);
  EXPECT_GE(result.error(), z.error);
  EXPECT_THAT(result.json(), HasSubstr(R"({"a \"b\"": 1.0})"));
}

TEST_F(Library, ACircuitGoesOnFromAnInitialState) {
  for (const std::uint32_t width : {1, 3, 19}) {
    Circuit whole = scrambler(width, 3, width);
    const Amplitudes middle = state_of(whole);
    Circuit rest(width);
    for (Circuit* circuit : {&whole, &rest}) {
      circuit->gate("t", {0});
      if (width > 1) circuit->gate("cx", {width - 1, 0}).gate("swap", {0, 1});
    }
    EXPECT_LT(distance(state_of(rest, {.initial_state = middle}), state_of(whole)), rounding) << width;
  }
}

TEST_F(Library, NothingAssumesZerosWhereThereIsAnInitialState) {
  const Amplitudes ones = {0, 0, 0, 1};
  options.probabilities = true;
  EXPECT_THAT(run(Circuit(2), {.initial_state = ones}).probabilities(), ElementsAre(outcome("11", 1)));
  EXPECT_THAT(run(Circuit(2).reset(0), {.initial_state = ones}).probabilities(),
              ElementsAre(outcome("10", 1)));
  options.seed = 2;
  const Result noisy =
      run(Circuit(2).gate("x", {1}), {.noise = Noise::parse(flip_after_x), .initial_state = ones});
  EXPECT_THAT(noisy.probabilities(),
              ElementsAre(outcome("01", 0.75, 5 * noisy.error()), outcome("11", 0.25, 5 * noisy.error())));

  options.gradient = true;
  const Circuit turned = Circuit(2).gate("cry", {0, 1}, {parameter("a")}).bind({{"a", 0.3}});
  const Result result = run(turned, {.observables = {{{1, "Z", {1}}}}, .initial_state = ones});
  EXPECT_NEAR(result.expectations().at(0).gradient.at("a"), std::sin(0.3), rounding);
}

TEST_F(Library, ABadRequestIsNamed) {
  const Circuit circuit = Circuit(1).gate("rx", {0}, {parameter("a")});
  const auto refusal = [&](const Request& request) { return message_of([&] { run(circuit, request); }); };
  Amplitudes zero = {1, 0};
  Amplitudes wide(4);
  const Amplitudes heavy = {1, 1};
  EXPECT_THAT(refusal({}), HasSubstr("'a' has no value"));
  EXPECT_THAT(refusal({.observables = {{{1, "Z", {1}}}}}), HasSubstr("qubit 1"));
  EXPECT_THAT(refusal({.observables = {{{1, "ZX", {0, 0}}}}}), HasSubstr("two factors"));
  EXPECT_THAT(refusal({.observables = {{{INFINITY, "Z", {0}}}}}), HasSubstr("finite"));
  EXPECT_THAT(refusal({.sweep = Sweep{{"a"}, {}}}), HasSubstr("0 values"));
  EXPECT_THAT(refusal({.sweep = Sweep{{"a"}, {{1}, {1, 2}}}}), HasSubstr("row 1"));
  EXPECT_THAT(refusal({.sweep = Sweep{{"a"}, {{1}, {NAN}}}}), HasSubstr("row 1"));
  EXPECT_THAT(refusal({.sweep = Sweep{{"a", "a"}, {{1, 1}}}}), HasSubstr("two columns"));
  EXPECT_THAT(refusal({.sweep = Sweep{{"a", "b"}, {{1, 1}}}}), HasSubstr("column 'b'"));
  EXPECT_THAT(refusal({.initial_state = heavy}), HasSubstr("norm 1.41"));
  EXPECT_THAT(refusal({.initial_state = wide}), HasSubstr("4 amplitudes"));
  EXPECT_THAT(refusal({.final_state = wide}), HasSubstr("4 amplitudes"));
  EXPECT_THAT(refusal({.initial_state = zero, .final_state = zero}), HasSubstr("overlaps"));
  options.engine = "mps";
  EXPECT_THAT(refusal({.initial_state = zero}), HasSubstr("with an initial state"));
  options.observables = {"Z0"};
  EXPECT_THAT(refusal({.observables = {{{1, "Z", {0}}}}}), HasSubstr("keep one"));
  options.parameters = {{"a", 1}};
  EXPECT_THAT(message_of([&] { run(circuit.bind({{"a", 2}})); }), HasSubstr("keep one"));
}

TEST_F(Library, ErrorsHaveTheirTypes) {
  EXPECT_THAT(message_of([] { Circuit::parse("qubit q; h;", "mine.qasm"); }), HasSubstr("mine.qasm:1"));
  EXPECT_THAT(message_of<WriteError>([&] { run(Circuit(1)).save(folder.path() / "no/such"); }),
              HasSubstr("no/such"));
  options.engine = "dense";
  options.memory_limit = 1 << 20;
  EXPECT_THAT(message_of<LimitError>([&] { run(Circuit(30)); }), HasSubstr("no plan fits"));
  options.backend = Backend::Cuda;
  options.device = 1000;
  EXPECT_THROW(run(Circuit(1)), DeviceError);
  options.threads = -1;
  EXPECT_THAT(message_of([&] { Simulator{options}; }), HasSubstr("threads"));
}

TEST_F(Library, ExplainsWithoutRunning) {
  Circuit ghz(500);
  ghz.gate("h", {0});
  for (Qubit qubit = 1; qubit < 500; ++qubit) ghz.gate("cx", {qubit - 1, qubit});
  options.engine = "stabilizer";
  const Plan plan = Simulator(options).explain(ghz);
  ASSERT_EQ(plan.regions.size(), 1);
  EXPECT_EQ(plan.regions[0].engine, "stabilizer");
  EXPECT_EQ(plan.regions[0].qubits.size(), 500);
  EXPECT_FALSE(plan.regions[0].actual_seconds);
  EXPECT_TRUE(plan.candidates.at(0).chosen);
  EXPECT_THAT(plan.text, HasSubstr("stabilizer"));
  EXPECT_THAT(plan.json, HasSubstr(R"("strategy":"single")"));
  EXPECT_TRUE(run(ghz).plan().regions.at(0).actual_seconds);
}

TEST_F(Library, CallbacksReportAndCancel) {
  options.engine = "dense";
  const Circuit circuit = scrambler(18, 20, 1);
  std::vector<double> shares;
  callbacks.progress = [&](double done) { shares.push_back(done); };
  callbacks.cancel = [&] { return shares.back() > 0; };
  EXPECT_THROW(run(circuit), Cancelled);

  shares.clear();
  callbacks.cancel = nullptr;
  EXPECT_EQ(run(circuit).shots(), 1024);
  EXPECT_TRUE(std::is_sorted(shares.begin(), shares.end()));
  EXPECT_THAT(shares.back(), DoubleNear(0.75, 0.25));

  std::vector<std::string> warnings;
  callbacks.warning = [&](const std::string& message) { warnings.push_back(message); };
  run(Circuit(1), {.noise = Noise::parse(flip_after_x)});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("matches no gate")));
}

// A run would recover from some of these types, or reword them, if they were its own.
TEST_F(Library, WhatACallbackThrowsArrivesUnchanged) {
  Circuit circuit = scrambler(4, 2, 1);
  circuit.gate("rx", {0}, {parameter("a")});
  const auto check = [&]<class Failure>(const Failure& failure) {
    for (int turn = 0;; ++turn) {
      int calls = 0;
      callbacks.progress = [&](double /*done*/) {
        if (calls++ == turn) throw failure;
      };
      const std::string message = message_of<Failure>([&] {
        run(circuit, {.sweep = Sweep{{"a"}, {{1}, {2}}}});
      });
      if (calls <= turn) break;
      EXPECT_EQ(message, failure.what()) << "in call " << turn;
    }
  };
  check(InputError("mine"));
  check(LimitError("mine"));
  check(DeviceAllocationError("mine"));
  check(std::bad_alloc());
}

TEST_F(Library, ASuspendedRunResumes) {
  options.engine = "dense";
  options.seed = 6;
  const Circuit circuit = scrambler(18, 20, 2);
  const Result unbroken = run(circuit);

  options.checkpoint_path = folder.path();
  double share = 0;
  callbacks.progress = [&](double done) { share = done; };
  callbacks.suspend = [&] { return share > 0.2; };
  EXPECT_THROW(run(circuit), Stopped);
  EXPECT_FALSE(std::filesystem::is_empty(folder.path()));
  callbacks.suspend = nullptr;
  options.seed.reset();  // Only the checkpoint knows it now.
  EXPECT_EQ(run(circuit).counts(), unbroken.counts());
}

TEST_F(Library, ShardsMergeIntoTheWholeJob) {
  const Circuit circuit = scrambler(4, 3, 1);
  options.seed = 4;
  const Result whole = run(circuit);
  options.shard = Shard{0, 2};
  const Result first = run(circuit);
  options.shard = Shard{1, 2};
  const Result second = run(circuit);
  EXPECT_EQ(merge({second, first}).shot(1000), whole.shot(1000));

  const std::string path = folder.path() / "first.json";
  first.save(path);
  const Result saved = Result::read_shard(path);
  EXPECT_EQ(merge({saved, Result::parse_shard(second.json())}).counts(), whole.counts());
  EXPECT_THAT(message_of([&] { merge({saved, saved}); }), HasSubstr(path));
  EXPECT_THAT(message_of([&] { merge({first, whole}); }), HasSubstr("results[1]"));
  EXPECT_THROW(merge({}), InputError);
}

TEST_F(Library, LeavesStreamsAndSignalsAlone) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < 32; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  run(scrambler(16, 4, 1), {.noise = Noise::parse(flip_after_x)});
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(handlers(), before);
}

// The threads come first, so that they also race to load and start the module.
TEST_F(Library, ThreadsShareSimulatorsAndCircuits) {
  Circuit shared = scrambler(10, 4, 7);
  shared.gate("x", {0}).gate("ry", {1}, {parameter("a")});
  const Circuit wide = scrambler(17, 4, 8);
  const Noise noise = Noise::parse(flip_after_x);
  options.seed = 3;
  options.shots = 100;
  const Simulator common(options);
  const auto work = [&] {
    std::vector<std::map<std::string, std::uint64_t>> counts = {common.run(wide).counts()};
    for (const Outputs& point : common.run(shared, {.sweep = Sweep{{"a"}, {{1}, {2}, {3}, {4}}}}).points())
      counts.push_back(point.counts());
    for (const char* engine : {"dense", "mps", "sparse", "cut", "trajectory"}) {
      Options own = options;
      own.engine = engine;
      const Request request = own.engine == "trajectory" ? Request{.noise = noise} : Request{};
      counts.push_back(Simulator(own).run(shared.bind({{"a", 1}}).gate("h", {2}), request).counts());
    }
    return counts;
  };
  std::vector<decltype(work())> found(6);
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (auto& own : found) threads.emplace_back([&] { own = work(); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(found, ::testing::Each(work()));
}

TEST_F(Library, DescribesTheInstallation) {
  const Diagnosis diagnosis = doctor();
  EXPECT_TRUE(diagnosis.healthy) << diagnosis.json;
  EXPECT_THAT(diagnosis.json, HasSubstr(R"("version": ")" + version()));
  for (const Finding& finding : diagnosis.findings) EXPECT_THAT(diagnosis.json, HasSubstr(finding.code));
  options.machine_path = folder.write("node.json", diagnosis.json);
  EXPECT_THAT(Simulator(options).explain(Circuit(2)).json, HasSubstr("allocation"));

  Circuit every_gate(8);
  for (const GateDescription& gate : gates()) {
    Circuit::Qubits qubits;
    while (qubits.size() < gate.num_qubits) qubits.push_back(qubits.size());
    every_gate.gate(gate.name, qubits, std::vector<Angle>(gate.num_angles, 0.5));
  }
  EXPECT_EQ(Simulator().run(every_gate).shots(), 1024);
  EXPECT_EQ(option_descriptions().at(0).name, "shots");
}

TEST_F(Library, SeveralCapsGiveARunEachWithItsSmallOutputs) {
  options.engine = "mps";
  options.max_bond = {2, 1};
  options.amplitudes = {"11"};
  options.density_matrices = {"1"};
  options.entropies = {"0"};
  const Result result = Simulator(options).run(parsed("qubit[2] q; ry(pi / 3) q[0]; cx q[0], q[1];"));
  EXPECT_TRUE(result.exact());
  EXPECT_EQ(result.caps().max_bond, 2);
  EXPECT_TRUE(result.unfinished().empty());
  EXPECT_NEAR(result.amplitudes().at("11").real(), 0.5, rounding);
  EXPECT_NEAR(result.density_matrices().at(0).entries.at(3).real(), 0.25, rounding);
  EXPECT_NEAR(result.entropies().at(0).value, 2 - 0.75 * std::log2(3), rounding);

  const Result coarse = result.convergence().at(1);
  EXPECT_EQ(coarse.truncation().max_bond, 1);
  EXPECT_NEAR(coarse.truncation().fidelity.value_or(0), 0.75, rounding);
  EXPECT_EQ(coarse.entropies().at(0).error_kind, ErrorKind::Bound);
  EXPECT_LE(result.entropies().at(0).value, coarse.entropies().at(0).value + coarse.entropies().at(0).error);

  options.cutoff = {-1};
  EXPECT_THAT(message_of([&] { Simulator{options}; }), HasSubstr("--cutoff is '-1'"));
}

TEST_F(Library, LaterPlansUseACalibration) {
  setenv("PSIFOS_CALIBRATION_DIR", folder.path().c_str(), 1);
  options.backend = Backend::Cpu;
  options.memory_limit = 32 << 20;
  const Simulator simulator(options);
  EXPECT_THAT(simulator.explain(Circuit(2)).json, HasSubstr(R"("calibrated":false)"));
  const std::string saved = simulator.calibrate();
  EXPECT_EQ(test::read_file(*std::filesystem::directory_iterator(folder.path())), saved);
  EXPECT_THAT(simulator.explain(Circuit(2)).json, HasSubstr(R"("calibrated":true)"));
  unsetenv("PSIFOS_CALIBRATION_DIR");
}

}  // namespace
}  // namespace psifos
