#include <nlohmann/json.hpp>
#include <numbers>
#include <thread>

#include "formats/result_writers.hpp"
#include "formats/sweep_table.hpp"
#include "parameters/parametric.hpp"

namespace psifos::test {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

using Rows = std::vector<std::vector<double>>;

SweepTable table_of(const std::string& text) {
  return parse_sweep_table(text, "t.csv", {"a", "b", "θ"});
}

Rows rows_of(const std::string& text) {
  Rows rows;
  const SweepTable table = table_of(text);
  for (std::size_t row = 0; row < table.num_rows; ++row)
    rows.emplace_back(table.row(row).begin(), table.row(row).end());
  return rows;
}

TEST(SweepTable, ReadsWhatSpreadsheetsAndScriptsWrite) {
  const std::string plain = "b,a\n0.5,-1.25\n3,1e-3\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : plain) utf16 += {letter, '\0'};
  for (const std::string& text : std::vector<std::string>{
           plain, utf16, "\xEF\xBB\xBF" + plain, "b,a\r\n0.5,-1.25\r\n3,1e-3", "b,a\r.5,-1.25\r+3.,1E-03\r",
           "b;a\n0,5;-1,25\n3;1,0e-3\n", "sep=;\nb;a\n0.5;-1.25\n3;0.001\n", "b\ta\n0,5\t−1,25\n3\t0,001\n",
           "\"b\",\"a\"\n\"0,5\",\"-1,25\"\n\"3\",\"0,001\"\n",
           "\n,,\n,b , a,\n\n,0.5 , -1.25,\n,,\n,3,1e-3\n\n",
           "# made by numpy\n# b a\n5.0e-01  -1.25e+00\n# more\n3 1e-3\n"}) {
    SCOPED_TRACE(text);
    EXPECT_EQ(table_of(text).names, (std::vector<std::string>{"b", "a"}));
    EXPECT_EQ(rows_of(text), (Rows{{0.5, -1.25}, {3, 1e-3}}));
  }
  EXPECT_EQ(rows_of("sep=;\nA\n0,5\n-3π/4\n"), (Rows{{0.5}, {-3 * std::numbers::pi / 4}}));
  EXPECT_EQ(parse_sweep_table("T,t\n1,2", "t.csv", {"t", "T"}).names, (std::vector<std::string>{"T", "t"}));
  EXPECT_THAT(
      [] {
        parse_sweep_table("PHI\n1", "t.csv", {"phi", "Phi"});
      },
      fails_with<InputError>("'phi' or 'Phi'"));
  EXPECT_EQ(rows_of("θ\n1.234\n"), Rows{{1.234}});
  EXPECT_EQ(rows_of("a;b\n1,234;2\n"), (Rows{{1.234, 2}}));
}

TEST(SweepTable, PassesOverTheRowNumbersOfPandasAndR) {
  for (const char* text : {",b,a\n0,0.5,-1.25\n1,3.0,0.001\n", "\tb\ta\n17\t0.5\t-1.25\n4\t3.0\t0.001\n",
                           ";b;a\n0;0,5;-1,25\n1;3,0;0,001\n", ",,b,a\n0,0,0.5,-1.25\n0,1,3.0,0.001\n",
                           ",Unnamed: 0,b,a\n0,0,0.5,-1.25\n1,1,3.0,0.001\n",
                           "\"\",\"b\",\"a\"\n\"1\",0.5,-1.25\n\"2\",3,0.001\n"}) {
    SCOPED_TRACE(text);
    EXPECT_EQ(table_of(text).names, (std::vector<std::string>{"b", "a"}));
    EXPECT_EQ(rows_of(text), (Rows{{0.5, -1.25}, {3, 1e-3}}));
  }
}

TEST(SweepTable, NamesThePlaceAndTheRuleOfEachFault) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "t.csv: the table is empty"},
           {"a,b\n", "no row of values"},
           {"\"\xA0\"\xA0\"\"", "the header names no input"},
           {"a,c\n1,2",
            "line 1, column 2: the column 'c' names no input of the circuit; its inputs are a, b, θ"},
           {",index,a\n0,7,0.5", "line 1, column 2: the column 'index' names no input"},
           {"a,,b\n1,0,2", "line 2, column 2: '0' is in a column"},
           {",a,b\n0,,1", "line 2, column 2: 'a' has no value"},
           {"0.5,1\n1,2", "no input named '0.5'"},
           {"a,b,a\n1,2,3", "line 1, column 3: 'a' heads two columns"},
           {"a,b\r\n\r\n1\r\n", "line 3, column 2: 'b' has no value"},
           {"a,b\n,2", "line 2, column 1: 'a' has no value"},
           {"a\n0,5", "line 2, column 2: '5' is in a column that the header does not name; if commas"},
           {",a\n0.25,0.5", "line 2, column 1: '0.25' is in a column"},
           {"a\n1/2", "'a' is '1/2', but must be a finite decimal number"},
           {"a\nnan", "finite"},
           {"a,b\n#N/A,1\n1,2", "line 2, column 1: 'a' is '#N/A'"},
           {"a\n1e999", "finite"},
           {"a\n50%", "finite"},
           {"a;b\n1.234,5;1", "'1.234,5', but must be"},
           {"a;b\n0,5;1.234", "line 2, column 2: '1.234' has '.' as its decimal mark, but '0,5' on line 2"},
           {"a;b\n1.234;1", "decimal mark or a thousands separator"},
           {"a,b\n\"1,234\",1", "decimal mark or a thousands separator"}}) {
    EXPECT_THAT([&text = text] { table_of(text); }, fails_with<InputError>(message));
  }
}

/// Special angles come first, so that a plan made for them would be wrong for the rest.
std::string special_then_ordinary(int rows) {
  std::string text = fmt::format("c,a\n0,0\n{},{}\n", std::numbers::pi / 2, std::numbers::pi);
  for (int row = 2; row < rows; ++row) text += fmt::format("{},{}\n", 0.31 * row, 1 - 0.17 * row);
  return text;
}

Result as_result(const Row& point) {
  Result result;
  result.only_row() = point;
  return result;
}

std::string json_of(const Result& result) {
  std::string text;
  write_json(result, [&](std::string_view piece) { text += piece; });
  return text;
}

class Sweep : public OnEachSpace {
 protected:
  /// batch_test.cpp holds a batch to these rows.
  Sweep() {
    options.batch = Batching::Never;
    options.sweep_path = folder.write("table.csv", special_then_ordinary(9));
    options.parameters = {{"b", 0}};
  }

  Result expect_single_runs(const Circuit& circuit, const std::string& note) {
    Result sweep = run(circuit, options);
    EXPECT_THAT(sweep.plan.notes, Contains(HasSubstr(note)));
    EXPECT_EQ(sweep.rows.size(), 9);
    for (const Row& point : sweep.rows) {
      Options alone = options;
      alone.sweep_path = "";
      alone.backend = Backend::Cpu;
      alone.parameters = {{"a", point.parameters[0]}, {"b", point.parameters[1]}, {"c", point.parameters[2]}};
      const Result single = run(circuit, alone);
      EXPECT_TRUE(probabilities_agree(probabilities_in(as_result(point)), probabilities_in(single), 1e-11));
      if (options.shots) {
        EXPECT_TRUE(counts_agree(counts_in(as_result(point)), probabilities_in(single)));
      }
      for (std::size_t index = 0; index < single.only_row().expectations.size(); ++index) {
        const Expectation& expected = single.only_row().expectations[index];
        EXPECT_NEAR(point.expectations.at(index).value, expected.value, 1e-11);
        EXPECT_THAT(point.expectations[index].gradient, Pointwise(DoubleNear(1e-10), expected.gradient));
      }
    }
    return sweep;
  }

  const std::string shared = "one plan serves them all";
  const std::string apart = "each is planned for its own values";
  const std::string feedback =
      scramble(3) + "bit m = measure q[0]; if (m) rx(a) q[1]; crz(c) q[1], q[2]; h q;";
};
INSTANTIATE_TEST_SUITE_P(On, Sweep, ::testing::Values("cpu", "cuda"),
                         [](const auto& space) { return space.param; });

TEST_P(Sweep, RowsAgreeWithSingleRuns) {
  options.parameters["b"] = 0.45;
  options.shots = 2000;
  options.probabilities = true;
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    const Result result = expect_single_runs(parametric(5, random_statements(seed, 5, 40)), shared);
    EXPECT_THAT(result.rows[8].parameters, Pointwise(DoubleNear(1e-15), {1 - 0.17 * 8, 0.45, 0.31 * 8}));
  }
  expect_single_runs(parametric(3, feedback), shared);
}

TEST_P(Sweep, OneSetOfLightConesServesEveryRow) {
  const std::string layer = "ry(c) q;" + each(0, 19, "rxx(a) q[2 * i], q[2 * i + 1];") +
                            each(0, 18, "crz(c) q[2 * i + 1], q[2 * i + 2];");
  options.observables = {"Z3 + X20 Y21", "Z10 Z35"};
  const Result result = expect_single_runs(parametric(40, layer + layer), "sweep of 9 rows");
  if (GetParam() == "cuda") return;
  EXPECT_THAT(result.plan.notes, Contains(HasSubstr(shared)));
}

TEST_P(Sweep, GradientsAgreeWithSingleRuns) {
  options.gradient = true;
  const Circuit circuit = parametric(4, scramble(4) + "rx(a * c) q; cry(b) q[0], q[1]; U(a, b, c) q[2];");
  EXPECT_EQ(expect_single_runs(circuit, shared).plan.regions.at(0).backend, GetParam());
  EXPECT_EQ(expect_single_runs(parametric(3, feedback), apart).plan.gradient_method, "parameter_shift");
  options.probabilities = true;
  expect_single_runs(circuit, apart);
}

TEST_P(Sweep, NoiseFollowsGatesThatHaveInputs) {
  add_noise();
  options.shots = 2000;
  options.probabilities = true;
  const Circuit circuit = parametric(3, scramble(3) + "rx(a) q; crz(c) q[0], q[1]; h q;");
  expect_single_runs(circuit, shared);
  options.gradient = true;
  expect_single_runs(circuit, apart);
}

TEST_P(Sweep, InputsMaySteerTheCircuit) {
  options.probabilities = true;
  expect_single_runs(parametric(3, scramble(3) + "if (a > 0) cx q[0], q[2]; else rx(c) q[1];"), apart);
}

TEST_P(Sweep, CliffordRowsRunAtAnyWidth) {
  options.observables = {"Z199"};
  options.engine = "stabilizer";
  options.sweep_path = folder.write("clifford.csv", fmt::format("a,c\n0,0\n{},0\n", std::numbers::pi));
  const Circuit circuit = parametric(200, "rx(a) q[0];" + each(1, 199, "cx q[i - 1], q[i];"));
  const Result result = run(circuit, options);
  EXPECT_EQ(result.rows.at(0).expectations.at(0).value, 1);
  EXPECT_EQ(result.rows.at(1).expectations.at(0).value, -1);
}

TEST_P(Sweep, EachRowHasItsOwnShotsOnAnyNumberOfThreads) {
  options.shots = 500;
  options.sweep_path = folder.write("same.csv", "a,c\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n");
  for (const std::string& body : {scramble(10) + "rx(a) q;", feedback + "if (a > 0) h q[0];"}) {
    std::vector<nlohmann::json> points;
    for (const int threads : {1, 2, 5}) {
      options.threads = threads;
      points.push_back(nlohmann::json::parse(json_of(run(parametric(10, body), options))).at("points"));
      EXPECT_EQ(points.back(), points.front());
    }
    EXPECT_NE(points[0][1], points[0][2]);
  }
}

TEST_P(Sweep, TheFirstFaultyRowIsNamed) {
  options.sweep_path = folder.write("faulty.csv", "a,c\n1,1\n2,1\n\n3,0\n4,1\n5,0\n");
  options.threads = 4;
  EXPECT_THAT([&] { run(parametric(3, "rx(a / c) q;"), options); },
              fails_with<InputError>("test.qasm:3:", "division by zero", "row on line 5 of"));
}

TEST_P(Sweep, EveryInputNeedsExactlyOneValue) {
  const auto running = [&] { run(parametric(3, "rx(a) q;"), options); };
  options.parameters = {};
  EXPECT_THAT(running, fails_with<InputError>("input 'b' has no value; give it a column"));
  options.parameters = {{"a", 1}, {"b", 1}};
  EXPECT_THAT(running, fails_with<InputError>("input 'a' has both a column"));
  options.parameters = {{"b", 1}, {"d", 1}};
  EXPECT_THAT(running, fails_with<InputError>("no input named 'd'"));
  options.state_path = folder.path() / "state.npy";
  EXPECT_THAT(running, fails_with<InputError>("cannot be used with --sweep"));
}

TEST_P(Sweep, LimitsHoldForTheWholeTable) {
  options.sweep_path = folder.write("long.csv", special_then_ordinary(5000));
  const Circuit circuit = parametric(12, scramble(12) + "rx(a) q;");
  options.shots = 1000;
  options.memory_limit = 8 << 20;
  EXPECT_THAT([&] { run(circuit, options); }, fails_with<LimitError>("the results of 5000 rows need about"));
  options.memory_limit.reset();
  options.engine = "dense";
  options.threads = 2;
  options.backend = Backend::Cpu;
  const double one_by_one = explain(circuit, options).plan.estimated_seconds;
  options.time_limit = 0.6 * one_by_one;
  EXPECT_NO_THROW(explain(circuit, options)) << "two rows run at once";
  options.time_limit = 0.4 * one_by_one;
  EXPECT_THAT([&] { explain(circuit, options); }, fails_with<LimitError>("5000 runs need about"));
}

TEST_P(Sweep, ProgressStaysOnTheCallingThreadAndCanStopIt) {
  options.sweep_path = folder.write("long.csv", special_then_ordinary(400));
  options.threads = 4;
  const std::thread::id caller = std::this_thread::get_id();
  double last = 0;
  const auto progress = [&](double done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_GE(done, std::exchange(last, done));
    if (done > 0.05) throw Cancelled();
  };
  EXPECT_THROW(run(parametric(10, scramble(10) + "rx(a) q;"), options, {progress}), Cancelled);
}

TEST_P(Sweep, IsWrittenAsPointsAndAsATable) {
  options.sweep_path = folder.write("two.csv", "c,a\n7,0\n8,0.5\n");
  options.observables = {"Z0"};
  options.gradient = true;
  const Result result = run(parametric(1, "rx(a) q;"), options);
  const nlohmann::json json = nlohmann::json::parse(json_of(result));
  EXPECT_FALSE(json.contains("expectations"));
  EXPECT_EQ(json.at("exact"), true);
  EXPECT_EQ(json.at("plan").at("gradient_method"), "adjoint");
  const nlohmann::json& point = json.at("points").at(1);
  EXPECT_EQ(point.at("params"), nlohmann::json({{"a", 0.5}, {"b", 0.0}, {"c", 8.0}}));
  EXPECT_NEAR(point.at("expectations").at(0).at("gradient").at("a").get<double>(), -std::sin(0.5), 1e-14);

  std::string text;
  write_text(result, [&](std::string_view piece) { text += piece; });
  EXPECT_THAT(text,
              ::testing::ContainsRegex(" a +b +c +E1 +dE1/da +dE1/db +dE1/dc\n.*\n"
                                       " +0.5 +0 +8 +0.87758256189 +-0.479425538604 +0 +0\n\n2 rows; dense"));
}

}  // namespace
}  // namespace psifos::test
