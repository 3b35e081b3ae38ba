// A batch against the same rows, each run alone.

#include <filesystem>
#include <numbers>
#include <thread>

#include "formats/sweep_table.hpp"
#include "parameters/parametric.hpp"
#include "shard/merge.hpp"

namespace psifos::test {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pointwise;

using Table = std::vector<std::vector<double>>;

/// Special angles come first, so that a plan made for them would be wrong for the rest.
Table random_rows(std::uint32_t seed, std::size_t count, double low = -3, double high = 3) {
  Table rows;
  if (low < 0) rows = {{0, 0, 0}, {std::numbers::pi, std::numbers::pi / 2, 0}};
  std::mt19937 random(seed);
  const auto next = [&] { return low + (high - low) * static_cast<double>(random()) / 0x1p32; };
  while (rows.size() < count) rows.push_back({next(), next(), next()});
  return rows;
}

/// Every real number of a result, but its probabilities.
std::vector<double> reals_of(const Result& result) {
  std::vector<double> reals;
  for (const Row& row : result.rows) {
    reals.insert(reals.end(), row.parameters.begin(), row.parameters.end());
    for (const Expectation& each : row.expectations) {
      reals.insert(reals.end(), {each.value, each.error, static_cast<double>(each.gradient.size())});
      reals.insert(reals.end(), each.gradient.begin(), each.gradient.end());
    }
    reals.push_back(row.sampling_error.value_or(0));
  }
  return reals;
}

Probabilities probabilities_of_row(const Row& row) {
  Result result;
  result.only_row() = row;
  return probabilities_in(result);
}

void expect_same_rows(const Result& found, const Result& expected, double tolerance) {
  ASSERT_EQ(found.rows.size(), expected.rows.size());
  EXPECT_THAT(reals_of(found), Pointwise(DoubleNear(tolerance), reals_of(expected)));
  for (std::size_t row = 0; row < found.rows.size(); ++row) {
    EXPECT_TRUE(found.rows[row].shots == expected.rows[row].shots) << "row " << row;
    ASSERT_EQ(found.rows[row].probabilities.has_value(), expected.rows[row].probabilities.has_value());
    if (!found.rows[row].probabilities) continue;
    EXPECT_TRUE(probabilities_agree(probabilities_of_row(found.rows[row]),
                                    probabilities_of_row(expected.rows[row]), tolerance + 1e-300));
  }
}

std::string each_z(int num_qubits) {
  std::string sum = "Z0";
  for (int qubit = 1; qubit < num_qubits; ++qubit) sum += fmt::format(" + Z{}", qubit);
  return sum;
}

auto is_batch() {
  return Contains(EndsWith("as one batch"));
}

class Batch : public OnEachSpace {
 protected:
  Batch() {
    options.batch = Batching::Always;
    set_rows(random_rows(1, 11));
  }

  void set_rows(const Table& rows) { request.sweep = sweep_table_of({"a", "b", "c"}, rows); }

  Result run_alone(const Circuit& circuit) const {
    Options alone = options;
    alone.batch = Batching::Never;
    alone.backend = Backend::Cpu;
    Result result = run(circuit, alone, {}, request);
    EXPECT_THAT(result.plan.notes, Not(is_batch()));
    return result;
  }

  Result expect_like_alone(const Circuit& circuit, double tolerance = 1e-10) const {
    Result result = run(circuit, options, {}, request);
    EXPECT_THAT(result.plan.notes, is_batch());
    EXPECT_EQ(result.plan.regions.back().backend, GetParam());
    expect_same_rows(result, run_alone(circuit), tolerance);
    return result;
  }

  std::string error_of(const Circuit& circuit, Batching batching) const {
    Options chosen = options;
    chosen.batch = batching;
    try {
      run(circuit, chosen, {}, request);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  void ask_for_everything() {
    options.shots = 50;
    options.probabilities = true;
    options.gradient = true;
  }

  RunRequest request;
  const Circuit layered =
      parametric(5, scramble(5) + "rx(a) q; crz(b * c) q[0], q[3];" + scramble(5) + "ry(c / 3 + 1) q;");
  /// Three groups, of which one has no input, and an idle qubit.
  const Circuit grouped = parametric(
      8,
      "bit[2] low; bit[5] high; ry(a) q[0]; rx(0.4) q[4]; crx(b) q[0], q[4]; U(c, 0.3, a) q[1]; cx q[1], "
      "q[2];"
      "ry(a * c) q[2]; rzz(c) q[2], q[6]; rx(c) q[6]; ry(0.8) q[3]; cx q[3], q[5]; t q[5]; h q[5];"
      "low[0] = measure q[6]; low[1] = measure q[0]; high[0:3] = measure q[1:4]; high[4] = measure q[5];");
};
INSTANTIATE_TEST_SUITE_P(On, Batch, ::testing::Values("cpu", "cuda"),
                         [](const auto& space) { return space.param; });

TEST_P(Batch, RandomCircuitsAgreeInEveryOutput) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const int width = 4 + static_cast<int>(seed % 7);
    options.gradient = seed % 2 == 0;
    options.probabilities = seed % 3 == 0;
    options.shots = seed % 4 < 2 ? std::optional<std::uint64_t>(40) : std::nullopt;
    set_rows(random_rows(seed, 3 + seed));
    expect_like_alone(parametric(width, scramble(width) + random_statements(seed, width, 30, true)), 1e-9);
  }
}

TEST_P(Batch, GroupsAreJoined) {
  options.observables = {"X0 Z1 Y2 Z3 - 0.5*Y4 + 2*Z0 Z6 + Z7 + 3", "X7", "X1 Z5 + Z4"};
  options.shots = 50;
  options.probabilities = true;
  EXPECT_EQ(expect_like_alone(grouped).plan.strategy, "factorized");
  options.gradient = true;
  expect_like_alone(grouped);
  options.observables = {};
  options.gradient = false;
  expect_like_alone(grouped);
}

TEST_P(Batch, LightConesKeepAWideCircuitSmall) {
  const std::string layer = "ry(c) q;" + each(0, 19, "rxx(a) q[2 * i], q[2 * i + 1];") +
                            each(0, 18, "crz(b) q[2 * i + 1], q[2 * i + 2];");
  options.observables = {"Z3 + X20 Y21", "Z10 Z35", each_z(40)};
  options.gradient = true;
  EXPECT_EQ(expect_like_alone(parametric(40, layer + layer)).plan.strategy, "cones");
}

TEST_P(Batch, ReadoutErrorsAreDrawnAndMitigatedAlike) {
  options.noise_path = folder.write("readout.json", R"({"readout": [{"p01": 0.02, "p10": 0.1}]})");
  options.shots = 200;
  for (const int choice : {0, 1, 2, 3}) {
    options.probabilities = choice % 2 == 1;
    options.mitigate = choice >= 2;
    expect_like_alone(grouped);
  }
}

TEST_P(Batch, AnglesMayBeAnyExpression) {
  options.gradient = true;
  set_rows(random_rows(2, 5, 0.1, 0.9));
  for (const char* angle : {"a",
                            "-a",
                            "3 - a / 7",
                            "-(2 * (a - 0.25))",
                            "a + 100",
                            "0 * a",
                            "a + a",
                            "a - b",
                            "a * b",
                            "a / b",
                            "2 / a",
                            "(7 * a) % b",
                            "a ** b",
                            "(-a) ** 2",
                            "sin(a) * sin(a)",
                            "cos(a * b)",
                            "tan(a)",
                            "arcsin(a)",
                            "arccos(a)",
                            "arctan(c)",
                            "exp(a)",
                            "log(b)",
                            "sqrt(c)",
                            "floor(5 * a) * b",
                            "ceiling(a)",
                            "int(4 * a) * b",
                            "real(exp((1 + 2im) * a))",
                            "2 * (pi - a) * (pi - b)"}) {
    SCOPED_TRACE(angle);
    expect_like_alone(parametric(
        3, scramble(3) + fmt::format("ry({0}) q[1]; inv @ U(b, {0}, 0.2) q[0];", angle) + scramble(3)));
  }
}

TEST_P(Batch, InputsKeepTheirTypes) {
  options.gradient = true;
  const Circuit circuit =
      parse_qasm("include \"stdgates.inc\"; input int a; input angle[4] b; input float[32] c; qubit[3] q;" +
                     scramble(3) + "rx(a / 2) q[0]; ry(b) q[1]; rx(3 * c) q[2]; rz(0.5 * a) q[1];",
                 "test.qasm");
  set_rows({{3, 0.5, 0.1}, {-5, 2, 1.7}, {0, 7, 1e-3}});
  expect_like_alone(circuit);
  set_rows({{3, 0.5, 0.1}, {0.5, 2, 1.7}});
  EXPECT_THAT(error_of(circuit, Batching::Always), HasSubstr("given 0.5"));
}

TEST_P(Batch, FaultsAreThoseOfTheFirstFaultyRowAlone) {
  for (const bool gradient : {false, true}) {
    options.gradient = gradient;
    set_rows({{1, 2, 3}, {2, 1, 1}, {0, 1, 1}, {1e300, 1, 1}, {-1, 0, 1}, {3, 3, 3}});
    for (const char* angle : {"c / b", "sqrt(a)", "log(a)", "1e10 * a", "a * a", "arccos(c - 2) + c % b"}) {
      SCOPED_TRACE(angle);
      const Circuit circuit = parametric(3, scramble(3) + fmt::format("rx({}) q;", angle));
      const std::string expected = error_of(circuit, Batching::Never);
      EXPECT_THAT(expected, HasSubstr("of the sweep, counting from 0"));
      EXPECT_EQ(error_of(circuit, Batching::Always), expected);
    }
  }
}

TEST_P(Batch, HugeAnglesAndHarmlessFaultsGiveTheSameResults) {
  set_rows({{1, 2, 3}, {1e15 / 7, 1, 1}, {1, 0, 1e300}, {3, 1e9 + 0.5, 3}, {0.5, 1, 2}});
  options.shots = 20;
  expect_like_alone(parametric(3, scramble(3) + "rz(0.1) q; rz(a / 3) q; rx((b - 1e9) * 0.3) q; ry(c) q;"));
  // No output depends on the last gate.
  options.shots.reset();
  expect_like_alone(parametric(4, scramble(3) + "rx(arctan(exp(c))) q[0]; rx(1 / b) q[3];"));
}

TEST_P(Batch, ColumnsMayComeInAnyOrderAndBesideFixedInputs) {
  options.gradient = true;
  const Result in_order = expect_like_alone(layered);
  EXPECT_EQ(in_order.rows[3].parameters.data(), request.sweep->row(3).data()) << "the table is not copied";
  request.sweep = sweep_table_of({"c", "a"}, {{0.1, 0.2}, {0.3, 0.4}});
  options.parameters = {{"b", 0.7}};
  EXPECT_THAT(expect_like_alone(layered).rows[1].parameters, ::testing::ElementsAre(0.4, 0.7, 0.3));
}

TEST_P(Batch, CotangentsWeighTheGradients) {
  options.gradient = true;
  set_rows(random_rows(3, 4));
  const std::vector<double> weights{1, 0, 0, 0.5, -2, 3, 0, 0, 0, 7, 0.25, -1};
  const Circuit dynamic =
      parametric(5, scramble(5) + "bit m = measure q[0]; if (m) rx(a * b) q[1]; ry(c) q;");
  for (const char* last : {"Z1 - Y4 + 1", "Z0 Z1 + X4"}) {
    options.observables = {"X0 + 2*Z2", "Z1", last};
    for (const Circuit* circuit : {&layered, &grouped, &dynamic}) {
      request.cotangents = {};
      Result expected = run_alone(*circuit);
      for (std::size_t row = 0; row < expected.rows.size(); ++row) {
        std::vector<double> sum(3);
        for (std::size_t index = 0; index < 3; ++index) {
          const std::vector<double> own = std::exchange(expected.rows[row].expectations[index].gradient, {});
          for (std::size_t input = 0; input < 3; ++input)
            sum[input] += weights[3 * row + index] * own.at(input);
        }
        expected.rows[row].expectations[0].gradient = sum;
      }
      request.cotangents = SharedValues(weights);
      expect_same_rows(run(*circuit, options, {}, request), expected, 1e-10);
      expect_same_rows(run_alone(*circuit), expected, 1e-10);
    }
  }
  request.cotangents = SharedValues({1, 2});
  EXPECT_THAT(error_of(layered, Batching::Auto),
              HasSubstr("2 cotangents, but must be one for each of 4 rows"));
}

TEST_P(Batch, NeitherThreadsNorMemoryNorShardsChangeABit) {
  ask_for_everything();
  set_rows(random_rows(4, 700));
  options.threads = 1;
  const Result whole = run(layered, options, {}, request);
  options.threads = 3;
  expect_same_rows(run(layered, options, {}, request), whole, 0);

  std::vector<NamedShard> shards;
  for (std::uint32_t index = 0; index < 3; ++index) {
    options.shard = Shard{index, 3};
    shards.push_back({"shard", run(layered, options, {}, request)});
    EXPECT_THAT(shards.back().result.plan.notes, is_batch());
  }
  expect_same_rows(shard::merge(shards), whole, 0);

  options.shard.reset();
  options.memory_limit = 1 << 20;
  const Result in_stretches = run(layered, options, {}, request);
  EXPECT_THAT(in_stretches.plan.notes, is_batch());
  EXPECT_LE(in_stretches.plan.host_bytes, 1 << 20);
  expect_same_rows(in_stretches, whole, 0);
}

TEST_P(Batch, AShardMayHaveNoRows) {
  set_rows(random_rows(1, 2));
  std::size_t rows = 0;
  for (std::uint32_t index = 0; index < 5; ++index) {
    options.shard = Shard{index, 5};
    rows += run(layered, options, {}, request).rows.size();
  }
  EXPECT_EQ(rows, 2);
}

TEST_P(Batch, ACheckpointKeepsRowsForEitherWay) {
  ask_for_everything();
  const Result whole = run(layered, options, {}, request);
  options.checkpoint_path = (folder.path() / "saved").string();
  options.time_limit = 1e-9;
  for (const bool changes_way : {false, true}) {
    std::optional<Result> result;
    int stops = 0;
    while (!result) {
      options.batch = changes_way && stops % 2 == 0 ? Batching::Never : Batching::Always;
      try {
        result = run(layered, options, {.warning = [](const std::string&) {}}, request);
      } catch (const Stopped&) {
        ASSERT_LT(++stops, 200);
      }
    }
    EXPECT_GE(stops, 3);
    expect_same_rows(*result, whole, changes_way ? 1e-10 : 0);
  }
}

TEST_P(Batch, LimitsAndProgressHoldForTheWholeTable) {
  set_rows(random_rows(5, 3000));
  options.shots = 1000;
  options.memory_limit = 8 << 20;
  EXPECT_THAT([&] { run(layered, options, {}, request); },
              fails_with<LimitError>("the results of 3000 rows"));

  options.shots.reset();
  options.memory_limit.reset();
  options.engine = "dense";
  const Circuit wide = parametric(20, scramble(20) + "rx(a) q;");
  const plan::Report unlimited = explain(wide, options, {}, request).plan;
  EXPECT_THAT(unlimited.notes, is_batch());
  options.time_limit = 0.9 * unlimited.estimated_seconds;
  EXPECT_THAT([&] { explain(wide, options, {}, request); }, fails_with<LimitError>("3000 runs need about"));

  options.time_limit.reset();
  options.memory_limit = 1 << 18;
  options.threads = 4;
  const std::thread::id caller = std::this_thread::get_id();
  double last = 0;
  const auto progress = [&](double done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_GE(done, std::exchange(last, done));
    if (done > 0.05) throw Cancelled();
  };
  EXPECT_THROW(run(layered, options, {progress}, request), Cancelled);
  EXPECT_LT(last, 1);
}

TEST_P(Batch, OneGradientMayBeABatchOfOne) {
  request.sweep.reset();
  options.parameters = {{"a", 0}, {"b", -0.8}, {"c", 1.9}};
  options.gradient = true;
  const Result whole = expect_like_alone(grouped);
  EXPECT_EQ(whole.plan.gradient_method, "adjoint");

  std::vector<NamedShard> shards;
  for (std::uint32_t index = 0; index < 2; ++index) {
    options.shard = Shard{index, 2};
    shards.push_back({"shard", run(grouped, options, {}, request)});
  }
  EXPECT_EQ(shard::merge(shards).only_row().expectations.at(0).gradient,
            whole.only_row().expectations[0].gradient);
  options.shard.reset();

  const Circuit pointed = parametric(3, "rx(sqrt(a)) q;");
  EXPECT_THAT(error_of(pointed, Batching::Always), HasSubstr("'sqrt' has no derivative at 0"));
  ask_for_everything();
  expect_like_alone(grouped);
}

TEST_P(Batch, ShiftedRunsForManyObservablesAreABatch) {
  request.sweep.reset();
  options.parameters = {{"a", 0}, {"b", -0.8}, {"c", 1.9}};
  options.gradient = true;
  for (int index = 0; index < 200; ++index)
    options.observables.push_back(fmt::format("X{} Z{}", index % 7, 7 + index % 5));
  // The power keeps the adjoint method from being a batch of one.
  const Circuit circuit = parametric(
      12, scramble(12) + "crx(a * b) q[0], q[2]; pow(0.6) @ U(b, c, 0.3) q[1]; rzz(c) q[1], q[2];" +
              scramble(12) + scramble(12));
  options.engine = "dense";
  const Result adjoint = run_alone(circuit);
  EXPECT_EQ(adjoint.plan.gradient_method, "adjoint");
  options.engine = "auto";
  const Result shifted = expect_like_alone(circuit);
  EXPECT_EQ(shifted.plan.gradient_method, "parameter_shift");
  expect_same_rows(shifted, adjoint, 1e-10);

  std::vector<NamedShard> shards;
  for (std::uint32_t index = 0; index < 3; ++index) {
    options.shard = Shard{index, 3};
    shards.push_back({"shard", run(circuit, options, {}, request)});
  }
  EXPECT_EQ(shard::merge(shards).only_row().expectations.at(0).gradient,
            shifted.only_row().expectations[0].gradient);
}

TEST_P(Batch, WhatCannotBeOneRunsRowByRowAndSaysWhy) {
  const auto notes_for = [&](const std::string& body) {
    return run(parametric(3, scramble(3) + body), options, {}, request).plan.notes;
  };
  EXPECT_THAT(notes_for("if (a > 0) x q[0];"), Contains(HasSubstr("no batch: inputs steer")));
  EXPECT_THAT(notes_for("pow(0.5) @ rx(a) q[0];"), Contains(HasSubstr("no batch: a gate that depends")));
  EXPECT_THAT(notes_for("bit m = measure q[0]; if (m) rx(a) q[1];"),
              Contains(HasSubstr("no batch: the circuit has")));
  options.engine = "mps";
  EXPECT_THAT(notes_for("rx(a) q;"), Contains(HasSubstr("no batch: no engine takes")));
  options.engine = "auto";
  options.entropies = {"0"};
  EXPECT_THAT(notes_for("rx(a) q;"), Contains(HasSubstr("no batch: a batch gives no")));
}

class BatchChoice : public Parametric {
 protected:
  plan::Report plan_for(const Circuit& circuit, std::size_t rows) {
    return explain(circuit, options, {}, {.sweep = sweep_table_of({"a", "b", "c"}, random_rows(1, rows))})
        .plan;
  }

  static Circuit deep(int width) {
    return parametric(width, each(0, 3, "ry(a) q; rz(b) q;") + scramble(width) + "rx(c) q;" +
                                 scramble(width) + fmt::format("cx q[{}], q[0];", width - 1) +
                                 scramble(width));
  }
};

TEST_F(BatchChoice, SmallRowsAreABatchOnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 64}) {
    options.threads = threads;
    const plan::Report report = plan_for(deep(8), 500);
    EXPECT_THAT(report.notes, is_batch());
    const auto alone = std::ranges::find(report.candidates, "row by row", &plan::CandidateReport::reason);
    ASSERT_NE(alone, report.candidates.end());
    EXPECT_GT(alone->estimated_seconds, report.estimated_seconds);
    EXPECT_THAT(report.regions.at(0).qubits, Not(IsEmpty()));
  }
}

TEST_F(BatchChoice, OnlyASmallGradientIsABatchOfOne) {
  options.parameters = {{"a", 1}, {"b", 2}, {"c", 3}};
  options.gradient = true;
  EXPECT_THAT(explain(deep(5), options).plan.notes, is_batch());
  EXPECT_THAT(explain(deep(14), options).plan.notes, Not(is_batch()));
}

TEST_F(BatchChoice, WideRowsAndThoseThatSuitAnotherEngineRunAlone) {
  options.observables = {};
  options.shots = 10;
  options.engine = "dense";
  EXPECT_THAT(plan_for(deep(26), 4).notes, Not(is_batch()));
  options.engine = "auto";
  const plan::Report chain =
      plan_for(parametric(22, "ry(a) q[0];" + each(1, 21, "cx q[i - 1], q[i];") +
                                  each(0, 20, "ry(b) q[i]; cx q[i], q[i + 1]; rx(c) q[i];")),
               100);
  EXPECT_THAT(chain.notes, Not(is_batch()));
  EXPECT_NE(chain.regions.at(0).engine, "dense");

  const std::string clifford = "h q[0:14];" + each(1, 14, "cx q[i - 1], q[i]; s q[i]; h q[i - 1];");
  const plan::Report beside = plan_for(parametric(16, clifford + clifford + clifford + "rx(a) q[15];"), 5000);
  EXPECT_THAT(beside.notes, Not(is_batch()));
  EXPECT_EQ(beside.regions.at(0).engine, "stabilizer");
}

}  // namespace
}  // namespace psifos::test
