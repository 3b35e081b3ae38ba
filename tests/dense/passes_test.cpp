#include "dense/gpu_shaped.hpp"
#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/fuser.hpp"
#include "engines/dense/turn_merger.hpp"
#include "support/compare.hpp"
#include "support/ladders.hpp"

// What stays inside a pass: Pauli rotations, CXs that addressing does, and matrices on several qubits.
namespace psifos::test {
namespace {

class DensePasses : public OnEverySpace {
 protected:
  std::unique_ptr<dense::StateVector> gpu_shaped_state(std::uint32_t num_qubits) {
    auto memory = context.space->allocate(static_cast<int>(num_qubits), context.precision, context.threads);
    return dense::make_state_in(std::make_unique<GpuShaped>(std::move(memory)), false, num_qubits, context);
  }

  /// On the space's own geometry and on a GPU's, and with a reading on the way.
  ::testing::AssertionResult agrees(std::uint32_t num_qubits, std::span<const Gate> gates) {
    const StateVector expected = reference_state(num_qubits, gates);
    const auto own = dense::make_state(num_qubits, context);
    own->apply(gates.first(gates.size() / 3));
    own->flush();
    own->apply(gates.subspan(gates.size() / 3));
    ::testing::AssertionResult result = states_agree(amplitudes_of(*own), expected, tolerance);
    if (!result || num_qubits < 11) return result;
    const auto shaped = gpu_shaped_state(num_qubits);
    shaped->apply(gates);
    return states_agree(amplitudes_of(*shaped), expected, tolerance) << " on a GPU's geometry";
  }
};

void extend(std::vector<Gate>& gates, const std::vector<Gate>& more) {
  gates.insert(gates.end(), more.begin(), more.end());
}

Gate link(Qubit control, Qubit target) {
  return {.kind = GateKind::X, .targets = {target}, .controls = {{control}}};
}

std::vector<Gate> layer(std::uint32_t num_qubits, RandomCircuits& random) {
  std::vector<Gate> gates;
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    gates.push_back({GateKind::RY, {qubit}, {}, {{0.1 + 0.01 * random.below(290)}}});
    gates.push_back({GateKind::RZ, {qubit}, {}, {{random.angle()}}});
  }
  return gates;
}

std::vector<Gate> rings(std::uint32_t num_qubits, int layers, RandomCircuits& random) {
  std::vector<Gate> gates;
  for (int count = 0; count < layers; ++count) {
    extend(gates, layer(num_qubits, random));
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit) gates.push_back(link(qubit, (qubit + 1) % num_qubits));
  }
  return gates;
}

TEST_P(DensePasses, PauliRotationsOfAnyWeightAgreeAmongOtherGates) {
  for (const std::uint32_t num_qubits : {2, 3, 5, 8, 11, 13}) {
    for (std::uint64_t seed = 0; seed < (num_qubits < 11 ? 8 : 3); ++seed) {
      RandomCircuits random(100 * std::uint64_t{num_qubits} + seed);
      // Even seeds begin on qubits whose values are known.
      std::vector<Gate> gates =
          seed % 2 == 0 ? random.gates(num_qubits, 3, {.kinds = {GateKind::X}}) : layer(num_qubits, random);
      for (int part = 0; part < 3; ++part) {
        extend(gates, random_ladders(random, num_qubits, 3));
        extend(gates, random.gates(num_qubits, random.below(8)));
      }
      ASSERT_TRUE(agrees(num_qubits, gates)) << num_qubits << " qubits, seed " << seed;
    }
  }
}

TEST_P(DensePasses, RotationsThatFlipMoreQubitsThanATileHasShareAPass) {
  constexpr std::uint32_t num_qubits = 14;
  RandomCircuits random(1);
  std::vector<Gate> gates;
  for (int count = 0; count < 8; ++count) {
    PauliString string;
    const Qubit left_out = random.below(num_qubits);
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit)
      string.push_back({qubit, qubit == left_out ? Axis::Z : static_cast<Axis>(random.below(2))});
    extend(gates, lowered({string, {random.angle()}, {}}));
  }
  EXPECT_TRUE(agrees(num_qubits, gates));

  const auto state = dense::make_state(num_qubits, context);
  dense::take_work_done();
  state->apply(gates);
  state->flush();
  EXPECT_LE(dense::take_work_done().passes, 2);
}

TEST_P(DensePasses, NetworksOfCxAgreeWhereverAddressingDoesThem) {
  for (const std::uint32_t num_qubits : {4, 9, 13, 14}) {
    for (std::uint64_t seed = 0; seed < (num_qubits < 14 ? 4 : 2); ++seed) {
      RandomCircuits random(100 * std::uint64_t{num_qubits} + seed);
      std::vector<Gate> gates;
      for (int depth = 0; depth < 5; ++depth) {
        extend(gates, layer(num_qubits, random));
        // A ring, whose order is the qubits' own or any; then links at random, among phases and other flips.
        const std::vector<Qubit> order =
            seed % 2 == 0 ? first_qubits(num_qubits) : random.qubits(num_qubits, num_qubits);
        for (Qubit k = 0; k < num_qubits; ++k) gates.push_back(link(order[k], order[(k + 1) % num_qubits]));
        for (std::uint32_t extra = seed < 2 ? 0 : random.below(2 * num_qubits); extra > 0; --extra) {
          const std::vector<Qubit> pair = random.qubits(2, num_qubits);
          gates.push_back(link(pair[0], pair[1]));
          if (random.below(4) == 0)
            gates.push_back(
                random.gate(num_qubits, {.kinds = {GateKind::X, GateKind::T}, .max_controls = 2}));
        }
      }
      ASSERT_TRUE(agrees(num_qubits, gates)) << num_qubits << " qubits, seed " << seed;
    }
  }
}

TEST_P(DensePasses, MatricesOnUpToSixQubitsAgreeUnderAnyControls) {
  for (const std::uint32_t num_qubits : {6, 12}) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      RandomCircuits random(100 * std::uint64_t{num_qubits} + seed);
      std::vector<Gate> gates = layer(seed % 2 == 0 ? 0 : num_qubits, random);
      for (int part = 0; part < 6; ++part) {
        extend(gates, random.gates(num_qubits, 3,
                                   {.kinds = {GateKind::Matrix, GateKind::Matrix, GateKind::ISwap},
                                    .max_controls = part % 2 == 0 ? 0U : 3U,
                                    .max_matrix_qubits = 6,
                                    .powers = false}));
        extend(gates, random.gates(num_qubits, 4));
      }
      ASSERT_TRUE(agrees(num_qubits, gates)) << num_qubits << " qubits, seed " << seed;
    }
  }
}

TEST_P(DensePasses, UnitariesOnUpToFiveQubitsDoNotEndAPass) {
  constexpr std::uint32_t num_qubits = 12;
  constexpr std::uint32_t used = 7;
  RandomCircuits random(2);
  std::vector<Gate> gates;
  for (std::uint32_t width = 2; width <= 5; ++width) {
    for (std::uint32_t count = 0; count < 6; ++count) {
      std::vector<Qubit> qubits = random.qubits(width + count % 2, used);
      std::vector<Control> controls;
      if (qubits.size() > width) controls.push_back({qubits.back(), count != 1});
      qubits.resize(width);
      extend(gates, layer(used, random));
      gates.push_back(
          {GateKind::Matrix, qubits, controls, {}, std::make_shared<Matrix>(random.unitary(width))});
    }
  }
  EXPECT_TRUE(agrees(num_qubits, gates));
  const auto state = dense::make_state(num_qubits, context);
  dense::take_work_done();
  state->apply(gates);
  state->flush();
  EXPECT_EQ(dense::take_work_done().passes, 1);
}

/// Layers of general gates on one qubit, between phases on random pairs.
std::vector<Gate> turns_among_phases(std::uint32_t num_qubits, int layers, RandomCircuits& random) {
  std::vector<Gate> gates;
  for (int count = 0; count < layers; ++count) {
    for (const Qubit qubit : random.qubits(num_qubits - random.below(3), num_qubits))
      gates.push_back({GateKind::U, {qubit}, {}, {{random.angle()}, {random.angle()}, {random.angle()}}});
    for (std::uint32_t pairs = random.below(2 * num_qubits); pairs > 0; --pairs)
      gates.push_back({GateKind::RZZ, random.qubits(2, num_qubits), {}, {{random.angle()}}});
  }
  return gates;
}

TEST_P(DensePasses, MergedTurnsAgree) {
  for (const std::uint32_t num_qubits : {11, 13}) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      RandomCircuits random(100 * std::uint64_t{num_qubits} + seed);
      ASSERT_TRUE(agrees(num_qubits, turns_among_phases(num_qubits, 6, random)))
          << num_qubits << " qubits, seed " << seed;
    }
  }
}

// A GPU keeps only a short pass in its constant memory.
TEST_P(DensePasses, AVeryLongPassAgrees) {
  RandomCircuits random(5);
  EXPECT_TRUE(agrees(8, turns_among_phases(8, 60, random)));
}

INSTANTIATE_TEST_SUITE_P(, DensePasses, OnEverySpace::all(), OnEverySpace::name);

TEST(DenseSchedule, TurnsMergeOnlyWhereTheyMayMove) {
  const auto merged = [](std::initializer_list<int> codes) {
    kernels::Pass pass;
    pass.coefficients = {0.5};
    pass.tables = {0, 1};
    for (const int code : codes) pass.instructions.push_back({.code = static_cast<std::uint8_t>(code)});
    pass.stages.emplace_back().end = static_cast<std::uint32_t>(codes.size());
    dense::merge_turns(pass, 0);
    std::vector<int> heads;
    for (std::size_t i = 0; i < pass.instructions.size(); i += 1 + pass.instructions[i].more)
      heads.push_back(pass.instructions[i].code);
    return heads;
  };
  using enum kernels::Code;
  using Codes = std::vector<int>;
  constexpr int ends = kernels::pair_index(0, 2);
  EXPECT_EQ(merged({PairPhase + ends, Turn, Turn + 1, Turn + 2}), (Codes{TwinTurn + ends, Turn + 1}));
  EXPECT_EQ(merged({Turn, PairPhase + ends, Turn + 2}), (Codes{Turn, TiedTurn + 2 * ends + 1}));
  EXPECT_EQ(merged({Shear + 2, Phase + 2, Shear, Phase, Shear, Phase}),
            (Codes{LateTwinTurn + ends, LateTurn}));
  EXPECT_EQ(merged({Turn, Flip + 1, Turn + 2}), (Codes{Turn, Flip + 1, Turn + 2}));
}

TEST(DenseSchedule, TheStringsOfAnExcitationAreOneStep) {
  dense::Fuser fuser(12, 3);
  for (const std::array<Qubit, 4>& qubits :
       {std::array<Qubit, 4>{0, 3, 6, 11}, {0, 3, 7, 10}, {1, 2, 6, 11}}) {
    for (const PauliRotation& rotation : double_excitation(qubits, 0.4)) {
      for (const Gate& gate : ladder_with_quarter_turns(rotation.string, rotation.angle.value))
        fuser.add(gate);
    }
  }
  const dense::Graph& graph = fuser.flush();
  ASSERT_EQ(graph.nodes().size(), 3);
  for (const dense::Node& node : graph.nodes()) EXPECT_EQ(graph.rotation(node).parts.size(), 8);
}

TEST(DenseSchedule, LargeMatricesFillTheQueueByTheirSize) {
  dense::Fuser fuser(5, 5);
  const Gate gate{GateKind::Matrix, first_qubits(5), {}, {}, std::make_shared<Matrix>(32)};
  for (int count = 0; count < 10; ++count) fuser.add(gate);
  EXPECT_EQ(fuser.num_nodes(), 10 * (1 + 1024 / 16));
}

TEST(DenseSchedule, OneSweepOfTheWiresServesTwoRingsOfCx) {
  constexpr std::uint32_t num_qubits = 30;
  constexpr int layers = 20;
  RandomCircuits random(3);
  const std::vector<Gate> gates = rings(num_qubits, layers, random);
  // Beside its lowest bits, a tile has room for at least 8 wires, so a sweep takes up to 4 passes.
  for (const SpaceKind space : {SpaceKind::Cpu, SpaceKind::Gpu})
    EXPECT_LE(dense::estimate_work(num_qubits, gates, space, false).passes, 4 * (layers / 2 + 1));
}

}  // namespace
}  // namespace psifos::test
