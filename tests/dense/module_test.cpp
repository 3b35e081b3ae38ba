#include <atomic>
#include <iostream>
#include <numeric>
#include <random>
#include <thread>

#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "kernels/amplitudes.hpp"
#include "psifos/errors.hpp"
#include "support/compare.hpp"
#include "support/random_circuits.hpp"

namespace psifos::test {
namespace {

using KernelModule = OnEverySpace;

TEST_P(KernelModule, ParallelForMakesEachCallOnceAndPassesOnAFailure) {
  std::vector<std::atomic<int>> calls(600);
  context.space->parallel_for(60, 3, [&](std::int64_t outer) {
    context.space->parallel_for(10, 3, [&](std::int64_t inner) { ++calls[10 * outer + inner]; });
  });
  EXPECT_TRUE(std::all_of(calls.begin(), calls.end(), [](const auto& count) { return count == 1; }));
  const auto failing = [](std::int64_t call) {
    if (call == 17) throw InputError("call 17");
  };
  EXPECT_THROW(context.space->parallel_for(60, 3, failing), InputError);
}

TEST_P(KernelModule, StatesRunInsideParallelForAndOnOtherThreads) {
  const std::vector<Gate> gates = RandomCircuits(1).gates(14, 80, {.max_controls = 0});
  std::vector<StateVector> results(5);
  const auto run = [&](std::int64_t i) {
    const auto state = dense::make_state(14, context);
    state->apply(gates);
    results[i] = amplitudes_of(*state);
  };
  context.space->parallel_for(3, 2, run);
  std::thread other(run, 3);
  run(4);
  other.join();
  const StateVector expected = reference_state(14, gates);
  for (const StateVector& result : results) EXPECT_TRUE(states_agree(result, expected, tolerance));
}

TEST_P(KernelModule, AStateMadeOutsideParallelForCanBeFreedInsideIt) {
  // Large enough to come from Kokkos, whose usual way of freeing would wait for the loop.
  std::vector<std::unique_ptr<kernels::Amplitudes>> states(2);
  for (auto& state : states) state = context.space->allocate(22, context.precision, 1);
  std::vector<Complex> found(2);
  context.space->parallel_for(2, 2, [&](std::int64_t i) {
    states[i] = context.space->allocate(22, context.precision, 1);
    states[i]->write(7, std::vector<Complex>{{1, 2}});
    states[i]->read(7, {}, std::span(found).subspan(i, 1));
  });
  EXPECT_EQ(found, std::vector<Complex>(2, {1, 2}));
}

// The calling thread runs a kernel without a launch. In a copy of its own, a compiler might fuse other
// products.
TEST_P(KernelModule, OneThreadAndTwoRoundAlike) {
  constexpr int bits = 13;
  std::mt19937 random(1);
  std::vector<Complex> values(1 << bits);
  for (Complex& value : values) value = {std::sin(random()), std::sin(random())};
  std::vector<int> partners(bits);
  std::iota(partners.rbegin(), partners.rend(), 0);
  const auto sums_on = [&](int threads) {
    const auto state = context.space->allocate(bits, context.precision, threads);
    state->write(0, values);
    state->apply_matrix(bits, std::vector{1, 5}, {}, std::span(values).first(16), nullptr);
    state->swap_bits(partners, values[0], nullptr);
    state->write_image(bits, bits - 1, std::vector<kernels::ImageTerm>{{5, 6, 0.3, true}, {9, 3, 0.1, false}},
                       nullptr);
    std::vector<double> sums(values.size() / 2);
    state->marginal(bits, sums.size() - 1, {}, sums, nullptr);
    return sums;
  };
  EXPECT_TRUE(sums_on(1) == sums_on(2));
}

TEST_P(KernelModule, AFailedAllocationIsAnErrorThatDoesNoHarm) {
  if (context.space->info().cuda_arch != 0) {
    EXPECT_THROW(dense::make_state(dense::max_qubits, context), DeviceAllocationError);
  } else {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "AddressSanitizer ends the program where `new` would throw";
#endif
    EXPECT_THROW(dense::make_state(dense::max_qubits, context), AllocationError);
  }
  const auto state = dense::make_state(1, context);
  state->apply(std::vector<Gate>{{.kind = GateKind::H, .targets = {0}}});
  EXPECT_NEAR(state->probability_of_one(0), 0.5, tolerance);
}

TEST_P(KernelModule, SwapBitsExchangesAnyPairsAndScales) {
  std::mt19937 random(1);
  for (const int bits : {0, 1, 3, 10, 11, 12, 13, 14, 15, 15}) {
    std::vector<int> partners(bits);
    std::iota(partners.begin(), partners.end(), 0);
    std::vector<int> shuffled = partners;
    std::shuffle(shuffled.begin(), shuffled.end(), random);
    for (int i = 1; i < bits; i += 2) {
      if (random() % 4 != 0) std::swap(partners[shuffled[i - 1]], partners[shuffled[i]]);
    }
    std::vector<Complex> values(std::size_t{1} << bits);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = {static_cast<double>(i), 1};
    const auto amplitudes = context.space->allocate(bits, context.precision, context.threads);
    amplitudes->write(0, values);
    amplitudes->swap_bits(partners, {0, 2}, nullptr);

    std::vector<std::uint64_t> toggles;
    toggles.reserve(partners.size());
    for (const int partner : partners) toggles.push_back(std::uint64_t{1} << partner);
    std::vector<Complex> found(values.size());
    amplitudes->read(0, toggles, found);
    for (Complex& value : values) value *= Complex(0, 2);
    EXPECT_TRUE(found == values) << bits << " bits";
  }
}

TEST_P(KernelModule, BytesAreCopiedAsTheyAre) {
  const std::size_t size = context.precision == Precision::Single ? 8 : 16;
  const auto amplitudes = context.space->allocate(1, context.precision, 1);
  amplitudes->write(0, std::vector<Complex>{{1, 2}, {3, 4}});
  std::vector<std::byte> first(size);
  std::vector<std::byte> second(size);
  amplitudes->read_bytes(0, first);
  amplitudes->read_bytes(size, second);
  amplitudes->write_bytes(0, second);
  amplitudes->write_bytes(size, first);
  std::vector<Complex> found(2);
  amplitudes->read(0, std::vector<std::uint64_t>{1}, found);
  EXPECT_EQ(found, (std::vector<Complex>{{3, 4}, {1, 2}}));
  EXPECT_EQ(amplitudes->host_bytes() == nullptr, context.space->info().cuda_arch != 0);
}

TEST_P(KernelModule, PuttingAStateInOrderLeavesItsTrueAmplitudesInMemory) {
  for (const std::uint32_t width : {9U, 13U, 15U}) {
    std::vector<Gate> gates = RandomCircuits(width).gates(width, 60, {});
    for (Qubit q = 1; q < width; q += 1 + q % 5 / 4)
      gates.push_back({.kind = GateKind::Swap, .targets = {q - 1, q}});
    auto memory = context.space->allocate(static_cast<int>(width), context.precision, context.threads);
    kernels::Amplitudes& amplitudes = *memory;
    const auto state = dense::make_state_in(std::move(memory), false, width, context);
    state->apply(gates);
    state->put_in_order();

    std::vector<std::uint64_t> toggles;
    for (Qubit q = 0; q < width; ++q) toggles.push_back(std::uint64_t{1} << q);
    StateVector found(std::size_t{1} << width);
    amplitudes.read(0, toggles, found);
    const StateVector expected = reference_state(width, gates);
    EXPECT_TRUE(states_agree(found, expected, tolerance)) << width;
    EXPECT_TRUE(states_agree(amplitudes_of(*state), expected, tolerance)) << width;
  }
}

INSTANTIATE_TEST_SUITE_P(, KernelModule, OnEverySpace::all(), OnEverySpace::name);

/// Reads far outside a state, and then tries to use the device again.
[[noreturn]] void lose_the_device() {
  try {
    const auto amplitudes = machine::cuda_module().allocate(10, Precision::Double, 1);
    std::vector<Complex> values(1);
    amplitudes->read(std::uint64_t{1} << 40, {}, values);
  } catch (const DeviceError& error) {
    std::cerr << "first: " << error.what() << '\n';
  }
  try {
    machine::cuda_module().allocate(10, Precision::Double, 1);
  } catch (const DeviceError& error) {
    std::cerr << "again: " << error.what() << '\n';
  }
  std::exit(4);  // NOLINT(concurrency-mt-unsafe): the exit handlers are part of the test.
}

TEST(CudaModule, AStickyErrorNamesItsKernelAndEndsTheUseOfTheDevice) {
  PSIFOS_NEED_GPU();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(lose_the_device(), ::testing::ExitedWithCode(4),
              "first: .*psifos::dense::read.*illegal.*again: .*psifos::dense::read");
}

// Indices pass 2^32 here, and every amplitude takes part.
TEST(CudaModule, ThirtyThreeEntangledQubitsAreRightInSinglePrecision) {
  constexpr std::uint32_t width = 33;
  PSIFOS_NEED_GPU();
  kernels::Module& module = machine::cuda_module();
  if (static_cast<double>(module.free_device_bytes()) < 1.01 * state_vector_bytes(width, Precision::Single)) {
    GTEST_SKIP() << "the GPU has less than 64 GiB free";
  }
  const auto angle = [](Qubit qubit) { return 0.4 + 0.05 * qubit; };
  std::vector<Gate> gates;
  for (Qubit q = 0; q < width; ++q)
    gates.push_back({.kind = GateKind::RY, .targets = {q}, .angles = {{angle(q)}}});
  for (Qubit q = 1; q < width; ++q)
    gates.push_back({.kind = GateKind::X, .targets = {q}, .controls = {{q - 1}}});
  const auto state = dense::make_state(width, {.space = &module, .precision = Precision::Single});
  state->apply(gates);

  // Qubit q is the parity of the first q + 1 rotations.
  double bias = 1;
  for (Qubit q = 0; q < width; ++q) {
    bias *= std::cos(angle(q));
    EXPECT_NEAR(state->probability_of_one(q), (1 - bias) / 2, 1e-5) << "qubit " << q;
  }
  constexpr std::uint64_t shots = 20'000;
  std::vector<double> flips(width);
  for (const auto& [outcome, count] : sample_counts(*state, first_qubits(width), shots, 1)) {
    for (Qubit q = 1; q < width; ++q)
      flips[q] += outcome[width - 1 - q] != outcome[width - q] ? static_cast<double>(count) : 0;
  }
  for (Qubit q = 1; q < width; ++q) {
    const double expected = (1 - std::cos(angle(q))) / 2;
    EXPECT_NEAR(flips[q] / shots, expected, 5 * std::sqrt(expected * (1 - expected) / shots))
        << "qubit " << q;
  }

  // Undoing it all needs every phase to be right too.
  std::reverse(gates.begin(), gates.end());
  for (Gate& gate : gates) gate.power = -1;
  gates.push_back({.kind = GateKind::X, .targets = {width - 1}});
  state->apply(gates);
  EXPECT_EQ(sample_counts(*state, first_qubits(width), 1000, 1),
            (Counts{{"1" + std::string(width - 1, '0'), 1000}}));
}

}  // namespace
}  // namespace psifos::test
