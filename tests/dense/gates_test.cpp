#include <numbers>

#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/graph.hpp"
#include "support/compare.hpp"
#include "support/random_circuits.hpp"

namespace psifos::test {
namespace {

class DenseGates : public OnEverySpace {
 protected:
  ::testing::AssertionResult agrees(std::uint32_t num_qubits, const std::vector<Gate>& gates) {
    const auto state = dense::make_state(num_qubits, context);
    state->apply(gates);
    return states_agree(amplitudes_of(*state), reference_state(num_qubits, gates), tolerance);
  }
};

Gate general(Qubit target, RandomCircuits& random) {
  return {.kind = GateKind::U,
          .targets = {target},
          .angles = {{random.angle()}, {random.angle()}, {random.angle()}}};
}

Gate cx(Qubit control, Qubit target) {
  return {.kind = GateKind::X, .targets = {target}, .controls = {{control}}};
}

/// A general gate on every qubit, so that no later gate meets a qubit whose value is known.
std::vector<Gate> spread(std::uint32_t num_qubits, RandomCircuits& random) {
  std::vector<Gate> gates;
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) gates.push_back(general(qubit, random));
  return gates;
}

void append(std::vector<Gate>& gates, const std::vector<Gate>& more) {
  gates.insert(gates.end(), more.begin(), more.end());
}

TEST_P(DenseGates, RandomCircuitsAgreeFromOneQubitToWellPastATile) {
  for (std::uint32_t num_qubits = 1; num_qubits <= 17; ++num_qubits) {
    for (std::uint64_t seed = 0; seed < (num_qubits <= 13 ? 6 : 2); ++seed) {
      RandomCircuits random(100 * std::uint64_t{num_qubits} + seed);
      // Odd seeds start from a full state and leave out controls and wide matrices.
      const bool full = seed % 2 == 1;
      std::vector<Gate> gates = spread(full ? num_qubits : 0, random);
      append(gates, random.gates(num_qubits, 150,
                                 {.max_controls = full ? 0U : 3U, .max_matrix_qubits = full ? 2U : 4U}));
      ASSERT_TRUE(agrees(num_qubits, gates)) << num_qubits << " qubits, seed " << seed;
    }
  }
}

TEST_P(DenseGates, AStateWideEnoughForLargeTilesAgrees) {
  RandomCircuits random(13);
  std::vector<Gate> gates = spread(20, random);
  append(gates, random.gates(20, 40, {.max_controls = 1, .max_matrix_qubits = 2}));
  EXPECT_TRUE(agrees(20, gates));
}

TEST_P(DenseGates, AnyNumberOfControlsWorksWhereverTheyAreHeld) {
  const std::vector kinds{GateKind::X, GateKind::Y,    GateKind::Z,   GateKind::H,          GateKind::Phase,
                          GateKind::U, GateKind::Swap, GateKind::RZZ, GateKind::GlobalPhase};
  for (const std::uint32_t controls : {1, 2, 4, 13}) {
    RandomCircuits random(controls);
    std::vector<Gate> gates = spread(15, random);
    append(gates, random.gates(15, 300, {.kinds = kinds, .max_controls = controls, .powers = false}));
    ASSERT_TRUE(agrees(15, gates)) << controls << " controls";
  }
}

TEST_P(DenseGates, PhasesBetweenAllPairsNeedSeveralTables) {
  RandomCircuits random(7);
  std::vector<Gate> gates = spread(16, random);
  for (const Qubit target : random.qubits(16, 16)) {
    for (Qubit other = 0; other < 16; ++other) {
      if (other == target) continue;
      gates.push_back({.kind = GateKind::Phase,
                       .targets = {target},
                       .controls = {{other}},
                       .angles = {{random.angle()}}});
    }
    gates.push_back(general(target, random));
  }
  EXPECT_TRUE(agrees(16, gates));
}

TEST_P(DenseGates, RunsOnOnePairFuseIntoPhasesOrAMatrix) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomCircuits random(seed);
    std::vector<Gate> gates;
    for (int run = 0; run < 30; ++run) {
      const std::vector<Qubit> pair = random.qubits(2, 8);
      for (std::uint32_t link = random.below(4); link < 4; ++link) {
        const std::uint32_t side = random.below(4) / 3;
        gates.push_back(cx(pair[side], pair[1 - side]));
        const Qubit target = pair[random.below(2)];
        const Gate phase{.kind = GateKind::RZ, .targets = {target}, .angles = {{random.angle()}}};
        gates.push_back(random.below(2) == 0 ? phase : general(target, random));
      }
    }
    ASSERT_TRUE(agrees(8, gates)) << "seed " << seed;
  }
}

/// A unitary on two qubits: a general one, or one with repeated eigenvalues, exact zeros or nearly so.
Matrix awkward_pair(RandomCircuits& random) {
  const std::array kinds{GateKind::ISwap, GateKind::Swap, GateKind::RXX, GateKind::RYY, GateKind::RZX};
  const std::uint32_t choice = random.below(2 * kinds.size());
  if (choice >= kinds.size()) return random.unitary(2);
  const double offset = std::pow(10.0, -static_cast<double>(random.below(18)));
  return target_matrix(
      {.kind = kinds[choice], .angles = {{random.below(4) * std::numbers::pi / 2 + offset}}});
}

TEST_P(DenseGates, LayersOfPairsAgreeInTheirFactoredForm) {
  constexpr std::uint32_t num_qubits = dense::fewest_qubits_to_factor;
  RandomCircuits random(11);
  std::vector<Gate> gates = spread(num_qubits, random);
  for (int layer = 0; layer < 12; ++layer) {
    const std::vector<Qubit> order = random.qubits(num_qubits, num_qubits);
    for (std::uint32_t i = 0; i < num_qubits; i += 2) {
      Matrix matrix = awkward_pair(random);
      if (random.below(16) == 0) matrix(0, 0) *= 0.9;
      gates.push_back({.kind = GateKind::Matrix,
                       .targets = {order[i], order[i + 1]},
                       .matrix = std::make_shared<Matrix>(matrix)});
    }
    append(gates, random.gates(num_qubits, 1));
  }
  EXPECT_TRUE(agrees(num_qubits, gates));
}

TEST(PairFactors, NearlyEveryGeneralPairInAChainFactorsAndNoOtherMatrixDoes) {
  RandomCircuits random(12);
  std::array after{dense::identity2, dense::identity2};
  int factored = 0;
  for (int i = 0; i < 1000; ++i) {
    dense::Matrix4 matrix{};
    // Half of the draws are permutations with phases.
    while (matrix[0] * matrix[1] == 0.0) std::ranges::copy(random.unitary(2).entries(), matrix.begin());
    matrix = dense::product(matrix, dense::kronecker(after[0], after[1]));
    if (const auto pair = dense::factor_pair(matrix)) {
      ++factored;
      after = pair->after;
    }
    matrix[i % 16] += 1e-12;
    ASSERT_FALSE(dense::factor_pair(matrix));
  }
  EXPECT_GT(factored, 990);
}

TEST_P(DenseGates, RotationsNearAHalfTurnNeitherOverflowNorLoseAccuracy) {
  RandomCircuits random(3);
  std::vector<Gate> gates = spread(8, random);
  for (int i = 0; i < 200; ++i) {
    const double offset = std::pow(10.0, -static_cast<double>(random.below(18)));
    const std::vector<Qubit> three = random.qubits(3, 8);
    gates.push_back(
        {.kind = GateKind::U,
         .targets = {three[0]},
         .angles = {{i % 4 == 0 ? offset : std::numbers::pi - offset}, {random.angle()}, {random.angle()}}});
    gates.push_back({.kind = GateKind::T, .targets = {three[0]}, .controls = {{three[1]}, {three[2]}}});
  }
  EXPECT_TRUE(agrees(8, gates));
}

TEST_P(DenseGates, MatricesNeedNotBeUnitary) {
  RandomCircuits random(5);
  std::vector<Gate> gates = spread(14, random);
  for (int i = 0; i < 40; ++i) {
    const std::uint32_t width = 1 + random.below(3);
    Matrix matrix = random.unitary(width);
    for (std::size_t row = 0; row < matrix.size(); ++row) matrix(row, 0) *= 0.7;
    gates.push_back({.kind = GateKind::Matrix,
                     .targets = random.qubits(width, 14),
                     .matrix = std::make_shared<Matrix>(matrix)});
    append(gates, random.gates(14, 2));
  }
  EXPECT_TRUE(agrees(14, gates));
}

TEST_P(DenseGates, CircuitsLongerThanThePlanningWindowAgree) {
  RandomCircuits random(9);
  const auto gates = random.gates(
      7, 60'000, {.kinds = {GateKind::H, GateKind::X, GateKind::T}, .max_controls = 2, .powers = false});
  tolerance *= 10;
  EXPECT_TRUE(agrees(7, gates));
}

TEST_P(DenseGates, AStateTakenOverFromAnotherEngineGoesOn) {
  for (const std::uint32_t num_qubits : {1, 3, 14}) {
    RandomCircuits random(num_qubits);
    ReferenceState reference(num_qubits);
    reference.apply(spread(num_qubits, random));
    const auto state = dense::make_state(num_qubits, context, [&](const AmplitudeSink& sink) {
      const std::span<const Complex> all = reference.vector();
      sink(all.first(1));
      sink(all.subspan(1));
    });
    const std::vector<Gate> gates = random.gates(num_qubits, 60);
    state->apply(gates);
    reference.apply(gates);
    ASSERT_TRUE(states_agree(amplitudes_of(*state), reference.vector(), tolerance))
        << num_qubits << " qubits";
  }
}

INSTANTIATE_TEST_SUITE_P(, DenseGates, OnEverySpace::all(), OnEverySpace::name);

}  // namespace
}  // namespace psifos::test
