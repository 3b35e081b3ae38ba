#include "circuit/rotation_finder.hpp"

#include <gtest/gtest.h>

#include "support/compare.hpp"
#include "support/ladders.hpp"

namespace psifos::test {
namespace {

bool never_open(const Gate& /*gate*/) {
  return false;
}

/// What the kept gates stand for.
std::vector<Gate> written_out(std::span<const Gate> gates, std::span<const KeptGate> kept) {
  std::vector<Gate> all;
  for (const KeptGate& each : kept) {
    const Gate& gate = gates[each.index];
    if (!each.axis) {
      all.push_back(gate);
      continue;
    }
    const double angle = gate.power * gate.angles[0].value;
    if (gate.kind == GateKind::Phase) all.push_back({GateKind::GlobalPhase, {}, {}, {{angle / 2}}});
    for (const Gate& part :
         lowered({each.axis->string(), {each.axis->negative ? -angle : angle}, gate.controls}))
      all.push_back(part);
  }
  return all;
}

TEST(RotationFinder, KeepsTheUnitaryAndItsPhaseAtAnyValuesOfTheOpenAngles) {
  constexpr std::uint32_t num_qubits = 6;
  std::size_t given = 0;
  std::size_t left = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    RandomCircuits random(seed);
    std::vector<Gate> gates = random.gates(num_qubits, 10, {.kinds = {GateKind::U}, .max_controls = 0});
    for (int part = 0; part < 3; ++part) {
      for (const Gate& gate : random_ladders(random, num_qubits, 2)) gates.push_back(gate);
      for (const Gate& gate : random.gates(num_qubits, random.below(3))) gates.push_back(gate);
    }
    for (Gate& gate : gates) gate.label = random.below(8) == 0 ? 1 : 0;
    const auto is_open = [](const Gate& gate) { return gate.label == 1; };
    const std::vector<KeptGate> kept = find_rotations(gates, is_open);
    for (Gate& gate : gates) {
      for (Angle& angle : gate.angles) angle.value += is_open(gate) ? 0.3 : 0;
    }
    ASSERT_TRUE(states_agree(reference_state(num_qubits, written_out(gates, kept)),
                             reference_state(num_qubits, gates), 1e-12))
        << "seed " << seed;
    given += gates.size();
    left += kept.size();
  }
  EXPECT_LT(2 * left, given);
}

TEST(RotationFinder, FindsEveryLadderOfALongListWhateverItsAngle) {
  constexpr std::uint32_t num_qubits = 64;
  RandomCircuits random(1);
  std::vector<Gate> gates;
  std::vector<PauliString> strings;
  for (int count = 0; count < 100; ++count) {
    const PauliString& string = strings.emplace_back(random_axis(random, 3 + random.below(62), num_qubits));
    const double angle = count % 3 * std::numbers::pi / 2;
    for (const Gate& gate :
         count % 2 == 0 ? lowered({string, {angle}, {}}) : ladder_with_quarter_turns(string, angle))
      gates.push_back(gate);
  }
  const std::vector<KeptGate> kept = find_rotations(gates, never_open);
  ASSERT_EQ(kept.size(), strings.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const PauliBits axis = kept[i].axis.value_or(PauliBits{});
    EXPECT_EQ(axis.string(), strings[i]);
    EXPECT_FALSE(axis.negative);
  }
}

TEST(RotationFinder, FindsLaddersThatShareTheirOuterGates) {
  const Gate outer{GateKind::X, {1}, {{0}}};
  const Gate inner{GateKind::X, {2}, {{1}}};
  const Gate turn{GateKind::RZ, {2}, {}, {{0.3}}};
  const Gate h{GateKind::H, {2}};
  const std::vector<KeptGate> kept =
      find_rotations(std::vector{outer, inner, turn, inner, h, inner, turn, inner, h, outer}, never_open);
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[0].axis, (PauliBits{0, 7}));
  EXPECT_EQ(kept[1].axis, (PauliBits{4, 3}));
}

TEST(RotationFinder, LeavesMostOfACircuitThatItsInverseFollows) {
  constexpr std::uint32_t num_qubits = 12;
  std::vector<Gate> gates;
  for (int layer = 0; layer < 4; ++layer) {
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit) gates.push_back({GateKind::RY, {qubit}, {}, {{0.3}}});
    for (Qubit qubit = 1; qubit < num_qubits; ++qubit) gates.push_back({GateKind::X, {qubit}, {{qubit - 1}}});
  }
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) gates.push_back({GateKind::RZ, {qubit}, {}, {{0.3}}});
  for (std::size_t k = gates.size(); k-- > 0;) gates.push_back(gates[k]);
  const std::vector<KeptGate> kept = find_rotations(gates, never_open);
  EXPECT_LT(std::ranges::count_if(kept, [](const KeptGate& gate) { return gate.axis.has_value(); }), 16);
}

}  // namespace
}  // namespace psifos::test
