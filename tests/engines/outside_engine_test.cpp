// An engine that src/ knows nothing of. All of Psifos must serve it through the interface alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>

#include "api/run.hpp"
#include "engines/registry.hpp"
#include "formats/qasm/qasm.hpp"
#include "psifos/errors.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

/// Follows one string of bits through X gates with any controls. It keeps no State, and gives shots alone.
class BitStringProgram final : public Program {
 public:
  explicit BitStringProgram(Region region) : region_(std::move(region)) {}

  std::vector<Execution> run(std::span<const Binding> rows, const Request& request,
                             const Supervision& /*supervision*/) const override {
    std::vector<Execution> executions;
    for (const Binding& row : rows)
      executions.push_back(run_row(BoundRegion(region_, row).region(), request));
    return executions;
  }

 private:
  static Execution run_row(const Region& region, const Request& request) {
    std::vector<bool> ones(region.num_qubits);
    for (const Gate& gate : region.gates) {
      const auto holds = [&](const Control& control) { return ones[control.qubit] == control.value; };
      if (gate.kind == GateKind::X && std::ranges::all_of(gate.controls, holds)) ones[gate.targets[0]].flip();
    }
    ShotTable shots(request.shots, region.num_bits);
    for (std::size_t shot = 0; shot < request.shots; ++shot) {
      for (const Measure& measure : region.measurements)
        set_bit(shots.row(shot), measure.bit, ones[measure.qubit]);
    }
    return {.shots = std::move(shots), .probabilities = Distribution()};
  }

  Region region_;
};

class BitStringEngine final : public Engine {
 public:
  std::string_view name() const override { return "bit-string"; }
  Repertoire repertoire() const override { return {.outputs = {Output::Shots}}; }

  std::optional<Estimate> estimate(const Region& /*region*/, const Pricing& /*pricing*/) const override {
    return Estimate{.seconds = seconds, .bytes = {.host = 123}, .reason = "one string of bits"};
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& /*context*/) const override {
    ++preparations;
    return std::make_unique<BitStringProgram>(region);
  }

  double seconds = 0;
  mutable std::atomic<int> preparations = 0;

 private:
  std::optional<std::string> obstacle(const Region& region) const override {
    // A phase changes no shot.
    const auto keeps_one_string = [](const Gate& gate) {
      return (gate.kind == GateKind::X && gate.power == 1) || gate.kind == GateKind::RZ;
    };
    if (region.dynamic.empty() && std::ranges::all_of(region.gates, keeps_one_string)) return std::nullopt;
    return "a gate makes a superposition";
  }
};

class OutsideEngine : public ::testing::Test {
 protected:
  static BitStringEngine& toy() {
    static BitStringEngine engine;
    return engine;
  }

  void SetUp() override {
    if (find_engine(toy().name()) == nullptr) register_engine(toy());
    toy().seconds = 1e-7;
    toy().preparations = 0;
    options.shots = 5;
    options.backend = Backend::Cpu;
  }

  /// The engine stays registered, so it prices itself out of the other tests.
  void TearDown() override { toy().seconds = 1e6; }

  static Circuit adder(const std::string& more = "") {
    return parse_qasm(
        "OPENQASM 3.0; include \"stdgates.inc\"; qubit[4] q; bit[4] c;" + more +
            "x q[0]; x q[1]; ccx q[0], q[1], q[2]; cx q[0], q[1]; ccx q[1], q[2], q[3]; c = measure q;",
        "adder.qasm");
  }

  static auto candidate(const std::string& reason) {
    return Contains(AllOf(Field(&plan::CandidateReport::engine, "bit-string"),
                          Field(&plan::CandidateReport::reason, HasSubstr(reason))));
  }

  static bool runs_on_toy(const plan::Report& report) {
    return std::ranges::count(report.regions, "bit-string", &plan::RegionReport::engine) > 0;
  }

  Options options;
};

TEST_F(OutsideEngine, IsPricedPickedAndRun) {
  const Result result = run(adder(), options);
  EXPECT_THAT(result.plan.candidates, candidate("one string of bits"));
  for (const plan::RegionReport& region : result.plan.regions) {
    EXPECT_EQ(region.engine, "bit-string");
    EXPECT_EQ(region.estimated_seconds, toy().seconds);
  }
  ASSERT_EQ(result.only_row().shots->shots(), 5);
  for (std::size_t shot = 0; shot < 5; ++shot) EXPECT_EQ(result.only_row().shots->row(shot)[0], 0b0101);
}

TEST_F(OutsideEngine, LosesWhenItIsDearerUnlessItIsNamed) {
  toy().seconds = 10;
  EXPECT_FALSE(runs_on_toy(run(adder(), options).plan));
  EXPECT_EQ(toy().preparations, 0);
  options.engine = "bit-string";
  const Result result = run(adder(), options);
  EXPECT_TRUE(runs_on_toy(result.plan));
  EXPECT_EQ(result.only_row().shots->row(0)[0], 0b0101);
}

TEST_F(OutsideEngine, IsRefusedWhatItDoesNotDo) {
  EXPECT_THAT(explain(adder("h q;"), options).plan.candidates, candidate("superposition"));
  options.probabilities = true;
  const Result result = run(adder(), options);
  EXPECT_FALSE(runs_on_toy(result.plan));
  EXPECT_THAT(result.plan.candidates, candidate("it gives no probabilities"));
}

TEST_F(OutsideEngine, IsPreparedOnceForASweep) {
  options.engine = "bit-string";
  const SweepTable angles = sweep_table_of({"a"}, {{0.1}, {0.2}, {0.3}, {0.4}});
  const Result result = run(adder("input float a; rz(a) q[0];"), options, {}, {.sweep = angles});
  ASSERT_EQ(result.rows.size(), angles.num_rows);
  EXPECT_EQ(result.rows.back().shots->row(0)[0], 0b0101);
  EXPECT_EQ(toy().preparations, 1);
}

TEST_F(OutsideEngine, CannotTakeAnothersName) {
  EXPECT_THROW(register_engine(toy()), InputError);
}

}  // namespace
}  // namespace psifos::test
