// Kinds of fault that other simulators have had, on the dense engine in each space and precision.

#include <gmock/gmock.h>

#include <cmath>
#include <tuple>

#include "cli/program.hpp"
#include "support/gpu.hpp"

namespace psifos::test {
namespace {

using ::testing::HasSubstr;

class DenseCases : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& backend() { return std::get<0>(GetParam()); }
  static const std::string& precision() { return std::get<1>(GetParam()); }
  static double rounding() { return precision() == "single" ? 1e-5 : 1e-12; }

  void SetUp() override {
    if (backend() == "cuda") PSIFOS_NEED_GPU();
  }

  static ProcessResult run(const std::string& circuit, const Words& flags) {
    Words all = {"--json",    "--seed",  "7",           "--engine", "dense",
                 "--backend", backend(), "--precision", precision()};
    all.insert(all.end(), flags.begin(), flags.end());
    return run_circuit(circuit, all);
  }

  static void expect(const std::string& circuit, const Probabilities& expected, Words flags = {}) {
    flags.insert(flags.begin(), {"--probabilities", "--shots", "10000"});
    const ProcessResult result = run(circuit, flags);
    EXPECT_TRUE(counts_agree(counts_in(result), expected));
    EXPECT_TRUE(probabilities_agree(probabilities_in(result), expected, rounding()));
    EXPECT_EQ(probabilities_in(result).size(), expected.size());
    EXPECT_THAT(result.out, HasSubstr(R"("backend":")" + backend()));
  }
};

TEST_P(DenseCases, BitsMeasuredOutOfOrder) {
  expect(R"(qreg q[3]; creg c[3]; ry(2*pi/3) q[0]; x q[2];
            measure q[2]->c[2]; measure q[0]->c[1]; measure q[1]->c[0];)",
         {{"100", 0.25}, {"110", 0.75}});
}

TEST_P(DenseCases, AMeasurementDoesNotReset) {
  const std::string circuit = R"(qreg q[1]; creg c[2]; h q[0]; sdg q[0];
      sdg q[0]; h q[0]; measure q[0]->c[0]; h q[0]; s q[0];
      sdg q[0]; h q[0]; measure q[0]->c[1]; h q[0]; s q[0];)";
  for (const char* shots : {"1", "10000"}) expect(circuit, {{"11", 1}}, {"--shots", shots});
}

TEST_P(DenseCases, TheStateIsNotLeftAtZero) {
  expect("qreg q[20]; creg c[20]; x q[19]; ry(pi/3) q[0]; cx q[0],q[10]; measure q->c;",
         {{"10000000000000000000", 0.75}, {"10000000010000000001", 0.25}});
}

TEST_P(DenseCases, ResetWithAnyNumberOfShots) {
  for (const char* shots : {"1", "2", "10000"}) {
    expect("qreg q[2]; creg c[2]; ry(pi/3) q[0]; cx q[0],q[1]; reset q[0]; measure q->c;",
           {{"00", 0.75}, {"10", 0.25}}, {"--shots", shots});
  }
}

TEST_P(DenseCases, IndicesPass32Bits) {
  const std::string circuit =
      "qreg q[32]; creg c[2]; h q[31]; t q[31]; cx q[31],q[0]; measure q[0]->c[0]; measure q[31]->c[1];";
  const ProcessResult refused = run(circuit, {"--memory-limit", "1GiB"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, HasSubstr(precision() == "single" ? "32 GiB" : "64 GiB"));
  if (backend() == "cuda" && precision() == "single" && machine::probe_gpu().card->free_bytes > 33ULL << 30) {
    EXPECT_TRUE(counts_agree(counts_in(run(circuit, {})), {{"00", 0.5}, {"11", 0.5}}));
  }
}

TEST_P(DenseCases, WritingTheStateDoesNotCopyIt) {
#ifdef __SANITIZE_ADDRESS__
  if (backend() == "cpu") GTEST_SKIP() << "AddressSanitizer's own memory would count towards the peak";
#endif
  const TemporaryFolder folder;
  const std::string path = folder.path() / "out.npy";
  const long limit = precision() == "single" ? 200 : 400;
  const ProcessResult result =
      run("qreg q[24]; h q; t q;", {"--memory-limit", std::to_string(limit) + "MiB", "--state", path});
  ASSERT_EQ(result.status, 0) << result.err;
  // CUDA's own runtime takes host memory that no limit of ours covers.
  if (backend() == "cpu") {
    EXPECT_LT(result.peak_kibibytes, limit * 1024);
  }
  std::size_t right = 0;
  const double allowed = 2 * rounding();
  read_state(path, [&](std::span<const Complex> piece) {
    for (const Complex& amplitude : piece) {
      const double scaled =
          0x1p24 * (amplitude.real() * amplitude.real() + amplitude.imag() * amplitude.imag());
      if (scaled > 1 - allowed && scaled < 1 + allowed) ++right;
    }
  });
  EXPECT_EQ(right, 1U << 24);
}

TEST_P(DenseCases, ThreadsDoNotChangeSeededCounts) {
  const std::string circuit = "qreg q[18]; creg c[18]; ry(0.9) q; cx q[0],q[17]; measure q->c;";
  const Counts on_one = counts_in(run(circuit, {"--threads", "1"}));
  EXPECT_EQ(counts_in(run(circuit, {"--threads", "2"})), on_one);
  EXPECT_EQ(counts_in(run(circuit, {"--threads", "8"})), on_one);
  EXPECT_NE(counts_in(run(circuit, {"--seed", "8"})), on_one);
}

TEST_P(DenseCases, GatesThatQiskitWrites) {
  const std::string circuit = R"(qreg q[3]; creg c[3]; sx q[0]; sx q[0]; swap q[0],q[2]; h q[1];
      cp(pi) q[2],q[1]; u(pi/2,0,pi) q[1]; cswap q[2],q[1],q[0]; rzz(0.4) q[0],q[1]; measure q->c;)";
  expect(circuit, {{"101", 1}});
  expect("gate swap a,b { cx a,b; cx b,a; cx a,b; }" + circuit, {{"101", 1}});
}

TEST_P(DenseCases, NamesThatBeginWithAKeyword) {
  expect(R"(qreg qreg_a[1]; qreg pivot[1]; creg measured[1]; creg iffy[1];
            x qreg_a; cx qreg_a,pivot; measure qreg_a->measured; measure pivot->iffy;)",
         {{"1 1", 1}});
}

TEST_P(DenseCases, ArithmeticOnAnInput) {
  expect(R"(OPENQASM 3.0; include "stdgates.inc"; input float[64] w; gate tilt(v) a { ry(v**2/2) a; }
            qubit r; bit m; tilt(w) r; m = measure r;)",
         {{"0", std::pow(std::cos(1), 2)}, {"1", std::pow(std::sin(1), 2)}}, {"--param", "w=2"});
}

TEST_P(DenseCases, TheStateIsInLogicalOrderWithItsGlobalPhase) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "out.npy";
  const ProcessResult result = run(R"(OPENQASM 3.0; include "stdgates.inc"; qubit[2] q; bit[2] c;
      ry(1) q[0]; swap q[0], q[1]; gphase(pi / 2); c = measure q;)",
                                   {"--state", path});
  ASSERT_EQ(result.status, 0) << result.err;
  StateVector state;
  read_state(path,
             [&](std::span<const Complex> piece) { state.insert(state.end(), piece.begin(), piece.end()); });
  EXPECT_TRUE(states_agree(state, {{0, std::cos(0.5)}, 0, {0, std::sin(0.5)}, 0}, rounding()));
  EXPECT_THAT(read_file(path), HasSubstr(precision() == "single" ? "'<c8'" : "'<c16'"));
}

TEST_P(DenseCases, BranchesAreReplayedWhenNoCopyFits) {
  const std::string circuit = R"(qreg q[20]; creg c[3]; creg d[2]; ry(0.8) q; cx q[0],q[19]; cx q[19],q[7];
      measure q[19]->c[0]; h q[19]; measure q[7]->c[1]; reset q[7]; if(c==1) x q[0];
      measure q[19]->c[2]; measure q[0]->d[0]; measure q[7]->d[1];)";
  EXPECT_EQ(counts_in(run(circuit, {"--memory-limit", precision() == "single" ? "15MiB" : "30MiB"})),
            counts_in(run(circuit, {})));
}

INSTANTIATE_TEST_SUITE_P(On, DenseCases,
                         ::testing::Combine(::testing::Values("cpu", "cuda"),
                                            ::testing::Values("double", "single")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param);
                         });

}  // namespace
}  // namespace psifos::test
