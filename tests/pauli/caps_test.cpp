#include <fmt/core.h>

#include <cmath>

#include "pauli/spaces.hpp"

namespace psifos::test {
namespace {

/// Whole jobs on a backend.
class PauliJobs : public Planner, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") PSIFOS_NEED_GPU();
    options.backend = GetParam() == "cuda" ? Backend::Cuda : Backend::Cpu;
    options.engine = "pauli";
  }

  /// An Ising model on a square lattice, in a field along X of angle `field`.
  static Circuit lattice(int side, int steps, const std::string& field, const std::string& inputs = "") {
    const std::string text = fmt::format(R"(OPENQASM 3; include "stdgates.inc"; {3}
        gate zz a, b {{ cx a, b; rz(0.3) b; cx a, b; }}
        const int side = {0};
        qubit[side * side] q;
        for int step in [1:{1}] {{
          rx({2}) q;
          for int i in [0:side - 1] {{ for int j in [0:side - 2] {{
            zz q[side * i + j], q[side * i + j + 1];
            zz q[side * j + i], q[side * j + i + side];
          }} }}
        }})",
                                         side, steps, field, inputs);
    return parse_qasm(text, "lattice.qasm");
  }
};

TEST_P(PauliJobs, ReportWhatACutoffDrops) {
  options.observables = {"Z0 + 0.001 * X1 + 5"};
  options.cutoff = {0.02};
  // Z0 becomes cos(0.01) Z0 and sin(0.01) Y0, of which the second goes, like X1 before it.
  const Result result = run(qasm("qreg q[2]; h q[1]; cx q[1],q[0]; cx q[0],q[1]; cx q[1],q[0]; rx(0.01) q[0];"
                                 "cz q[0],q[1];"),
                            options);
  const Outputs& found = result.only_row();
  EXPECT_FALSE(found.exact());
  EXPECT_NEAR(found.expectations.at(0).value, 5, 1e-14);
  EXPECT_NEAR(found.expectations.at(0).error, 0.001 + std::sin(0.01), 1e-13);
  EXPECT_EQ(found.truncation.terms, 1U);
  EXPECT_NEAR(found.truncation.dropped_norm.value_or(0), std::hypot(0.001, std::sin(0.01)), 1e-12);
}

TEST_P(PauliJobs, DifferentiateAndSweepWithinTheirBounds) {
  const Circuit circuit = lattice(3, 3, "a", "input float a;");
  options.observables = {"Z4"};
  options.sweep_path = folder.write("table.csv", "a\n0.2\n0.35\n");
  options.gradient = true;
  Options reference = options;
  reference.engine = "dense";
  reference.backend = Backend::Cpu;
  const Result exact = run(circuit, reference);
  options.cutoff = {1e-6};
  options.max_terms = {2000};
  const Result capped = run(circuit, options);
  for (std::size_t row = 0; row < 2; ++row) {
    const Expectation& found = capped.rows.at(row).expectations.at(0);
    const Expectation& expected = exact.rows.at(row).expectations.at(0);
    EXPECT_LE(std::abs(found.value - expected.value), found.error);
    EXPECT_LT(found.error, 0.02);
    EXPECT_LE(std::abs(found.gradient.at(0) - expected.gradient.at(0)), found.gradient_errors.at(0));
    EXPECT_LT(found.gradient_errors.at(0), 0.5);
  }
}

TEST_P(PauliJobs, AreChosenWhereACapMakesTheirGrowthLevelOff) {
  const Circuit circuit = lattice(7, 10, "0.3");
  options.observables = {"Z24"};
  options.memory_limit = 64 << 20;
  options.max_terms = {20000};
  const Result named = run(circuit, options);
  EXPECT_EQ(named.plan.regions.at(0).backend, GetParam());
  options.engine = "auto";
  const Result chosen = run(circuit, options);
  EXPECT_THAT(engines_in(chosen), ::testing::ElementsAre("pauli"));
  EXPECT_EQ(chosen.only_row().truncation.terms, 20000U);
  EXPECT_NEAR(values_in(chosen).at(0), values_in(named).at(0), 0.02);
}

INSTANTIATE_TEST_SUITE_P(Backends, PauliJobs, ::testing::Values("cpu", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace psifos::test
