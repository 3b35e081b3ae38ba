#include "engines/dense/drift.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "circuit/pauli_rotation.hpp"
#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "support/compare.hpp"

namespace psifos::test {
namespace {

TEST(Dither, GivesNeighbouringFloatsThatAreRightOnAverage) {
  constexpr std::size_t count = 10000;
  for (const double value : {0.1, -0.99991550119, 3e9 + 1, 1.0, 0.0, -0.375}) {
    std::vector<double> drawn(count, value);
    dense::dither(drawn, 0, 1, 2);
    const double step = std::abs(value) * 0x1p-23;
    double error = 0;
    for (const double each : drawn) {
      ASSERT_EQ(each, static_cast<float>(each));
      ASSERT_LE(std::abs(each - value), static_cast<float>(value) == value ? 0 : step);
      error += each - value;
    }
    EXPECT_LE(std::abs(error / count), step / 50) << value;
  }
}

using DenseDrift = OnEverySpace;

constexpr std::uint32_t few_qubits = 6;

Gate like_matrix(const std::vector<Qubit>& targets, double growth) {
  const std::size_t size = std::size_t{1} << targets.size();
  auto matrix = std::make_shared<Matrix>(size);
  for (std::size_t row = 0; row < size; ++row) {
    (*matrix)(row, row) = growth * std::cos(0.017);
    (*matrix)(row, size - 1 - row) = Complex(0, growth * std::sin(0.017));
  }
  return {.kind = GateKind::Matrix, .targets = targets, .matrix = matrix};
}

/// Two angles, a Pauli rotation, and a matrix that fits a stage or one that does not, again and again.
std::vector<Gate> like_steps(int steps, double growth) {
  const std::array matrices{like_matrix({0, 2, 3}, growth), like_matrix(first_qubits(few_qubits), growth)};
  const std::vector<Gate> rotation = lowered({{{0, Axis::X}, {1, Axis::Z}, {4, Axis::Y}}, {0.011}, {}});
  std::vector<Gate> gates;
  for (int step = 0; step < steps; ++step) {
    for (Qubit q = 0; q < few_qubits; ++q) {
      gates.push_back({.kind = GateKind::RX, .targets = {q}, .angles = {{0.01}}});
      gates.push_back({.kind = GateKind::RZZ, .targets = {q, (q + 1) % few_qubits}, .angles = {{0.013}}});
    }
    gates.insert(gates.end(), rotation.begin(), rotation.end());
    gates.push_back(matrices.at(step % 2));
  }
  return gates;
}

double squared_norm_of(const StateVector& vector) {
  return std::transform_reduce(vector.begin(), vector.end(), 0.0, std::plus(),
                               [](Complex amplitude) { return std::norm(amplitude); });
}

TEST_P(DenseDrift, AKnownNormIsKept) {
  const std::vector<Gate> gates = like_steps(1000, 1);
  const auto state = dense::make_state(few_qubits, context);
  state->control_drift({.squared_norm = 1});
  state->apply(gates);
  const auto copy = state->clone();
  EXPECT_NEAR(squared_norm_of(amplitudes_of(*copy)), 1, 1e-11);
  EXPECT_NEAR(copy->expectations(std::vector<PauliString>(1))[0], 1, 1e-11);
  EXPECT_TRUE(states_agree(amplitudes_of(*copy), reference_state(few_qubits, gates), tolerance));
}

TEST_P(DenseDrift, MatricesThatChangeTheNormStillDo) {
  const std::vector<Gate> gates = like_steps(1000, 0.999);
  const auto state = dense::make_state(few_qubits, context);
  state->apply(gates);
  EXPECT_NEAR(state->expectations(std::vector<PauliString>(1))[0], std::pow(0.999, 2000), tolerance);
  EXPECT_TRUE(states_agree(amplitudes_of(*state), reference_state(few_qubits, gates), tolerance));
}

INSTANTIATE_TEST_SUITE_P(, DenseDrift, OnEverySpace::all(), OnEverySpace::name);

}  // namespace
}  // namespace psifos::test
