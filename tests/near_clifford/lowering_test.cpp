#include <gmock/gmock.h>

#include <numbers>

#include "circuit/channels.hpp"
#include "circuit/expression_node.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/kraus.hpp"
#include "circuit/record/census.hpp"
#include "circuit/record/clifford_mixture.hpp"
#include "circuit/record/gates.hpp"
#include "circuit/record/lower.hpp"
#include "formats/qasm/qasm.hpp"
#include "near_clifford/noisy_circuits.hpp"
#include "noise/mixed_reference.hpp"
#include "psifos/errors.hpp"
#include "support/compare.hpp"
#include "support/record_reference.hpp"

namespace psifos::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

record::Lowered lowered(const Circuit& circuit) {
  return record::lower(
      {.num_qubits = circuit.num_qubits, .num_bits = circuit.num_bits, .dynamic = circuit.operations});
}

Circuit qasm3(const std::string& body) {
  return parse_qasm("OPENQASM 3.0; include \"stdgates.inc\";" + body, "test.qasm");
}

record::Census census_of(const record::Block& block) {
  return record::census_of({.instructions = block});
}

Gate gate_of(const CliffordStep& step) {
  using enum CliffordStep::Kind;
  if (step.kind == Swap) return {GateKind::Swap, {step.first, step.second}};
  if (step.kind >= CX) return {step.kind == CX ? GateKind::X : GateKind::Z, {step.second}, {{step.first}}};
  return {std::array{GateKind::X, GateKind::Z, GateKind::H, GateKind::S}[static_cast<int>(step.kind)],
          {step.first}};
}

std::vector<Gate> gates_of(const record::Instruction& instruction) {
  if (const auto* rotation = std::get_if<record::Rotation>(&instruction))
    return psifos::lowered({rotation->axis, {rotation->angle}, {}});
  std::vector<Gate> gates;
  for (const CliffordStep& step : std::get<record::Cliffords>(instruction).steps)
    gates.push_back(gate_of(step));
  return gates;
}

/// The two act alike on a general state, but for a phase.
::testing::AssertionResult acts_as(const record::Block& block, const Gate& gate, std::uint32_t num_qubits) {
  std::vector<Gate> general;
  for (Qubit step = 0; step < 2 * num_qubits; ++step) {
    general.push_back({GateKind::U, {step % num_qubits}, {}, {{0.7 + step}, {0.3 * step}, {1.9}}});
    general.push_back({GateKind::RZX, {step % num_qubits, (step + 1) % num_qubits}, {}, {{0.9}}});
  }
  ReferenceState expected(reference_state(num_qubits, general));
  ReferenceState found = expected;
  expected.apply({&gate, 1});
  for (const record::Instruction& instruction : block) found.apply(gates_of(instruction));
  Complex phase = 0;
  for (std::size_t index = 0; index < found.vector().size(); ++index)
    phase += expected.vector()[index] * std::conj(found.vector()[index]);
  StateVector aligned = found.vector();
  for (Complex& amplitude : aligned) amplitude *= phase;
  return states_agree(aligned, expected.vector(), 1e-11) << describe(gate);
}

TEST(RecordGates, EveryKindActsAsItsMatrix) {
  RandomCircuits random(1);
  for (int count = 0; count < 600; ++count) {
    const Gate gate = random.gate(5, {.max_controls = 2});
    record::Block block;
    ASSERT_EQ(record::append_gate(block, gate), std::nullopt);
    ASSERT_TRUE(acts_as(block, gate, 5)) << count;
    if (is_clifford(gate)) {
      EXPECT_EQ(census_of(block).rotations, 0) << describe(gate);
    }
  }
}

TEST(RecordGates, AMatrixOnFourQubitsActsAsItself) {
  RandomCircuits random(2);
  for (int count = 0; count < 3; ++count) {
    const Gate gate{.kind = GateKind::Matrix,
                    .targets = {3, 0, 2, 1},
                    .matrix = std::make_shared<Matrix>(random.unitary(4))};
    record::Block block;
    ASSERT_EQ(record::append_gate(block, gate), std::nullopt);
    EXPECT_TRUE(acts_as(block, gate, 4));
  }
}

TEST(RecordGates, QuarterTurnsAboutAnyAxisBecomeSteps) {
  const PauliString axis{{0, Axis::Y}, {1, Axis::X}, {3, Axis::Z}};
  for (int turns = -5; turns <= 5; ++turns) {
    const double angle = turns * std::numbers::pi / 2;
    record::Block block;
    record::append_rotation(block, axis, angle);
    EXPECT_EQ(census_of(block).rotations, 0);
    Matrix matrix = identity_matrix(16);
    for (const Gate& part : psifos::lowered({axis, {angle}, {}}))
      apply_factor(matrix, first_qubits(4), target_matrix(part), part.targets, part.controls);
    EXPECT_TRUE(acts_as(
        block,
        {.kind = GateKind::Matrix, .targets = first_qubits(4), .matrix = std::make_shared<Matrix>(matrix)},
        4));
  }
}

TEST(RecordGates, UsualGatesTakeTheKnownNumberOfRotations) {
  const auto rotations = [](const Gate& gate) {
    record::Block block;
    EXPECT_EQ(record::append_gate(block, gate), std::nullopt);
    return census_of(block).rotations;
  };
  EXPECT_EQ(rotations({GateKind::T, {0}}), 1);
  EXPECT_EQ(rotations({GateKind::U, {0}, {}, {{0}, {0.2}, {0.3}}}), 1);
  EXPECT_EQ(rotations({GateKind::U2, {0}, {}, {{0}, {0.3}}}), 1);
  EXPECT_EQ(rotations({GateKind::RZ, {0}, {{1, false}}, {{0.3}}}), 2);
  EXPECT_EQ(rotations({GateKind::H, {0}, {{1}}}), 2);
  EXPECT_EQ(rotations({GateKind::Phase, {0}, {{1}}, {{0.3}}}), 3);
  EXPECT_EQ(rotations({GateKind::X, {0}, {{1}, {2}}}), 7);
  EXPECT_EQ(rotations({GateKind::Swap, {0, 1}, {{2}}}), 7);
}

TEST(RecordGates, ARefusalSaysWhy) {
  record::Block block;
  Gate gate{.kind = GateKind::Matrix,
            .targets = {0},
            .matrix = std::make_shared<Matrix>(Matrix(2, {1, 0, 0, 0.5}))};
  EXPECT_THAT(record::append_gate(block, gate), Optional(HasSubstr("not unitary")));
  gate.targets = first_qubits(5);
  gate.matrix = std::make_shared<Matrix>(RandomCircuits(3).unitary(5));
  EXPECT_THAT(record::append_gate(block, gate), Optional(HasSubstr("5 targets")));
  Gate toffoli{GateKind::X, {9}};
  for (const Qubit qubit : first_qubits(9)) toffoli.controls.push_back({qubit});
  EXPECT_THAT(record::append_gate(block, toffoli), Optional(HasSubstr("9 controls")));
  EXPECT_TRUE(block.empty());
}

/// The Kraus matrices of a mixture whose bodies act on positions.
std::vector<Matrix> kraus_of(const record::Mixture& mixture, std::uint32_t width) {
  const std::vector<Qubit> qubits = first_qubits(width);
  std::vector<Matrix> all;
  double rest = 1;
  for (std::size_t index = 0; index <= mixture.bodies.size(); ++index) {
    const bool is_rest = index == mixture.bodies.size();
    const double chance = is_rest ? std::max(rest, 0.0) : mixture.probabilities[index];
    rest -= chance;
    std::vector<Matrix> own{identity_matrix(std::size_t{1} << width)};
    apply_factor(own[0], qubits, Matrix(1, {std::sqrt(chance)}), {});
    for (const record::Instruction& instruction : is_rest ? record::Block() : mixture.bodies[index]) {
      if (const auto* reset = std::get_if<record::Reset>(&instruction)) {
        own = followed_by(own, as_channel(Reset{reset->qubit}), width);
        continue;
      }
      for (const Gate& gate : gates_of(instruction)) {
        for (Matrix& matrix : own)
          apply_factor(matrix, qubits, target_matrix(gate), gate.targets, gate.controls);
      }
    }
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

/// It is the same for all sets of Kraus matrices of one channel.
StateVector choi_matrix(const std::vector<Matrix>& kraus) {
  const std::size_t size = kraus.front().entries().size();
  StateVector choi(size * size);
  for (const Matrix& matrix : kraus) {
    for (std::size_t index = 0; index < choi.size(); ++index)
      choi[index] += matrix.entries()[index / size] * std::conj(matrix.entries()[index % size]);
  }
  return choi;
}

::testing::AssertionResult is_recognised(const Channel& channel) {
  const std::optional<record::Mixture> mixture = record::as_clifford_mixture(channel);
  if (!mixture) return ::testing::AssertionFailure() << "it is refused";
  const auto width = static_cast<std::uint32_t>(channel.qubits.size());
  return states_agree(choi_matrix(kraus_of(*mixture, width)), choi_matrix(kraus_operators(channel)), 1e-11);
}

TEST(CliffordMixture, RandomOnesAreRecognisedHoweverTheyAreWritten) {
  RandomCircuits random(4);
  for (int count = 0; count < 60; ++count)
    EXPECT_TRUE(is_recognised(random_clifford_mixture(random, 1))) << count;
  for (int count = 0; count < 12; ++count)
    EXPECT_TRUE(is_recognised(random_clifford_mixture(random, 2))) << count;
}

TEST(CliffordMixture, RelaxationIsOneUpToT2EqualToT1) {
  for (const double time : {1e-7, 1e-3, 0.5, 40.0}) {
    for (const double excited : {0.0, 0.2}) {
      EXPECT_TRUE(is_recognised(noise::thermal_relaxation(1, 0.3, time, excited)));
      EXPECT_TRUE(is_recognised(noise::thermal_relaxation(1, 1, time, excited)));
    }
  }
  EXPECT_FALSE(record::as_clifford_mixture(noise::thermal_relaxation(1, 1.01, 1e-3, 0)));
  EXPECT_FALSE(record::as_clifford_mixture(noise::amplitude_damping(1e-4)));
}

TEST(CliffordMixture, OnlyWhatMustBeIsNotAPauli) {
  const auto mixture = record::as_clifford_mixture(noise::thermal_relaxation(1, 0.5, 0.1, 0.2));
  ASSERT_TRUE(mixture);
  double chance = 0;
  for (std::size_t index = 0; index < mixture->bodies.size(); ++index) {
    if (census_of({record::When{{}, mixture->bodies[index]}}).conditional_operations > 0)
      chance += mixture->probabilities[index];
  }
  EXPECT_NEAR(chance, 0.6 * -std::expm1(-0.1), 1e-13);
}

TEST(CliffordMixture, ADevicesErrorOnTwoQubitsIsOne) {
  const auto device_error = [](double t2, double time) {
    Channel second = noise::thermal_relaxation(1.3, t2, time, 0.05);
    second.qubits = {1};
    const std::vector<Matrix> first = followed_by(kraus_operators(noise::depolarizing(time, 2)),
                                                  noise::thermal_relaxation(1, 0.8, time, 0), 2);
    return noise::from_kraus(followed_by(first, second, 2));
  };
  EXPECT_TRUE(is_recognised(device_error(1.3, 0.1)));
  EXPECT_TRUE(is_recognised(device_error(0.4, 1e-3)));
  EXPECT_TRUE(is_recognised(device_error(0.4, 1e-6)));
  EXPECT_FALSE(record::as_clifford_mixture(device_error(2, 1e-3)));
  EXPECT_FALSE(
      record::as_clifford_mixture(noise::from_kraus({target_matrix({GateKind::RZZ, {0, 1}, {}, {{1e-3}}})})));
}

/// Over a memory of eight bits that vary, and then eight that are 0.
Expression random_expression(RandomCircuits& random, int depth) {
  const auto random_type = [&] {
    constexpr std::array kinds{Type::Bool, Type::Bits, Type::Int,  Type::Uint,
                               Type::Int,  Type::Uint, Type::Angle};
    const Type::Kind kind = kinds[random.below(kinds.size())];
    return Type{kind, kind == Type::Bool ? 1 : 1 + random.below(6)};
  };
  if (depth == 0) {
    if (random.below(3) == 0) return make_constant(Value::of_integer(Integer{random.below(12)} - 3));
    const Type type = random_type();
    return make_load(random.qubits(type.width, 10), type);
  }
  const Expression left = random_expression(random, depth - 1);
  const Expression right = random_expression(random, static_cast<int>(random.below(depth)));
  constexpr std::array unary{Operator::Negate,   Operator::Not, Operator::Complement,
                             Operator::Popcount, Operator::Abs, Operator::Floor};
  const auto binary = [&](std::uint32_t count) {
    return static_cast<Operator>(static_cast<int>(Operator::Add) + random.below(count));
  };
  switch (random.below(9)) {
    case 0:
      return make_cast(left, random_type());
    case 1:
      return make_operation(unary[random.below(unary.size())], left);
    case 2:
      return make_gather({left, right}, {left->type.width, 0, left->type.width - 1}, {Type::Int, 3});
    case 3:
      return make_select(make_cast(right, {random.below(2) == 0 ? Type::Int : Type::Uint, 2}),
                         {left, make_cast(right, left->type), make_constant(Value(left->type))});
    case 4:
      return make_unsigned_arithmetic(binary(5), {Type::Uint, 5}, make_cast(left, {Type::Int, 7}),
                                      make_cast(right, {Type::Int, 4}));
    default:
      return make_operation(binary(21), left, right);
  }
}

/// Runs the classical instructions of a circuit, each of whose measurements gives the bit of `outcomes` at
/// its qubit.
void run_classically(const record::Block& block, std::uint64_t outcomes, std::vector<bool>& variables,
                     std::vector<bool>& row) {
  const auto value_of = [&](const record::Parity& parity) {
    bool value = parity.inverted;
    for (const record::Variable variable : parity.variables) value = value != variables.at(variable);
    return value;
  };
  const auto write = [&](record::Destination destination, bool value) {
    if (!destination) return row.push_back(value);
    variables.at(*destination) = value;
  };
  for (const record::Instruction& instruction : block) {
    if (const auto* store = std::get_if<record::Store>(&instruction)) {
      write(store->destination, value_of(store->value) && (!store->factor || value_of(*store->factor)));
    } else if (const auto* measurement = std::get_if<record::Measurement>(&instruction)) {
      write(measurement->destination, ((outcomes >> measurement->observable.at(0).qubit) & 1) != 0);
    } else if (const auto* repeat = std::get_if<record::Repeat>(&instruction)) {
      for (std::uint64_t turn = 0; turn < repeat->turns; ++turn)
        run_classically(repeat->body, outcomes, variables, row);
    } else if (const auto& when = std::get<record::When>(instruction); value_of(when.condition)) {
      run_classically(when.body, outcomes, variables, row);
    }
  }
}

void run_classically(const Block& block, std::uint64_t outcomes, std::uint64_t& memory) {
  for (const Operation& operation : block) {
    if (const auto* assignment = std::get_if<Assign>(&operation)) {
      assign(assignment->bits, assignment->value, {}, {&memory, 1});
    } else if (const auto* measure = std::get_if<Measure>(&operation)) {
      set_bit({&memory, 1}, measure->bit, ((outcomes >> measure->qubit) & 1) != 0);
    } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
      for (std::uint64_t turn = 0; turn < repeat->turns; ++turn)
        run_classically(repeat->body, outcomes, memory);
    } else {
      const If& choice = std::get<If>(operation);
      const bool holds = evaluate_condition(choice.condition, {{}, {&memory, 1}});
      run_classically(holds ? choice.then_block : choice.else_block, outcomes, memory);
    }
  }
}

::testing::AssertionResult computes_alike(const Circuit& circuit, const record::Circuit& lowered,
                                          std::uint64_t outcomes) {
  std::uint64_t expected = 0;
  run_classically(circuit.operations, outcomes, expected);
  std::vector<bool> variables(lowered.num_variables);
  std::vector<bool> row;
  run_classically(lowered.instructions, outcomes, variables, row);
  for (Bit bit = 0; bit < circuit.num_bits; ++bit) {
    if (row.at(bit) != get_bit({&expected, 1}, bit))
      return ::testing::AssertionFailure() << "bit " << bit << " differs for the outcomes " << outcomes;
  }
  return ::testing::AssertionSuccess();
}

Operation random_statement(RandomCircuits& random, int depth) {
  while (true) {
    try {
      const Expression value = random_expression(random, 1 + static_cast<int>(random.below(3)));
      const std::uint32_t kind = depth == 0 ? 0 : random.below(4);
      if (kind < 2) return Assign{random.qubits(8, 16), value};
      const Block body{random_statement(random, depth - 1)};
      if (kind == 2) return Repeat{body, 2};
      return If{value, body, {random_statement(random, depth - 1)}};
    } catch (const InputError&) {
      continue;  // The types did not suit.
    }
  }
}

TEST(Lowering, RandomClassicalProgramsGiveTheirOwnValuesAndNeverHideAFault) {
  RandomCircuits random(5);
  int accepted = 0;
  for (int count = 0; count < 1500; ++count) {
    Circuit circuit;
    circuit.num_bits = 16;
    for (const Qubit qubit : first_qubits(8)) circuit.operations.push_back(Measure{qubit, qubit});
    circuit.operations.push_back(random_statement(random, count % 3));
    if (count % 3 > 0) circuit.operations.push_back(random_statement(random, 0));
    const record::Lowered result = lowered(circuit);
    if (!result.circuit) continue;
    ++accepted;
    for (int trial = 0; trial < 12; ++trial)
      ASSERT_TRUE(computes_alike(circuit, *result.circuit, random.below(256))) << count;
  }
  EXPECT_GT(accepted, 700);
}

TEST(Lowering, WideRegistersAreWorkedOutBitByBit) {
  RandomCircuits random(6);
  for (const std::string expression :
       {"popcount(c) > 11", "popcount(c) % 3 == 1", "uint[12](c[0:11]) + uint[12](c[12:23]) < 3000",
        "int[24](c) / 7 <= -5", "int[12](c[0:11]) * int[12](c[12:23]) >= 99",
        "(rotl(c, 5) & c) >> 20 != 0"}) {
    const Circuit circuit =
        qasm3("qubit[24] q; bit[24] c = measure q; bit r; if (" + expression + ") r = 1;");
    const record::Lowered result = lowered(circuit);
    ASSERT_TRUE(result.circuit) << result.refusal;
    for (int trial = 0; trial < 40; ++trial)
      ASSERT_TRUE(computes_alike(circuit, *result.circuit, random.below(1 << 24))) << expression;
  }
}

TEST(Lowering, PauliFeedbackOnParitiesStaysLinear) {
  const record::Lowered result = lowered(qasm3(R"(
      qubit[20] q; bit[20] c = measure q;
      if (popcount(c) % 2 == 1) y q[0]; else z q[1];
      if (c[0] != c[1]) rx(pi) q[2];
      rz(pi * int[2](c[3:4])) q[3];)"));
  ASSERT_TRUE(result.circuit) << result.refusal;
  EXPECT_EQ(record::census_of(*result.circuit).conditional_operations, 0);
  for (const record::Instruction& instruction : result.circuit->instructions) {
    const auto* store = std::get_if<record::Store>(&instruction);
    EXPECT_FALSE(store != nullptr && store->factor);
  }
}

TEST(Lowering, ARepeatStaysALoop) {
  Circuit circuit = qasm3("qubit q; bit c; h q; c = measure q;");
  circuit.operations = {Repeat{circuit.operations, 1'000'000'000}};
  const record::Lowered result = lowered(circuit);
  ASSERT_TRUE(result.circuit);
  EXPECT_EQ(result.circuit->instructions.size(), 2U);
  EXPECT_EQ(record::census_of(*result.circuit).measurements, 1e9);
}

TEST(Lowering, ARefusalSaysWhy) {
  const auto refusal = [](const std::string& body) {
    return lowered(qasm3("qubit[16] q; bit[16] c = measure q;" + body)).refusal;
  };
  EXPECT_THAT(refusal("while (c[0]) { h q[0]; c[0] = measure q[0]; }"), HasSubstr("a loop"));
  EXPECT_THAT(refusal("rz(0.1 * int[16](c)) q[0];"), HasSubstr("depends on 16 classical bits"));
  EXPECT_THAT(refusal("if (7 / int[2](c[0:1]) > 3) x q[0];"), HasSubstr("division by zero"));
  EXPECT_THAT(refusal("if (sin(float(int[16](c))) > 0) x q[0];"), HasSubstr("reads 16 bits"));
  EXPECT_EQ(refusal("if (c[0] && 7 / int[2](c[0:1]) > 3) x q[0];"), "");
}

TEST(Lowering, RandomNoisyCircuitsKeepTheirDistribution) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    RandomCircuits random(seed);
    const Circuit circuit = random_noisy_circuit(random, 3, 14);
    const std::vector<ReadoutError> readout{{0.1, 0.3}, {0.2, 0.05}, {0.1, 0.1}};
    Circuit misread = circuit;
    for (Operation& operation : misread.operations) {
      for_each_nested(operation, [&](Operation& inner) {
        if (auto* measure = std::get_if<Measure>(&inner)) measure->error = readout[measure->qubit];
      });
    }
    const record::Lowered result = lowered(misread);
    ASSERT_TRUE(result.circuit) << result.refusal;
    EXPECT_TRUE(probabilities_agree(reference_rows(*result.circuit, record::RowKind::Measurements),
                                    MixedReference(circuit, readout).probabilities(), 1e-10))
        << seed;
  }
}

TEST(Lowering, AnAngleMayDependOnAFewBits) {
  const Circuit circuit = qasm3(
      "qubit[3] q; bit[3] c; h q; c[0:1] = measure q[0:1]; ry(0.4 * uint[2](c[0:1])) q[2]; c[2] = measure "
      "q[2];");
  const record::Lowered result = lowered(circuit);
  ASSERT_TRUE(result.circuit) << result.refusal;
  EXPECT_TRUE(probabilities_agree(reference_rows(*result.circuit, record::RowKind::Measurements),
                                  reference_probabilities(circuit), 1e-12));
}

TEST(Lowering, TheRecordHasTheChosenBitsInOrder) {
  const std::vector<Gate> gates{{GateKind::X, {0}}, {GateKind::H, {1}}};
  const std::vector<Measure> measurements{{0, 2}, {1, 0, {0, 0.5}}, {1, 3}};
  const record::Lowered result =
      record::lower({.num_qubits = 2, .num_bits = 4, .gates = gates, .measurements = measurements},
                    std::vector<Bit>{2, 0, 1, 0});
  ASSERT_TRUE(result.circuit);
  EXPECT_TRUE(probabilities_agree(reference_rows(*result.circuit, record::RowKind::Measurements),
                                  {{"0001", 0.75}, {"1011", 0.25}}, 1e-12));
}

}  // namespace
}  // namespace psifos::test
