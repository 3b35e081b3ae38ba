#include <gtest/gtest.h>

#include "circuit/expression_node.hpp"
#include "circuit/nesting.hpp"
#include "engines/stabilizer/frames/lower_region.hpp"
#include "engines/stabilizer/frames/region_shots.hpp"
#include "engines/stabilizer/stabilizer.hpp"
#include "psifos/errors.hpp"
#include "support/random_circuits.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

using GateKind::H, GateKind::X, GateKind::Y, GateKind::Z;

/// Paulis and assignments under nested conditions.
Block feedback(RandomCircuits& random, std::uint32_t n, int depth) {
  Block block;
  for (std::uint32_t count = random.below(3); count > 0; --count) {
    block.emplace_back(Gate{std::array{X, Y, Z}[random.below(3)], {random.below(n)}});
  }
  if (random.below(4) == 0) block.emplace_back(Assign{{random.below(n)}, bits_equal(random.qubits(2, n), 1)});
  if (depth > 0) {
    block.emplace_back(If{bits_equal(random.qubits(1 + random.below(2), n), random.below(2)),
                          feedback(random, n, depth - 1), feedback(random, n, 0)});
  }
  return block;
}

Circuit with_feedback(std::uint64_t seed, std::uint32_t n) {
  RandomCircuits random(seed);
  Circuit circuit;
  circuit.num_qubits = circuit.num_bits = n;
  Block& operations = circuit.operations;
  for (int round = 0; round < 7; ++round) {
    for (const Gate& gate : random.clifford_gates(n, random.below(12))) operations.emplace_back(gate);
    const Qubit qubit = random.below(n);
    operations.push_back(random.below(3) == 0 ? Operation(Reset{qubit}) : Measure{qubit, random.below(n)});
    for (const Operation& operation : feedback(random, n, 2)) operations.push_back(operation);
  }
  return circuit;
}

ShotTable frames(const Region& region, std::uint64_t first, std::uint64_t count,
                 const StateContext& context = on_threads(1)) {
  EXPECT_TRUE(stabilizer::frames_can_carry(region.dynamic));
  Request request;
  request.shots = count;
  request.first_shot = first;
  request.random.seed = 7;
  return stabilizer::sample_frames({region, context, request, {}}).shots;
}

TEST(Frames, AgreeWithEveryBranchFollowed) {
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    const std::uint32_t n = 2 + seed % 4;
    const Circuit middle = with_feedback(seed, n);
    const std::vector<Gate> prefix = RandomCircuits(seed + 1000).clifford_gates(n, 15);
    std::vector<Measure> last;
    for (Bit bit = 0; bit < n; ++bit) last.push_back({bit, n + bit});
    last.push_back({0, 2 * n});
    Circuit whole = middle;
    whole.num_bits = 2 * n + 1;
    whole.operations.insert(whole.operations.begin(), prefix.begin(), prefix.end());
    whole.operations.insert(whole.operations.end(), last.begin(), last.end());

    const Region region{n, whole.num_bits, prefix, middle.operations, last};
    EXPECT_TRUE(counts_agree(counts_of(frames(region, 0, 3000)), reference_probabilities(whole))) << seed;
  }
}

TEST(Frames, AShotDoesNotDependOnThreadsOrTheRangeAskedFor) {
  const Circuit circuit = with_feedback(1, 5);
  const ShotTable all = frames(dynamic_region(circuit), 0, 2000);
  ASSERT_GT(counts_of(all).size(), 1);
  EXPECT_TRUE(frames(dynamic_region(circuit), 0, 20000) ==
              frames(dynamic_region(circuit), 0, 20000, on_threads(3)));
  for (const auto& [first, count] : {std::pair{0U, 1U}, {500U, 30U}, {512U, 512U}, {777U, 1223U}, {9U, 0U}}) {
    const ShotTable some = frames(dynamic_region(circuit), first, count);
    ASSERT_EQ(some.shots(), count);
    for (std::size_t shot = 0; shot < count; ++shot) ASSERT_EQ(some.row(shot)[0], all.row(first + shot)[0]);
  }
}

TEST(Frames, FormulasGiveTheShotsThatEveryBranchDoes) {
  int with_formulas = 0;
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    Circuit circuit = with_feedback(seed, 2 + seed % 4);
    for (Qubit qubit = 0; qubit < circuit.num_qubits; ++qubit)
      circuit.operations.emplace_back(Measure{qubit, circuit.num_bits++});
    // A square is true where its root is, but has no logic gates.
    RandomCircuits random(seed);
    const auto square = [&](Expression& expression) {
      if (random.below(3) == 0) return;
      const Expression root = make_cast(expression, integer_type);
      expression = make_operation(Operator::Multiply, root, root);
    };
    for (Operation& operation : circuit.operations) {
      for_each_nested(operation, [&](Operation& inner) {
        if (auto* choice = std::get_if<If>(&inner)) square(choice->condition);
        if (auto* assignment = std::get_if<Assign>(&inner)) square(assignment->value);
      });
    }
    const Region region = dynamic_region(circuit);
    with_formulas += stabilizer::lower_region(region).formulas.list.empty() ? 0 : 1;
    const ShotTable all = frames(region, 0, 3000, on_threads(2));
    EXPECT_TRUE(counts_agree(counts_of(all), reference_probabilities(circuit))) << seed;
    const ShotTable some = frames(region, 500, 30);
    for (std::size_t shot = 0; shot < 30; ++shot) ASSERT_EQ(some.row(shot)[0], all.row(500 + shot)[0]);
  }
  EXPECT_EQ(with_formulas, 60);
}

TEST(Frames, AnExpressionFaultsOnlyIfAShotReachesIt) {
  const Expression number = make_load({0, 1}, {Type::Uint, 2});
  const Expression six = make_constant(Value::of_integer(6));
  Circuit circuit;
  circuit.num_qubits = 2;
  circuit.num_bits = 5;
  const Assign quotient{{2, 3, 4}, make_operation(Operator::Divide, six, number)};
  const Assign never{{2}, make_operation(Operator::Divide, number, make_constant(Value::of_integer(0)))};
  circuit.operations = {Gate{H, {0}}, Gate{H, {1}}, Measure{0, 0}, Measure{1, 1}, If{number, {quotient}, {}}};
  const Probabilities expected{{"00000", 0.25}, {"11001", 0.25}, {"01110", 0.25}, {"01011", 0.25}};
  EXPECT_TRUE(counts_agree(counts_of(frames(dynamic_region(circuit), 0, 2000)), expected));
  circuit.operations.emplace_back(If{bits_equal(std::vector<Bit>{2, 3, 4}, 7), {never}, {}});
  EXPECT_TRUE(counts_agree(counts_of(frames(dynamic_region(circuit), 0, 2000)), expected));
  circuit.operations.emplace_back(quotient);
  EXPECT_THROW(frames(dynamic_region(circuit), 0, 20000, on_threads(2)), InputError);
}

TEST(Frames, FeedbackMakesAWideCatStateFromRandomParities) {
  constexpr Qubit n = 150;
  Circuit circuit;
  circuit.num_qubits = n + 1;
  circuit.num_bits = n;
  Block& operations = circuit.operations;
  for (Qubit q = 0; q < n; ++q) operations.emplace_back(Gate{H, {q}});
  for (Qubit q = 1; q < n; ++q) {
    const std::vector<Bit> bit{q};
    operations.insert(operations.end(), {Gate{X, {n}, {{q - 1}}}, Gate{X, {n}, {{q}}}, Measure{n, q},
                                         Reset{n}, If{bits_equal(bit, 1), {Gate{X, {q}}}, {}}});
  }
  for (Qubit q = 0; q < n; ++q) operations.emplace_back(Measure{q, q});
  EXPECT_TRUE(counts_agree(counts_of(frames(dynamic_region(circuit), 0, 1000)),
                           {{std::string(n, '0'), 0.5}, {std::string(n, '1'), 0.5}}));
}

TEST(Frames, LeaveOtherFeedbackToTheExecutor) {
  const std::vector<Bit> bit{0};
  for (const Operation& inner : Block{Gate{H, {1}}, Measure{1, 1}, Reset{1}, Loop{{Break{}}, ""}}) {
    const Block operations{Gate{H, {0}}, Measure{0, 0}, If{bits_equal(bit, 1), {}, {inner}}};
    EXPECT_FALSE(stabilizer::frames_can_carry(operations));
  }
}

}  // namespace
}  // namespace psifos::test
