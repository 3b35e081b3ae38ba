// What an estimate counts, when it gives a range, and what a refusal advises. Nothing here is timed.
#include <fmt/core.h>

#include "formats/plan_writers.hpp"
#include "plan/jobs.hpp"

namespace psifos::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class Estimates : public Planner {
 protected:
  plan::Report plan_of(const std::string& body) {
    return explain(parse_qasm("OPENQASM 3.0; include \"stdgates.inc\";" + body, "test.qasm"), options).plan;
  }

  /// Layers on 22 qubits, in a loop whose counter starts from a measured bit.
  static std::string counted_loop(const std::string& head, const std::string& tail = "") {
    return "qubit[22] q; bit[22] c; bit m; int[32] n = 0; h q[0]; m = measure q[0]; n = int[32](m);" + head +
           "{ ry(0.3) q; for int i in [0:20] cx q[i], q[i + 1];" + tail + "} c = measure q;";
  }

  /// Cycles of general one-qubit gates and CZ on a square grid.
  static Circuit grid(std::uint32_t side, int cycles) {
    RandomCircuits random(1);
    Circuit circuit = empty_circuit(side * side);
    for (int cycle = 0; cycle < cycles; ++cycle) {
      const Qubit step = cycle % 4 < 2 ? 1 : side;
      for (Qubit qubit = 0; qubit < side * side; ++qubit) {
        const double tilt = 0.3 + 0.01 * random.below(250);
        append(circuit, {{.kind = GateKind::U, .targets = {qubit}, .angles = {{tilt}, {1.1}, {0.7}}}});
      }
      for (Qubit qubit = 0; qubit < side * side; ++qubit) {
        const Qubit place = qubit / step % side;
        if (place % 2 == static_cast<Qubit>(cycle % 2) && place + 1 < side)
          append(circuit, {{.kind = GateKind::Z, .targets = {qubit + step}, .controls = {{qubit}}}});
      }
    }
    return circuit;
  }
};

TEST_F(Estimates, CountTheTurnsOfALoopThatEndsOnACounter) {
  options.engine = "dense";
  const plan::Report looped = plan_of(counted_loop("while (n < 101)", "n += 1;"));
  const double unrolled = plan_of(counted_loop("for int turn in [1:101]")).estimated_seconds;
  EXPECT_GT(looped.estimated_seconds, unrolled / 2);
  EXPECT_LT(looped.estimated_seconds, unrolled * 4);
  EXPECT_FALSE(looped.most_seconds);
}

TEST_F(Estimates, GiveARangeForALoopThatEndsByChance) {
  options.engine = "dense";
  const plan::Report report = plan_of(counted_loop("while (m)", "m = measure q[21];"));
  EXPECT_GT(report.most_seconds.value_or(0), 5 * report.estimated_seconds);
  EXPECT_THAT(report.notes, Contains(HasSubstr("when a loop ends")));
  EXPECT_THAT(plan::to_text(report), HasSubstr("At most about"));
}

TEST_F(Estimates, GiveARangeForALoopThatGoesOnWhileManyBitsAreZero) {
  options.engine = "dense";
  const plan::Report report = plan_of(
      "qubit[22] q; qubit a; bit[8] s; while (s == 0) { ry(0.3) q; for int i in [0:20] cx q[i], q[i + 1];"
      "for int i in [0:7] { crx(0.03) q[i], a; s[i] = measure a; } } bit[22] c = measure q;");
  EXPECT_GT(report.most_seconds.value_or(0), 5 * report.estimated_seconds);
}

TEST_F(Estimates, RehearseResetsOnASmallStateAndGiveARangeOnALargeOne) {
  options.engine = "dense";
  const auto with_resets = [&](int width, const char* undo) {
    return plan_of(
        fmt::format("qubit[{0}] q; bit[{0}] c; ry(0.7) q; for int i in [1:12] {{ reset q[0]; ry(0.5) q[1]; "
                    "cx q[1], q[0]; {1} }}"
                    "c = measure q;",
                    width, undo));
  };
  const plan::Report uncomputed = with_resets(8, "rz(0.2) q[0]; cx q[1], q[0];");
  const plan::Report entangled = with_resets(8, "rz(0.2) q[0]; h q[1];");
  EXPECT_GT(entangled.estimated_seconds, 5 * uncomputed.estimated_seconds);
  EXPECT_FALSE(entangled.most_seconds);

  const plan::Report large = with_resets(26, "rz(0.2) q[0]; h q[1];");
  EXPECT_GT(large.most_seconds.value_or(0), 5 * large.estimated_seconds);
  EXPECT_THAT(large.notes, Contains(HasSubstr("each reset")));
}

TEST_F(Estimates, SizeAJobByTheTopOfItsRange) {
  plan::Report report;
  report.estimated_seconds = 100;
  report.host_bytes = 1e9;
  report.most_seconds = 1000;
  report.most_host_bytes = 8e9;
  const plan::Allocation allocation = plan::allocation_for(report, 1);
  EXPECT_GT(allocation.seconds, 1000);
  EXPECT_GT(allocation.memory_bytes, 8e9);
}

TEST_F(Estimates, ADeepCircuitOnAWideGridIsRefused) {
  options.memory_limit = std::uint64_t{4} << 30;
  EXPECT_THAT([&] { explain(grid(7, 20), options); }, fails_with<LimitError>("mps on cpu: in its trial"));
}

TEST_F(Estimates, NoAdviceIsGivenThatCannotHelp) {
  // Neither a cap nor a tolerance makes the branches fewer.
  options.observables = {"Z399"};
  const std::string chain =
      "qubit[400] q; bit[400] c; ry(2) q;"
      "for int i in [0:398] { cx q[i], q[i + 1]; c[i] = measure q[i]; rx(0.3 * int(c[i])) q[i + 1]; }";
  EXPECT_THAT([&] { plan_of(chain); }, fails_with<LimitError>("No option or larger node would change this."));
}

}  // namespace
}  // namespace psifos::test
