#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "circuit/record/census.hpp"
#include "engines/near_clifford/faults/compile.hpp"
#include "kernels/shots/faults.hpp"
#include "psifos/errors.hpp"
#include "run/sampling/squeezed_rows.hpp"
#include "support/shot_spaces.hpp"

namespace psifos::near_clifford {
namespace {

using enum CliffordStep::Kind;
using record::RowKind;

/// So many shots repay every table.
constexpr double many = 1e9;

const kernels::FaultProgram& faults_of(const Sampler& sampler) {
  return *std::get<const kernels::FaultProgram*>(sampler.program());
}

record::PauliNoise channel(Qubit qubit, double x, double y, double z) {
  const std::vector<PauliTerm> errors{{x, {{0, Axis::X}}}, {y, {{0, Axis::Y}}}, {z, {{0, Axis::Z}}}};
  return {std::make_shared<const std::vector<PauliTerm>>(errors), 1, {qubit}};
}

std::vector<CliffordStep> random_steps(std::uint32_t qubits, int count, std::mt19937_64& random) {
  std::vector<CliffordStep> steps;
  for (int i = 0; i < count; ++i) {
    const auto first = static_cast<Qubit>(random() % qubits);
    const auto second = static_cast<Qubit>((first + 1 + random() % (qubits - 1)) % qubits);
    const CliffordStep::Kind kind = std::array{H, H, S, X, CX, CZ}[random() % 6];
    steps.push_back({kind, first, kind == CX || kind == CZ ? second : first});
  }
  return steps;
}

/// Commuting T gates and then their inverses, with noise among them, on a stabilizer state that is then
/// undone.
record::Circuit t_gates_and_inverses(std::uint64_t seed) {
  constexpr std::uint32_t qubits = 4;
  std::mt19937_64 random(seed);
  const std::vector<CliffordStep> steps = random_steps(qubits, 24, random);
  record::Circuit circuit{qubits, 0, {record::Cliffords{steps}}};
  std::vector<record::Rotation> gates;
  for (int i = 0; i < 7; ++i) {
    const std::uint64_t support = 1 + random() % 15;
    gates.push_back({{}, (2 * static_cast<double>(random() % 8) - 7) * std::numbers::pi / 4});
    for (Qubit qubit = 0; qubit < qubits; ++qubit) {
      if ((support >> qubit & 1) != 0) gates.back().axis.push_back({qubit, Axis::Z});
    }
  }
  for (const double sign : {1, -1}) {
    for (const record::Rotation& gate : gates) {
      circuit.instructions.emplace_back(record::Rotation{gate.axis, sign * gate.angle});
      if (random() % 3 == 0) circuit.instructions.emplace_back(channel(random() % qubits, 0.1, 0.06, 0.02));
    }
  }
  for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    circuit.instructions.emplace_back(record::Cliffords{std::vector(step->kind == S ? 3 : 1, *step)});
  for (Qubit qubit = 0; qubit < qubits; ++qubit)
    circuit.instructions.emplace_back(record::Measurement{{{qubit, seed % 8 == qubit ? Axis::X : Axis::Z}}});
  return circuit;
}

/// A Clifford circuit of every kind of instruction, with T gates that are undone a little later. A
/// conditional S gate is two of them.
record::Circuit t_gates_among_feedback(std::uint64_t seed) {
  const auto qubits = static_cast<std::uint32_t>(2 + seed % 2);
  std::mt19937_64 random(seed);
  record::Circuit circuit = test::random_record_circuit(
      {.qubits = qubits, .instructions = 16, .rotations = false, .conditional_gates = false}, seed);
  record::Block& block = circuit.instructions;
  for (int pair = 0; pair < 2; ++pair) {
    const auto qubit = static_cast<Qubit>(random() % qubits);
    const PauliString axis{{qubit, static_cast<Axis>(random() % 3)}};
    const double angle = (2 * static_cast<double>(random() % 8) - 7) * std::numbers::pi / 4;
    const bool is_conditional = random() % 4 == 0;
    const auto gate = [&](double sign) -> record::Instruction {
      if (is_conditional) return record::When{{.variables = {0}}, {record::Cliffords{{{S, qubit, qubit}}}}};
      return record::Rotation{axis, sign * angle};
    };
    const auto first = static_cast<std::ptrdiff_t>(random() % (block.size() - 6));
    block.insert(block.begin() + first + static_cast<std::ptrdiff_t>(random() % 4), gate(-1));
    block.insert(block.begin() + first, {gate(1), channel(qubit, 0.12, 0.07, 0.03)});
  }
  return circuit;
}

/// Rounds of rotations and noise on three qubits, of which one is measured and steers another. Only the last
/// outcomes are recorded.
record::Circuit long_rounds(std::uint64_t seed, std::uint64_t turns, double largest_angle) {
  std::mt19937_64 random(seed);
  record::Block round;
  for (int i = 0; i < 6; ++i) {
    const auto qubit = static_cast<Qubit>(i % 3);
    const double angle = largest_angle * static_cast<double>(1 + random() % 100) / 100;
    round.emplace_back(record::Rotation{{{qubit, static_cast<Axis>(random() % 3)}}, angle});
    if (i % 2 == 0) round.emplace_back(record::Cliffords{{{CX, qubit, (qubit + 1) % 3}}});
  }
  round.insert(round.end(), {channel(1, 0.2 / static_cast<double>(turns), 0, 0),
                             record::Measurement{{{2, Axis::Z}}, false, 0, 0},
                             record::When{{.variables = {0}}, {record::Cliffords{{{X, 2, 2}, {Z, 0, 0}}}}}});
  record::Circuit circuit{3, 1, {record::Repeat{round, turns}, record::Store{{.variables = {0}}}}};
  for (const Qubit qubit : {0, 1}) circuit.instructions.emplace_back(record::Measurement{{{qubit, Axis::Z}}});
  return circuit;
}

class FaultShots : public test::OnEveryShotSpace {
 protected:
  /// The reference takes most of the time, so the host's modules share out the circuits.
  static std::uint64_t own_seed() { return 1000 * GetParam().size(); }

  static ::testing::AssertionResult follows_reference(const record::Circuit& circuit,
                                                      const SamplerRequest& request, std::uint64_t seed) {
    return follows(*compile_faults(circuit, request), test::reference_rows(circuit, request.rows), seed,
                   20000);
  }
};

TEST_P(FaultShots, FollowTheReferenceOverEveryInstruction) {
  int with_tables = 0;
  for (std::uint64_t seed = own_seed(); seed < own_seed() + 56; ++seed) {
    const record::Circuit circuit =
        test::random_record_circuit({.qubits = 2 + static_cast<std::uint32_t>(seed % 3),
                                     .rotations = seed % 7 != 0,
                                     .conditional_gates = seed % 2 == 0,
                                     .noise = seed % 5 != 0},
                                    seed);
    const RowKind rows = seed % 8 < 4 ? RowKind::Measurements : RowKind::Parities;
    const test::Probabilities expected = test::reference_rows(circuit, rows);
    for (const double shots : {1.0, 2e4}) {
      const auto sampler =
          compile_faults(circuit, {.rows = rows, .shots = shots, .postselects = seed % 4 < 2});
      with_tables += faults_of(*sampler).paths.empty() ? 0 : 1;
      EXPECT_TRUE(follows(*sampler, expected, seed)) << "seed " << seed << ", for " << shots << " shots";
    }
  }
  EXPECT_GT(with_tables, 20);
}

TEST_P(FaultShots, FollowTheReferenceAmongManyQubits) {
  for (std::uint64_t seed = 101; seed <= 116; ++seed) {
    const record::Circuit circuit = test::random_record_circuit({.qubits = 3}, seed);
    const std::uint32_t qubits = std::array{64, 65, 128, 150}[seed % 4];
    EXPECT_TRUE(follows(*compile_faults(test::scattered(circuit, qubits, seed), {}),
                        test::reference_rows(circuit, RowKind::Measurements), seed))
        << "seed " << seed;
  }
}

TEST_P(FaultShots, FollowTheReferenceInRowsOfAnyWidth) {
  for (std::uint64_t seed = 201; seed <= 224; ++seed) {
    record::Circuit circuit = test::random_record_circuit({.qubits = 3, .rotations = seed % 3 != 0}, seed);
    const auto records = static_cast<std::uint64_t>(record::census_of(circuit).records);
    if (records == 0) continue;
    // Copies of the record make columns long, and zeros make rows wide.
    const std::uint64_t copies = std::array{1, 3, 25, 70}[seed % 4];
    const std::uint64_t zeros = seed % 4 < 2 ? 300 : 1;
    test::Probabilities expected;
    for (const auto& [row, chance] : test::reference_rows(circuit, RowKind::Measurements)) {
      std::string wide(zeros, '0');
      for (std::uint64_t copy = 0; copy <= copies; ++copy) wide += row;
      expected[wide] = chance;
    }
    circuit.instructions.emplace_back(record::Repeat{{record::Store{{{records}}}}, copies * records});
    circuit.instructions.emplace_back(record::Repeat{{record::Store{}}, zeros});
    EXPECT_TRUE(follows(*compile_faults(circuit, {.shots = 1e4}), expected, seed, 2000)) << "seed " << seed;
  }
}

TEST_P(FaultShots, CommutingTGatesNeedNoAmplitudes) {
  int without_amplitudes = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    const record::Circuit circuit = t_gates_and_inverses(seed);
    const auto sampler = compile_faults(circuit, {.shots = 1e4});
    without_amplitudes += faults_of(*sampler).t_axes.empty() ? 0 : 1;
    EXPECT_TRUE(follows(*sampler, test::reference_rows(circuit, RowKind::Measurements), seed, 20000)) << seed;
  }
  EXPECT_GT(without_amplitudes, 40);
}

TEST_P(FaultShots, CommutingTGatesFollowTheReferenceAmongFeedback) {
  int without_amplitudes = 0;
  for (std::uint64_t seed = own_seed(); seed < own_seed() + 300; ++seed) {
    const record::Circuit circuit = t_gates_among_feedback(seed);
    const RowKind rows = seed % 4 < 2 ? RowKind::Measurements : RowKind::Parities;
    const auto sampler = compile_faults(circuit, {.rows = rows});
    if (faults_of(*sampler).t_axes.empty()) continue;
    ++without_amplitudes;
    EXPECT_TRUE(follows(*sampler, test::reference_rows(circuit, rows), seed, 10000)) << "seed " << seed;
  }
  EXPECT_GT(without_amplitudes, 15);
}

TEST_P(FaultShots, TGatesWithUncertainOutcomesKeepTheirAmplitudes) {
  const record::Circuit circuit{1,
                                0,
                                {record::Rotation{{{0, Axis::X}}, std::numbers::pi / 4},
                                 channel(0, 0, 0, 0.1), record::Measurement{{{0, Axis::Y}}}}};
  EXPECT_THAT(faults_of(*compile_faults(circuit, {.shots = many})).t_axes, ::testing::IsEmpty());
  EXPECT_TRUE(follows_reference(circuit, {.shots = many}, 1));
}

TEST_P(FaultShots, FollowTheReferenceThroughMoreOutcomesThanAPathHolds) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const record::Circuit circuit = long_rounds(seed, seed == 4 ? 200 : 70, 0.1);
    EXPECT_TRUE(follows_reference(circuit, {.shots = 1e4}, seed)) << "seed " << seed;
  }
}

TEST_P(FaultShots, ALargeStateFollowsThePlainVector) {
  constexpr std::uint32_t qubits = 9;
  int large = 0;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    // Strings of few factors leave some steps to the lowest coordinates alone.
    std::mt19937_64 random(seed);
    record::Circuit circuit{qubits + 1};
    const auto random_pauli = [&] {
      PauliString pauli{{static_cast<Qubit>(random() % qubits), static_cast<Axis>(random() % 3)}};
      for (Qubit qubit = pauli[0].qubit + 1; qubit < qubits; ++qubit) {
        if (random() % (1 + seed % 4) == 0) pauli.push_back({qubit, static_cast<Axis>(random() % 3)});
      }
      return pauli;
    };
    for (Qubit qubit = 0; qubit < qubits; ++qubit)
      circuit.instructions.emplace_back(record::Rotation{{{qubit, Axis::Y}}, 0.6});
    for (int i = 0; i < 14; ++i) {
      for (int j = 0; j < (i == 0 ? 40 : i < 4 ? 6 : 0); ++j)
        circuit.instructions.emplace_back(record::Rotation{random_pauli(), 0.5});
      // A spare qubit that is turned and then coupled makes a weak measurement.
      const auto coupled = static_cast<Qubit>(random() % qubits);
      circuit.instructions.insert(
          circuit.instructions.end(),
          {record::Rotation{{{qubits, Axis::X}}, 1.1}, record::Cliffords{{{CX, coupled, qubits}}},
           record::Measurement{{{qubits, Axis::Z}}}, record::Reset{qubits}});
      circuit.instructions.emplace_back(channel(random() % qubits, 0.1, 0, 0.1));
      circuit.instructions.emplace_back(
          record::Measurement{i < 5 ? random_pauli() : PauliString{{static_cast<Qubit>(i - 5), Axis::Z}}});
    }
    const auto sampler = compile_faults(circuit, {});
    auto& program = const_cast<kernels::FaultProgram&>(faults_of(*sampler));
    large += program.shots_in_lanes ? 0 : 1;
    const ShotTable shared = draw(*sampler, {.key = seed, .count = 300});
    program.shots_in_lanes = true;
    EXPECT_EQ(draw(*sampler, {.key = seed, .count = 300}), shared) << "seed " << seed;
  }
  EXPECT_GT(large, 8);
}

TEST_P(FaultShots, ManyRowsArriveWhole) {
  for (const double chance : {0.01, 1.0}) {
    const record::Block flip{channel(0, chance, 0, 0), record::Measurement{{{0, Axis::Z}}}, record::Reset{0}};
    const auto sampler =
        compile_faults({1, 0, {record::Repeat{flip, 3}, record::Repeat{{record::Store{{{3}}}}, 501}}}, {});
    const kernels::ShotRange shots{.key = 5, .first = 77, .count = 400'003};
    std::vector<std::byte> direct(63 * shots.count + 5);
    std::vector<std::byte> expanded(direct.size());
    const auto expand = [](std::span<std::byte> to, const kernels::SqueezedLines* from) {
      expand_lines(to, from, 0, kernels::SqueezedLines::count_for(to));
    };
    const auto kernel = load(*sampler);
    kernel->draw(shots, {&direct[5], 504, 63}, nullptr);
    kernel->draw(shots, {&expanded[5], 504, 63, expand}, nullptr);
    EXPECT_EQ(std::memcmp(direct.data(), expanded.data(), direct.size()), 0);
  }
}

TEST_P(FaultShots, AreTheSameForAnyThreadsAndRanges) {
  for (const record::Circuit& circuit : {long_rounds(3, 5, 2), t_gates_and_inverses(3)}) {
    for (const double shots : {1.0, 1e3}) {
      const auto sampler = compile_faults(circuit, {.shots = shots});
      const ShotTable whole = draw(*sampler, {.key = 5, .count = 9000}, 1);
      EXPECT_GT(test::counts_of(whole).size(), 3);
      EXPECT_EQ(draw(*sampler, {.key = 5, .count = 9000}, 3), whole);
      const ShotTable part = draw(*sampler, {.key = 5, .first = 4001, .count = 177});
      for (std::size_t shot = 0; shot < part.shots(); ++shot)
        EXPECT_EQ(part.row(shot)[0], whole.row(4001 + shot)[0]);
    }
  }
}

TEST_P(FaultShots, DiscardingEarlyChangesNoTally) {
  constexpr std::uint64_t shots = 3000;
  for (std::uint64_t seed = 301; seed <= 340; ++seed) {
    const record::Circuit circuit =
        seed % 4 == 0 ? t_gates_and_inverses(seed) : test::random_record_circuit({}, seed);
    const auto sampler =
        compile_faults(circuit, {.shots = seed % 3 == 0 ? 1 : 300.0 * static_cast<double>(seed % 10)});
    if (sampler->width() < 2) continue;
    const std::uint64_t last = sampler->width() - 1;
    const std::array selected{(1 | seed) & ((std::uint64_t{1} << last) - 1) & 7};
    const std::array flips{draw(*sampler, {.key = seed, .count = 1}).row(0)[0]};
    const ShotTable rows = draw(*sampler, {.key = seed, .count = shots, .flips = flips});
    kernels::ShotTally expected{0, 0, std::vector<std::uint64_t>(sampler->width())};
    for (std::size_t shot = 0; shot < shots; ++shot) {
      const std::uint64_t row = rows.row(shot)[0];
      const bool kept = (row & selected[0]) == 0;
      expected.discards += kept ? 0 : 1;
      expected.errors += kept ? row >> last : 0;
      for (std::uint64_t bit = 0; bit <= last && kept; ++bit) expected.ones[bit] += row >> bit & 1;
    }
    const kernels::ShotTally tally = load(*sampler)->tally({seed, 0, shots, flips, selected}, last, nullptr);
    EXPECT_EQ(tally.discards, expected.discards) << "seed " << seed;
    EXPECT_EQ(tally.errors, expected.errors) << "seed " << seed;
    EXPECT_EQ(tally.ones, expected.ones) << "seed " << seed;
  }
}

TEST_P(FaultShots, EveryChannelKeepsItsChancesFromRareToCertain) {
  constexpr std::uint64_t shots = 4'000'000;
  const std::vector<std::array<double, 3>> channels{{1e-5, 1e-5, 1e-5}, {1e-4, 0, 3e-4}, {0.1, 0.1, 0.1},
                                                    {0.25, 0.25, 0.25}, {0.3, 0.01, 0},  {0.5, 0.2, 0.3},
                                                    {1, 0, 0},          {0, 0.34, 0},    {0.02, 0, 0.03}};
  record::Circuit circuit{2};
  for (const auto& [x, y, z] : channels) {
    circuit.instructions.insert(circuit.instructions.end(),
                                {record::Reset{0}, record::Reset{1},
                                 record::Cliffords{{{H, 0, 0}, {CX, 0, 1}}}, channel(0, x, y, z)});
    for (const Axis axis : {Axis::X, Axis::Y, Axis::Z})
      circuit.instructions.emplace_back(record::Measurement{{{0, axis}, {1, axis}}, axis == Axis::Y});
  }
  const auto sampler = compile_faults(circuit, {});
  const kernels::ShotTally tally = load(*sampler)->tally({.key = 77, .count = shots}, 0, nullptr);
  for (std::size_t bit = 0; bit < sampler->width(); ++bit) {
    const std::array<double, 3>& chances = channels[bit / 3];
    const double chance = chances[(bit + 1) % 3] + chances[(bit + 2) % 3];
    EXPECT_NEAR(static_cast<double>(tally.ones[bit]), shots * chance,
                5 * std::sqrt(shots * chance * (1 - chance)))
        << "bit " << bit;
  }
}

TEST_P(FaultShots, FaultsThatRepeatAlongARowKeepTheirPlacesAndChances) {
  // A flip of qubit q fires q + 1 detectors, so some columns are short and some long.
  constexpr std::uint64_t turns = 7000;
  constexpr std::uint64_t shots = 600;
  record::Block turn;
  std::vector<Qubit> sources;
  for (Qubit qubit = 0; qubit < 5; ++qubit) {
    turn.insert(turn.end(), {channel(qubit, 0.03 * (qubit + 1), 0, 0),
                             record::Measurement{{{qubit, Axis::Z}}}, record::Reset{qubit}});
    turn.insert(turn.end(), qubit + 1, record::Detector{{{1}}});
    sources.insert(sources.end(), qubit + 1, qubit);
  }
  const auto sampler = compile_faults({5, 0, {record::Repeat{turn, turns}}}, {RowKind::Parities});
  EXPECT_THAT(faults_of(*sampler).families, ::testing::SizeIs(4 + turns));
  const std::vector<std::uint64_t> ones = load(*sampler)->tally({.key = 3, .count = shots}, 0, nullptr).ones;
  double squares = 0;
  for (std::size_t bit = 0; bit < ones.size(); ++bit) {
    const std::size_t at = bit % sources.size();
    if (at > 0 && sources[at] == sources[at - 1]) {
      ASSERT_EQ(ones[bit], ones[bit - 1]) << "bit " << bit;
      continue;
    }
    ASSERT_GT(ones[bit], 0) << "bit " << bit;
    const double chance = 0.03 * (sources[at] + 1);
    squares += std::pow(static_cast<double>(ones[bit]) - shots * chance, 2) / (shots * chance * (1 - chance));
  }
  EXPECT_NEAR(squares, 5 * turns, 5 * std::sqrt(10 * turns));
}

TEST_P(FaultShots, EvenOddsShowARareOutcome) {
  const record::Circuit circuit{
      2,
      0,
      {record::Rotation{{{0, Axis::X}}, 1e-6}, record::Measurement{{{0, Axis::Z}}},
       record::Rotation{{{1, Axis::X}}, 0.3}, record::Rotation{{{1, Axis::X}}, -0.3},
       record::Measurement{{{1, Axis::Z}}}}};
  for (const double shots : {1.0, many})
    EXPECT_TRUE(follows(*compile_faults(circuit, {.shots = shots, .even_odds = true}),
                        {{"00", 0.5}, {"01", 0.5}}, 1));
}

INSTANTIATE_TEST_SUITE_P(Spaces, FaultShots, FaultShots::all(), FaultShots::name);

TEST(FaultTables, RotationsThatChangeNoReportedBitCostNothing) {
  record::Circuit circuit{40};
  for (Qubit qubit = 0; qubit < 40; ++qubit) {
    circuit.instructions.emplace_back(record::Rotation{{{qubit, Axis::X}}, 0.3});
    circuit.instructions.emplace_back(record::Measurement{{{qubit, Axis::Z}}});
  }
  circuit.instructions.emplace_back(record::Detector{{{1}}});
  EXPECT_THAT(faults_of(*compile_faults(circuit, {RowKind::Parities})).steps, ::testing::SizeIs(2));
}

TEST(FaultTables, MeasurementsMoveAheadOfRotationsOnOtherQubits) {
  record::Circuit circuit{100};
  for (Qubit qubit = 0; qubit < 100; ++qubit)
    circuit.instructions.emplace_back(record::Rotation{{{qubit, Axis::X}}, 0.3});
  for (Qubit qubit = 0; qubit < 100; ++qubit)
    circuit.instructions.emplace_back(record::Measurement{{{qubit, Axis::Z}}});
  EXPECT_EQ(faults_of(*compile_faults(circuit, {})).peak_dimension, 1);
}

TEST(FaultTables, KernelsRelyLittleOnWhatPostselectionMaySave) {
  const auto gain = [](bool of_detectors) {
    // The outcomes are too many for the tables to finish the shots.
    record::Circuit circuit{1};
    for (std::uint32_t bit = 0; bit < 200; ++bit) {
      circuit.instructions.insert(
          circuit.instructions.end(),
          {record::Rotation{{{0, Axis::X}}, 1.3}, record::Measurement{{{0, Axis::Z}}}, record::Reset{0}});
      if (of_detectors) circuit.instructions.emplace_back(record::Detector{{{1}}});
      if (!of_detectors) circuit.instructions.emplace_back(record::ObservablePart{bit, {{1}}});
    }
    const auto price = [&](bool postselects) {
      return faults_of(*compile_faults(circuit,
                                       {.rows = RowKind::Parities, .shots = 1e4, .postselects = postselects}))
          .nanoseconds;
    };
    return price(false) / price(true);
  };
  EXPECT_LT(gain(false), 11);
  EXPECT_GT(gain(true), 20);
  EXPECT_LT(gain(true), 200);
}

TEST(FaultTables, WhatPassesALimitIsRefused) {
  const auto refusal = [](const record::Circuit& circuit, const SamplerRequest& request) -> std::string {
    try {
      compile_faults(circuit, request);
    } catch (const LimitError& error) {
      return error.what();
    }
    return "";
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(refusal(long_rounds(1, 1'000'000'000'000, 1), {}), HasSubstr("a shot has at least"));
  EXPECT_THAT(refusal(long_rounds(1, 1000, 1), {.memory_limit = 100'000}), HasSubstr("memory limit"));
  EXPECT_THAT(refusal(long_rounds(1, 1000, 1), {.seconds_to_beat = 1e-4}), HasSubstr("takes over"));

  const record::Repeat lasting_flips{{channel(0, 0.001, 0, 0), record::Measurement{{{0, Axis::Z}}}}, 60'000};
  EXPECT_THAT(refusal({1, 0, {lasting_flips}}, {}), HasSubstr("flips too much"));

  record::Circuit wide{31};
  PauliString all;
  for (Qubit qubit = 0; qubit < 31; ++qubit) {
    wide.instructions.emplace_back(record::Rotation{{{qubit, Axis::X}}, 0.3});
    all.push_back({qubit, Axis::Z});
  }
  wide.instructions.emplace_back(record::Measurement{all});
  EXPECT_THAT(refusal(wide, {}), HasSubstr("active dimension passes 30"));
}

}  // namespace
}  // namespace psifos::near_clifford
