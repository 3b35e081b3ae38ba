#include "linalg/lapack.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <iostream>
#include <set>

#include "engines/mps/engine.hpp"
#include "linalg/leading_basis.hpp"
#include "machine/environment.hpp"
#include "machine/machine.hpp"
#include "mps/arrays.hpp"

namespace psifos::mps {
namespace {

/// Prints what stands in the way of gates that run on this many paths, and exits.
void print_obstacle(std::uint32_t num_qubits, double paths) {
  const std::vector<Gate> gates = test::RandomCircuits(1).gates(num_qubits, 100, {.max_matrix_qubits = 2});
  Region region;
  region.num_qubits = num_qubits;
  region.dynamic_gates = gates;
  region.paths = paths;
  const auto state = engine().make_state(region, {});
  std::cerr << '<' << engine().estimate_from(*state, region, {}).obstacle << '>';
  std::_Exit(0);
}

TEST(MissingLapack, RulesOutALongJobWhoseBondsMayGrow) {
  // A process seeks its library only once.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(print_obstacle(12, 1e9), ::testing::ExitedWithCode(0), "<>");
  machine::ScopedEnvironment environment;
  environment.set("PSIFOS_LAPACK_LIBRARY", "libabsent.so");
  EXPECT_EXIT(print_obstacle(12, 1e9), ::testing::ExitedWithCode(0), "may yet grow.*no libabsent.so");
  EXPECT_EXIT(print_obstacle(12, 1), ::testing::ExitedWithCode(0), "<>");
  EXPECT_EXIT(print_obstacle(6, 1e9), ::testing::ExitedWithCode(0), "<>");
}

/// Calls every routine that a split or a sweep does.
std::vector<Complex> factor_in_every_way(std::size_t size) {
  test::RandomCircuits random(1);
  const linalg::Algebra algebra(machine::host_module(), machine::host_module(), 1);
  const linalg::Array array = test::random_array(size + 9, size, random);
  linalg::Tensor matrix = linalg::fewer_rows(algebra, algebra.upload(array.entries, array.rows));
  matrix = algebra.product(matrix, linalg::spanning_basis(algebra, matrix), linalg::Adjoint::Right);
  for (const bool coarse : {false, true}) {
    const linalg::Cut cut{.max_rank = matrix.columns - 2, .coarse = coarse};
    matrix = algebra.product(matrix, leading_bases(algebra, {&matrix, 1}, cut).front().basis,
                             linalg::Adjoint::Right);
  }
  return algebra.download(matrix).entries;
}

TEST(Lapack, BothWaysToSingularValuesRebuildTheMatrix) {
  using linalg::lapack::Method;
  test::RandomCircuits random(2);
  const linalg::Array matrix = test::random_array(30, 70, random);
  for (const Method method : {Method::DivideAndConquer, Method::QrIteration}) {
    linalg::Array input = matrix;
    linalg::Array basis(32, 70);
    const std::vector<double> values = linalg::lapack::singular_basis(
        {input.entries.data(), 30, 70, 70}, {basis.entries.data(), 30, 70, 70}, method);
    basis.rows = 30;
    basis.entries.resize(matrix.size());
    EXPECT_LT(test::left_out(matrix, basis), 1e-12);
    const linalg::Array weighted = test::plain_product(basis, test::adjoint(matrix));
    for (std::size_t row = 0; row < 30; ++row)
      EXPECT_NEAR(std::sqrt(linalg::squared_norm(weighted.row(row))), values[row], 1e-12);
  }
}

TEST(Lapack, StartsNoThreadsAndLeavesTheAffinityAsItWas) {
  const auto threads = [] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto cpus = [] {
    cpu_set_t set{};
    sched_getaffinity(0, sizeof(set), &set);
    return CPU_COUNT(&set);
  };
  machine::host_module();
  const auto threads_before = threads();
  const int cpus_before = cpus();
  EXPECT_EQ(factor_in_every_way(200).size(), 200 * 196);
  // A thread from the module's start may still be ending.
  EXPECT_THAT(threads(), ::testing::IsSubsetOf(threads_before));
  EXPECT_EQ(cpus(), cpus_before);
}

TEST(Lapack, GivesTheSameResultsFromSeveralThreadsAtOnce) {
  const auto work = [] {
    for (int turn = 0; turn < 5; ++turn) factor_in_every_way(64);
    return factor_in_every_way(64);
  };
  std::vector<std::future<std::vector<Complex>>> results(4);
  for (auto& result : results) result = std::async(std::launch::async, work);
  const std::vector<Complex> expected = work();
  for (auto& result : results) EXPECT_EQ(result.get(), expected);
}

}  // namespace
}  // namespace psifos::mps
