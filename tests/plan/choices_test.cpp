// Which engines are chosen, what is refused, and what the report says.

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "formats/plan_writers.hpp"
#include "machine/hardware.hpp"
#include "plan/calibrate.hpp"
#include "plan/jobs.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

using Choices = Planner;
using Limits = Planner;
using Rates = Planner;

Circuit chain(std::uint32_t num_qubits, int layers) {
  RandomCircuits random(1);
  Circuit circuit = empty_circuit(num_qubits);
  for (int layer = 0; layer < layers; ++layer) {
    for (Qubit qubit = layer % 2; qubit + 1 < num_qubits; qubit += 2)
      append(circuit, volume(random, 2, 1, qubit));
  }
  return circuit;
}

TEST_F(Choices, EachKindOfWideCircuitGetsItsEngine) {
  RandomCircuits random(2);
  Circuit clifford = empty_circuit(200);
  append(clifford, random.clifford_gates(200, 10'000));
  EXPECT_THAT(engines_in(explain(clifford, options)), ElementsAre("stabilizer"));

  Circuit reversible = empty_circuit(70);
  append(reversible, volume(random, 10, 3));
  append(reversible, random.gates(70, 3000, {.kinds = {GateKind::X}, .max_controls = 2, .powers = false}));
  EXPECT_THAT(engines_in(explain(reversible, options)), ElementsAre("sparse"));

  EXPECT_THAT(engines_in(explain(chain(80, 3), options)), ElementsAre("mps"));
  EXPECT_THAT(engines_in(explain(volume_circuit(22, 12), options)), ElementsAre("dense"));
}

TEST_F(Choices, WeaklyJoinedHalvesAreCutIntoARegionEach) {
  RandomCircuits random(3);
  Circuit circuit = empty_circuit(36);
  for (int half = 0; half < 2; ++half) {
    append(circuit, volume(random, 18, 8));
    append(circuit, volume(random, 18, 8, 18));
    if (half == 0) append(circuit, {{.kind = GateKind::Z, .targets = {0}, .controls = {{18}}}});
  }
  const plan::Report report = explain(circuit, options).plan;
  EXPECT_EQ(report.strategy, "cut");
  ASSERT_EQ(report.regions.size(), 2);
  EXPECT_EQ(report.regions[0].qubits.size(), 18);
}

TEST_F(Choices, ForcedDenseKeepsEveryQubitInOneState) {
  options.engine = "dense";
  const plan::Report report =
      explain(qasm("qreg q[9]; creg c[1]; h q[0]; h q[3]; measure q[3]->c[0];"), options).plan;
  EXPECT_EQ(report.strategy, "single");
  ASSERT_EQ(report.regions.size(), 1);
  EXPECT_EQ(report.regions[0].qubits.size(), 9);
}

TEST_F(Choices, OnlyTheLightConeOfTheMeasuredQubitIsRun) {
  Circuit circuit = chain(500, 3);
  circuit.operations.emplace_back(Measure{250, 0});
  const plan::Report report = explain(circuit, options).plan;
  ASSERT_EQ(report.regions.size(), 1);
  EXPECT_LE(report.regions[0].qubits.size(), 6);
}

TEST_F(Choices, ThreadsAndCalibrationChangeNoShot) {
  for (const Circuit& circuit : {chain(20, 3), chain(22, 4), chain(18, 6)}) {
    options.threads = 1;
    const Result first = run(circuit, options);
    options.threads = 3;
    plan::Calibration skewed{
        .host = plan::built_in_host_rates(1000), .cards = {}, .engine_factors = {{"mps", 1e4}}};
    plan::save_calibration(plan::calibration_key(machine::host(), 3), skewed);
    const Result second = run(circuit, options);
    EXPECT_TRUE(second.plan.calibrated);
    EXPECT_EQ(engines_in(second), engines_in(first));
    EXPECT_EQ(second.only_row().shots, first.only_row().shots);
  }
}

TEST_F(Choices, TheReportListsEveryEngineAndAfterARunTheActualTime) {
  const Circuit circuit = volume_circuit(6, 4);
  const nlohmann::ordered_json planned = plan::to_json(explain(circuit, options).plan);
  EXPECT_FALSE(planned["regions"][0].contains("actual_seconds"));
  std::map<std::string, nlohmann::ordered_json> candidates;
  for (const auto& entry : planned["candidates"]) {
    candidates[entry["engine"].get<std::string>() + " " + entry["backend"].get<std::string>()] = entry;
  }
  for (const char* name : {"sparse cpu", "mps cpu", "cut cpu", "cut cuda"})
    EXPECT_TRUE(candidates.contains(name));
  EXPECT_EQ(candidates["dense cpu"]["chosen"], true);
  EXPECT_GT(candidates["dense cuda"]["estimated_seconds"], 0);
  EXPECT_EQ(candidates["stabilizer cpu"]["feasible"], false);
  EXPECT_THAT(candidates["stabilizer cpu"]["reason"].get<std::string>(), HasSubstr("Clifford"));

  const plan::Report report = run(circuit, options).plan;
  EXPECT_GT(plan::to_json(report)["regions"][0]["actual_seconds"], 0);
  EXPECT_THAT(plan::to_text(report),
              AllOf(HasSubstr("Strategy: single"), HasSubstr("0-5"), HasSubstr("actual")));
}

TEST_F(Choices, ProgressNeverGoesBackAndCanStopTheRun) {
  RandomCircuits random(4);
  Circuit circuit = empty_circuit(34);
  for (const Qubit first : {0, 1}) append(circuit, volume(random, 17, 8, first, 2));
  std::vector<double> seen;
  run(circuit, options, {.progress = [&](double done) { seen.push_back(done); }});
  EXPECT_TRUE(std::is_sorted(seen.begin(), seen.end()));
  EXPECT_NEAR(seen.back(), 1, 1e-9);
  EXPECT_THROW(run(circuit, options, {.progress = [](double) { throw Cancelled(); }}), Cancelled);
}

TEST_F(Choices, ProgressMovesBeforeTheFirstBranchAndIsNotEndedByAReplay) {
  Circuit circuit = volume_circuit(18, 40);
  for (const Qubit qubit : {0, 1, 2}) {
    circuit.operations.emplace_back(Reset{qubit});
    circuit.operations.emplace_back(Gate{GateKind::X, {qubit}, {{17}}});
  }
  circuit.operations.emplace_back(Measure{0, 0});
  circuit.operations.emplace_back(Measure{1, 1});
  circuit.operations.emplace_back(Measure{2, 2});
  options.engine = "dense";
  options.memory_limit = 6 << 20;
  std::vector<double> seen;
  run(circuit, options, {.progress = [&](double done) { seen.push_back(done); }});
  // Eight branches each run the shared gates, since no copy of the state fits.
  EXPECT_GT(seen[seen.size() / 16], 0);
  EXPECT_LT(seen[seen.size() / 2], 0.999);
  EXPECT_NEAR(seen.back(), 1, 1e-9);
}

TEST_F(Limits, AStateThatDoesNotFitIsRefusedWithBothSizes) {
  options.engine = "dense";
  options.shots = 1;
  options.memory_limit = 200 << 20;
  EXPECT_THAT([&] { run(volume_circuit(24, 1), options); },
              fails_with<LimitError>("256 MiB", "200 MiB", "--memory-limit", "--precision single would fit"));
}

TEST_F(Limits, WhenNothingFitsEveryEngineGivesItsReason) {
  options.memory_limit = 2 << 20;
  EXPECT_THAT([&] { run(volume_circuit(30, 12), options); },
              fails_with<LimitError>("dense on cpu", "stabilizer on cpu", "sparse on cpu", "mps on cpu",
                                     "cut on cpu", "--tolerance"));
}

TEST_F(Limits, ATrialThatGrowsOutOfAllBoundsIsRefusedOnItsGrowth) {
  options.memory_limit = 32 << 20;
  EXPECT_THAT([&] { run(volume_circuit(50, 50), options); },
              fails_with<LimitError>("in its trial the state grew"));
}

TEST_F(Limits, AForcedEngineNeverFallsBack) {
  options.memory_limit = 1 << 20;
  const Circuit circuit = volume_circuit(15, 10);
  EXPECT_NO_THROW(run(circuit, options));
  for (const char* engine : {"stabilizer", "sparse", "mps"}) {
    options.engine = engine;
    EXPECT_THAT([&] { run(circuit, options); }, fails_with<LimitError>("")) << engine;
  }
}

TEST_F(Limits, ARefusalSuggestsOnlyWhatBearsOnItsCause) {
  const auto suggests = [](const std::string& remedies) {
    return fails_with<LimitError>("What may help: --engine auto, which tries the other engines" + remedies);
  };
  options.probabilities = true;
  for (const char* engine : {"stabilizer", "cut", "pauli"}) {
    options.engine = engine;
    EXPECT_THAT([&] { explain(qasm("qreg q[1]; h q; t q; h q;"), options); }, suggests(".")) << engine;
  }

  options.engine = "dense";
  options.probabilities = false;
  options.memory_limit = std::uint64_t{1} << 60;
  EXPECT_THAT([&] { explain(volume_circuit(44, 2), options); }, suggests("."));
  EXPECT_THAT([&] { explain(volume_circuit(38, 2), options); }, suggests("; a node with more memory."));
  options.memory_limit = 1 << 20;
  EXPECT_THAT([&] { explain(volume_circuit(20, 2), options); }, suggests("; a higher --memory-limit."));
  options.memory_limit.reset();
  options.time_limit = 1e-4;
  EXPECT_THAT([&] { explain(volume_circuit(20, 2), options); }, suggests("; a higher --time-limit."));
  options.time_limit = 2;
  EXPECT_THAT([&] { explain(volume_circuit(28, 20), options); },
              suggests("; --backend auto; a higher --time-limit."));
}

TEST_F(Limits, TheReportSaysWhenMoreMemoryMayBeNeededThanItEstimates) {
  const auto notes_on = [&](const Circuit& circuit) { return explain(circuit, options).plan.notes; };
  const Circuit uniform = qasm("qreg q[24]; h q;");
  EXPECT_THAT(notes_on(uniform), Each(Not(HasSubstr("memory"))));
  options.probabilities = true;
  EXPECT_THAT(notes_on(uniform), Contains(HasSubstr("48 bytes for each distinct outcome")));

  options.probabilities = false;
  options.engine = "sparse";
  options.memory_limit = 4 << 20;
  EXPECT_THAT(notes_on(volume_circuit(24, 6)), Contains(HasSubstr("lower bounds")));
}

TEST_F(Limits, TooManyShotsOrOutcomesAreRefusedBeforeTheyAreMade) {
  const Circuit uniform = qasm("qreg q[60]; h q;");
  options.shots = 1'000'000'000'000;
  EXPECT_THAT([&] { run(uniform, options); }, fails_with<LimitError>("1000000000000 shots"));
  options.shots.reset();
  options.probabilities = true;
  EXPECT_THAT([&] { run(uniform, options); }, fails_with<LimitError>("1.15e+18 outcomes"));

  options.memory_limit = 64 << 20;
  options.engine = "stabilizer";
  EXPECT_THAT([&] { run(qasm("qreg q[30]; h q;"), options); },
              fails_with<LimitError>("--probabilities has more than"));
  EXPECT_EQ(probabilities_in(run(qasm("qreg q[100]; h q[0]; h q[99];"), options)).size(), 4);
}

TEST_F(Limits, ADynamicCircuitHasNoStateToSave) {
  options.state_path = (folder.path() / "state.npy").string();
  const Circuit circuit = qasm("qreg q[1]; creg c[1]; h q; measure q->c; h q; measure q->c;");
  EXPECT_THAT([&] { run(circuit, options); }, fails_with<InputError>("--state"));
}

TEST_F(Limits, TheTimeLimitRulesOutPlansUpFront) {
  options.time_limit = 0.5;
  options.engine = "dense";
  EXPECT_THAT([&] { explain(volume_circuit(24, 20'000 / 24), options); },
              fails_with<LimitError>("--time-limit is 500 ms"));
}

void pause(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

TEST_F(Limits, TheTimeLimitIsWatchedDuringTheRun) {
  options.time_limit = 0.1;
  options.engine = "dense";
  EXPECT_THAT([&] { run(volume_circuit(8, 2), options, {.progress = [](double) { pause(0.11); }}); },
              fails_with<LimitError>("stopped at --time-limit"));
}

TEST_F(Limits, UnderATimeLimitAPlanThatOverrunsIsReplaced) {
  const Circuit circuit = qasm("qreg q[2]; creg c[2]; h q[0]; cx q[0],q[1]; measure q->c;");
  const std::string first = engines_in(explain(circuit, options)).front();
  options.time_limit = 1000;
  bool stalled = false;
  const auto stall_once = [&](double) { pause(std::exchange(stalled, true) ? 0 : 0.3); };
  const Result result = run(circuit, options, {.progress = stall_once});
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr(first + " was replaced")));
  EXPECT_THAT(engines_in(result), Each(Not(first)));
  EXPECT_TRUE(counts_agree(counts_in(result), {{"00", 0.5}, {"11", 0.5}}));
}

TEST_F(Rates, ACalibrationIsSavedAndChangesTheEstimates) {
  options.memory_limit = 40 << 20;
  options.threads = 1;
  const machine::Hardware hardware = machine::hardware_for(options);
  const std::string key = plan::calibration_key(hardware.host, 1);
  const auto no_warning = [](const std::string& message) { ADD_FAILURE() << message; };
  plan::Calibration calibration = plan::calibrate(
      options, hardware, [](double) {}, no_warning);
  EXPECT_EQ(calibration.engine_factors.size(), 4);
  plan::save_calibration(key, calibration);
  EXPECT_EQ(
      plan::calibration_json(key, plan::load_calibration(key, no_warning).value_or(plan::Calibration{})),
      plan::calibration_json(key, calibration));

  options.engine = "dense";
  calibration.host.double_precision.operations = 1e3;
  plan::save_calibration(key, calibration);
  EXPECT_GT(explain(volume_circuit(16, 8), options).plan.estimated_seconds, 1e3);
  options.threads = 2;
  EXPECT_FALSE(explain(volume_circuit(16, 8), options).plan.calibrated);
}

TEST_F(Rates, AReaderNeverSeesAHalfWrittenFile) {
  const plan::Calibration rates{.host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {}};
  plan::save_calibration("key", rates);
  const auto save_and_load = [&] {
    for (int turn = 0; turn < 20; ++turn) {
      plan::save_calibration("key", rates);
      EXPECT_TRUE(plan::load_calibration("key", [](const std::string&) {}).has_value());
    }
  };
  const std::jthread other(save_and_load);
  save_and_load();
}

TEST_F(Rates, ADamagedFileIsIgnoredWithAWarning) {
  const std::string key = plan::calibration_key(machine::host(), machine::host().threads);
  const std::string name = plan::writable_calibration_path(key).filename().string();
  for (const std::string& text : {std::string("{\"format\": 1, \"ke"), std::string("{\"format\": 2}"),
                                  plan::calibration_json(key, {})}) {
    folder.write(name, text);
    std::vector<std::string> warnings;
    const auto note = [&](const std::string& message) { warnings.push_back(message); };
    EXPECT_FALSE(run(volume_circuit(4, 1), options, {.warning = note}).plan.calibrated);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(name)));
  }
}

TEST_F(Rates, AFolderThatCannotBeWrittenStopsOnlyTheSaving) {
  machine::ScopedEnvironment environment;
  environment.set("PSIFOS_CALIBRATION_DIR", folder.write("a-file", "") + "/below");
  EXPECT_THAT([] { plan::save_calibration("key", {}); }, fails_with<WriteError>("PSIFOS_CALIBRATION_DIR"));
  EXPECT_THAT(run(volume_circuit(4, 2), options).plan.notes, IsEmpty());
}

}  // namespace
}  // namespace psifos::test
