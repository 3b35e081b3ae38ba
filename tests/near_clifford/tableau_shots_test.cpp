#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "circuit/record/census.hpp"
#include "engines/near_clifford/tableaus/compile.hpp"
#include "kernels/shots/tableaus.hpp"
#include "psifos/errors.hpp"
#include "support/shot_spaces.hpp"

namespace psifos::near_clifford {
namespace {

using enum CliffordStep::Kind;
using kernels::TableauProgram;
using record::Cliffords;
using record::RowKind;

constexpr double t_angle = std::numbers::pi / 4;

Cliffords step(CliffordStep::Kind kind, Qubit qubit) {
  return {{{kind, qubit, qubit}}};
}

Cliffords cx(Qubit control, Qubit target) {
  return {{{CX, control, target}}};
}

record::Measurement measure(Qubit qubit, Axis axis = Axis::Z) {
  return {{{qubit, axis}}};
}

record::Rotation rotate(Qubit qubit, Axis axis, double angle) {
  return {{{qubit, axis}}, angle};
}

record::Mixture reset_error(Qubit qubit, double chance) {
  return {{chance}, {{record::Reset{qubit}}}};
}

/// T on `data`, by way of a magic state on `spare`.
void teleport_t(record::Block& block, Qubit data, Qubit spare) {
  block.insert(block.end(), {record::Reset{spare}, step(H, spare), rotate(spare, Axis::Z, t_angle),
                             cx(data, spare), record::Measurement{{{spare, Axis::Z}}, false, 0, 0},
                             record::When{{.variables = {0}}, {step(S, data)}}});
}

const TableauProgram& program_of(const Sampler& sampler) {
  return *std::get<const TableauProgram*>(sampler.program());
}

std::uint32_t bound_of(const record::Circuit& circuit) {
  return program_of(*compile_tableaus(circuit, {})).layout.largest_dimension;
}

class TableauShots : public test::OnEveryShotSpace {
 protected:
  static kernels::ShotTally tally(const TableauProgram& program, std::uint64_t shots) {
    return test::started_module(GetParam())
        .load(&program, 2, std::uint64_t{1} << 30)
        ->tally({.key = 0x9e3779b97f4a7c15, .count = shots}, program.width, nullptr);
  }

  static void expect_share(std::uint64_t count, std::uint64_t shots, double chance) {
    const double mean = chance * static_cast<double>(shots);
    EXPECT_NEAR(static_cast<double>(count), mean, 5 * std::sqrt(mean * (1 - chance)));
  }
};

TEST_P(TableauShots, FollowTheReferenceOverEveryInstruction) {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    const test::RecordRecipe recipe{.qubits = 2 + static_cast<std::uint32_t>(seed % 3),
                                    .noise = seed % 4 != 0};
    const record::Circuit circuit = test::random_record_circuit(recipe, seed);
    for (const RowKind rows : {RowKind::Measurements, RowKind::Parities}) {
      if (record::census_of(circuit).row_bits(rows) == 0) continue;
      EXPECT_TRUE(follows(*compile_tableaus(circuit, {rows}), test::reference_rows(circuit, rows), seed))
          << "seed " << seed;
    }
  }
}

TEST_P(TableauShots, FollowTheReferenceAmongManyQubits) {
  for (std::uint64_t seed = 101; seed <= 116; ++seed) {
    const record::Circuit circuit = test::random_record_circuit({.qubits = 3, .noise = seed % 3 == 0}, seed);
    const std::uint32_t qubits = std::array{64, 65, 128, 150}[seed % 4];
    EXPECT_TRUE(follows(*compile_tableaus(test::scattered(circuit, qubits, seed), {}),
                        test::reference_rows(circuit, RowKind::Measurements), seed, 1000))
        << "seed " << seed;
  }
}

TEST_P(TableauShots, AreTheSameForAnyThreadsAndRanges) {
  const auto sampler = compile_tableaus(test::random_record_circuit({.instructions = 60}, 7), {});
  const ShotTable whole = draw(*sampler, {.key = 5, .count = 3000}, 1);
  EXPECT_GT(test::counts_of(whole).size(), 4);
  EXPECT_EQ(draw(*sampler, {.key = 5, .count = 3000}, 3), whole);
  const ShotTable part = draw(*sampler, {.key = 5, .first = 1001, .count = 77});
  for (std::size_t shot = 0; shot < part.shots(); ++shot)
    EXPECT_EQ(part.row(shot)[0], whole.row(1001 + shot)[0]);
}

TEST_P(TableauShots, FollowTheReferenceInBlocksOfAnySize) {
  const record::Circuit circuit = test::random_record_circuit({.qubits = 3}, 11);
  const auto sampler = compile_tableaus(circuit, {});
  for (const std::uint32_t shots : {1, 4}) {
    const_cast<TableauProgram&>(program_of(*sampler)).layout.block_shots = shots;
    EXPECT_TRUE(follows(*sampler, test::reference_rows(circuit, RowKind::Measurements), shots));
  }
}

TEST_P(TableauShots, ResetErrorsBreakAChain) {
  record::Circuit circuit{50, 0, {step(H, 0)}};
  for (Qubit qubit = 1; qubit < 50; ++qubit)
    circuit.instructions.insert(circuit.instructions.end(), {cx(qubit - 1, qubit), reset_error(qubit, 0.02)});
  for (Qubit qubit = 0; qubit < 50; ++qubit) circuit.instructions.emplace_back(measure(qubit));
  // Each qubit is 1 if the first is, and no reset came before it was reached.
  const kernels::ShotTally counts = tally(program_of(*compile_tableaus(circuit, {})), 20000);
  expect_share(counts.ones[49], 20000, 0.5 * std::pow(0.98, 49));
  expect_share(counts.ones[10], 20000, 0.5 * std::pow(0.98, 10));
}

TEST_P(TableauShots, EachSiteOfALongRunHasItsOwnChance) {
  record::Circuit circuit{90};
  const auto chance = [](Qubit qubit) { return qubit % 30 == 7 ? 1 : 0.01 * (qubit % 20); };
  for (Qubit qubit = 0; qubit < 90; ++qubit) {
    const std::vector<PauliTerm> flip{{chance(qubit), {{0, Axis::Y}}}};
    if (qubit % 3 == 0) {
      circuit.instructions.emplace_back(record::Mixture{{chance(qubit)}, {{step(X, qubit)}}});
    } else {
      circuit.instructions.emplace_back(
          record::PauliNoise{std::make_shared<const std::vector<PauliTerm>>(flip), 1, {qubit}});
    }
  }
  for (Qubit qubit = 0; qubit < 90; ++qubit) circuit.instructions.emplace_back(measure(qubit));
  const kernels::ShotTally counts = tally(program_of(*compile_tableaus(circuit, {})), 10000);
  for (Qubit qubit = 0; qubit < 90; ++qubit) expect_share(counts.ones[qubit], 10000, chance(qubit));
}

TEST_P(TableauShots, LookFarBackInALongRecord) {
  const record::Repeat coins{{measure(0, Axis::X), measure(0)}, 50};
  const record::Repeat copies{{record::Store{{{100}, {}, true}}, record::Detector{{{1, 101}}}}, 300};
  const record::Circuit circuit{1, 0, {coins, copies, record::ObservablePart{1, {{1, 101}}}}};
  const ShotTable records = draw(*compile_tableaus(circuit, {}), {.key = 3, .count = 5});
  EXPECT_NE(records.row(0)[0], records.row(1)[0]);
  for (std::size_t bit = 100; bit < 400; ++bit)
    EXPECT_NE(get_bit(records.row(4), bit), get_bit(records.row(4), bit - 100));
  EXPECT_TRUE(
      follows(*compile_tableaus(circuit, {RowKind::Parities}), {{"10" + std::string(300, '1'), 1}}, 1, 40));
}

TEST_P(TableauShots, DiscardTheShotsThatFailPostselection) {
  const record::Circuit circuit{2,
                                0,
                                {rotate(0, Axis::X, 1), cx(0, 1), measure(0), record::Detector{{{1}}},
                                 measure(1), record::ObservablePart{0, {{1}}}}};
  const auto sampler = compile_tableaus(circuit, {RowKind::Parities});
  const std::uint64_t first_bit[] = {1};
  const kernels::ShotTally counts = load(*sampler)->tally(
      {.key = 9, .count = 5000, .flips = first_bit, .postselected = first_bit}, 1, nullptr);
  expect_share(counts.discards, 5000, std::pow(std::cos(0.5), 2));
  EXPECT_EQ(counts.errors, 5000 - counts.discards);
}

TEST_P(TableauShots, EvenOddsShowRareOutcomesButNoImpossibleOne) {
  const record::Circuit circuit{2,
                                0,
                                {rotate(0, Axis::X, 1e-5), measure(0), rotate(1, Axis::Y, 0.3),
                                 rotate(1, Axis::Y, 0.4), rotate(1, Axis::Y, -0.7), measure(1)}};
  EXPECT_TRUE(follows(*compile_tableaus(circuit, {.even_odds = true}), {{"00", 0.5}, {"01", 0.5}}, 1));
}

TEST_P(TableauShots, TeleportedGatesAddUp) {
  record::Circuit circuit{202, 1, {step(H, 0)}};
  for (Qubit spare = 1; spare < 202; ++spare) teleport_t(circuit.instructions, 0, spare);
  circuit.instructions.emplace_back(measure(0, Axis::Y));
  EXPECT_LE(bound_of(circuit), 2);
  const double one = (1 - std::sin(t_angle)) / 2;
  EXPECT_TRUE(follows(*compile_tableaus(circuit, {}), {{"0", 1 - one}, {"1", one}}, 1, 500));
}

TEST_P(TableauShots, NeverPassTheBound) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const test::RecordRecipe recipe{.qubits = 3 + static_cast<std::uint32_t>(seed % 7), .instructions = 40};
    const auto sampler = compile_tableaus(test::random_record_circuit(recipe, seed), {});
    EXPECT_NO_THROW(tally(program_of(*sampler), 256)) << "seed " << seed;
  }
}

TEST_P(TableauShots, ReachTheBoundIfOnlyPaulisAreConditionalAndThrowPastIt) {
  int tried = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const record::Circuit circuit =
        test::random_record_circuit({.qubits = 7, .conditional_gates = false}, seed);
    TableauProgram program = program_of(*compile_tableaus(circuit, {}));
    EXPECT_NO_THROW(tally(program, 1));
    if (program.layout.largest_dimension-- == 0) continue;
    EXPECT_THROW(tally(program, 1), std::logic_error) << "seed " << seed;
    ++tried;
  }
  EXPECT_GT(tried, 20);
}

INSTANTIATE_TEST_SUITE_P(, TableauShots, TableauShots::all(), TableauShots::name);

/// Checks of ZZ between the even qubits, each through the odd qubit between them.
record::Block repetition_round(Qubit data_qubits, double reset_chance) {
  record::Block round;
  for (Qubit check = 1; check + 1 < 2 * data_qubits; check += 2) {
    round.insert(round.end(),
                 {record::Reset{check}, cx(check - 1, check), reset_error(check - 1, reset_chance),
                  cx(check + 1, check), reset_error(check + 1, reset_chance),
                  reset_error(check, reset_chance), measure(check)});
  }
  return round;
}

TEST(TableauBound, IsZeroForCliffordCircuitsWhateverTheirConditions) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_EQ(bound_of(test::random_record_circuit({.rotations = false}, seed)), 0);
}

TEST(TableauBound, IsAtMostTheRotationsUnderResetErrors) {
  record::Block turn;
  for (Qubit qubit = 1; qubit < 59; ++qubit)
    turn.insert(turn.end(), {step(H, qubit - 1), cx(qubit - 1, qubit), reset_error(qubit, 0.01)});
  record::Circuit circuit{59};
  for (const Qubit qubit : {0, 20, 40})
    circuit.instructions.insert(circuit.instructions.end(),
                                {record::Repeat{turn, 1000000}, rotate(qubit, Axis::Z, t_angle)});
  EXPECT_EQ(bound_of(circuit), 3);
}

TEST(TableauBound, LeavesOutNoisyQubitsThatMeetNoRotation) {
  record::Circuit circuit{61, 1};
  for (Qubit qubit = 0; qubit < 60; qubit += 2) circuit.instructions.emplace_back(step(H, qubit));
  record::Block turn = repetition_round(30, 0.01);
  teleport_t(turn, 59, 60);
  turn.emplace_back(step(H, 59));
  circuit.instructions.emplace_back(record::Repeat{turn, 1000000000});
  EXPECT_EQ(bound_of(circuit), 2);
}

TEST(TableauBound, KeepsTheStabilizersThatAConditionalGateOnlyPermutes) {
  // The code of XXXX and ZZZZ, on which H on every qubit is a logical gate.
  const Cliffords transversal{{{H, 0, 0}, {H, 1, 1}, {H, 2, 2}, {H, 3, 3}}};
  const record::Block turn{record::Mixture{{0.5}, {{transversal}}},
                           record::Rotation{{{0, Axis::X}, {1, Axis::X}}, t_angle},
                           record::Rotation{{{0, Axis::Z}, {2, Axis::Z}}, t_angle}};
  EXPECT_EQ(bound_of({4, 0, {step(H, 0), cx(0, 1), cx(0, 2), cx(0, 3), record::Repeat{turn, 10}}}), 2);
}

TEST(TableauBound, OfALongLoopCoversGrowthInItsLateTurns) {
  Cliffords shift;
  for (Qubit qubit = 1; qubit < 20; ++qubit) shift.steps.push_back({Swap, qubit - 1, qubit});
  EXPECT_EQ(bound_of({20, 0, {record::Repeat{{rotate(0, Axis::X, 1), shift}, 1000000}}}), 20);
}

TEST(CompileTableaus, RefusesWhatItCannotRun) {
  const auto refusal = [](const record::Circuit& circuit, const SamplerRequest& request) -> std::string {
    try {
      compile_tableaus(circuit, request);
    } catch (const LimitError& error) {
      return error.what();
    }
    return "";
  };
  const auto chain = [](Qubit qubits) {
    record::Circuit circuit{qubits};
    for (Qubit qubit = 1; qubit < qubits; ++qubit)
      circuit.instructions.emplace_back(record::Rotation{{{qubit - 1, Axis::X}, {qubit, Axis::X}}, 1});
    return circuit;
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(refusal({1, 0, {record::ObservablePart{0, {}, {{0, Axis::Z}}}}}, {RowKind::Parities}),
              HasSubstr("only Pauli frames"));
  EXPECT_THAT(refusal(chain(21), {.memory_limit = 1 << 20}), HasSubstr("active dimension 20 needs 16"));
  EXPECT_THAT(refusal(chain(200), {}), HasSubstr("may pass 48"));
}

TEST(CompileTableaus, EstimatesEachSpace) {
  const auto sampler = compile_tableaus({2, 0, {rotate(0, Axis::X, 1), cx(0, 1), measure(1)}}, {});
  const SpaceRates rates{.amplitudes = 1e11, .copied_bytes = 1e9};
  const Estimate one_thread = sampler->estimate(1e8, true, {rates, rates});
  EXPECT_EQ(one_thread.reason, "a tableau for each shot, active dimension at most 1");
  EXPECT_EQ(one_thread.bytes.device, 0);
  EXPECT_NEAR(sampler->estimate(1e8, true, {.host = rates, .space = rates, .threads = 4}).seconds,
              one_thread.seconds / 4, 1e-3);
  const Pricing gpu{rates, rates, {SpaceKind::Gpu}};
  EXPECT_GT(sampler->estimate(1e8, true, gpu).bytes.device, 0);
  EXPECT_GT(sampler->estimate(1e8, false, gpu).seconds, sampler->estimate(1e8, true, gpu).seconds);
}

}  // namespace
}  // namespace psifos::near_clifford
