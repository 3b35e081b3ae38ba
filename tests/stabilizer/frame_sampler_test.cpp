#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "engines/stabilizer/frames/compile.hpp"
#include "kernels/shots/frames.hpp"
#include "psifos/errors.hpp"
#include "support/random_circuits.hpp"
#include "support/shot_spaces.hpp"

namespace psifos::test {
namespace {

using record::RowKind;
using Step = CliffordStep::Kind;

constexpr RecordRecipe frame_recipe{.rotations = false, .conditional_gates = false};

std::unique_ptr<Sampler> as_frames(const record::Circuit& circuit, RowKind rows = RowKind::Measurements) {
  return stabilizer::compile_frames(circuit, {.rows = rows});
}

record::Cliffords step(Step kind, Qubit first, std::optional<Qubit> second = {}) {
  return {{{kind, first, second.value_or(first)}}};
}

record::Measurement measure_z(Qubit qubit) {
  return {{{qubit, Axis::Z}}};
}

record::PauliNoise pauli_noise(std::vector<PauliTerm> errors, std::vector<Qubit> qubits,
                               bool heralded = false) {
  return {std::make_shared<const std::vector<PauliTerm>>(std::move(errors)), 1, std::move(qubits), heralded};
}

record::PauliNoise x_errors(double chance, std::vector<Qubit> qubits) {
  return pauli_noise({{chance, {{0, Axis::X}}}}, std::move(qubits));
}

/// Fresh qubits that are flipped with some chance and measured, with a detector on each.
record::Circuit noisy_rounds(std::uint32_t qubits, std::uint64_t turns, double chance) {
  record::Block round{x_errors(chance, first_qubits(qubits))};
  for (Qubit qubit = 0; qubit < qubits; ++qubit)
    round.insert(round.end(), {measure_z(qubit), record::Reset{qubit}, record::Detector{{{1}}}});
  return {qubits, 0, {record::Repeat{round, turns}}};
}

::testing::AssertionResult is_binomial(double hits, double trials, double chance) {
  if (std::abs(hits - trials * chance) <= 5 * std::sqrt(trials * chance * (1 - chance)))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << hits << " of " << trials << " at a chance of " << chance;
}

class FrameSampler : public OnEveryShotSpace {};

TEST_P(FrameSampler, AgreesWithTheReferenceOnRandomCircuits) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    const record::Circuit circuit = random_record_circuit(frame_recipe, seed);
    for (const RowKind rows : {RowKind::Measurements, RowKind::Parities}) {
      const auto sampler = as_frames(seed % 2 == 0 ? circuit : scattered(circuit, 150, seed), rows);
      if (sampler->width() == 0) continue;
      EXPECT_TRUE(follows(*sampler, reference_rows(circuit, rows), seed)) << seed;
    }
  }
}

TEST_P(FrameSampler, AShotDependsOnNeitherThreadsNorRange) {
  std::vector<std::uint32_t> sizes;
  for (const std::uint32_t variables : {0, 100'000, 600'000}) {
    record::Circuit circuit = random_record_circuit(frame_recipe, 3);
    circuit.num_variables += variables;
    circuit.instructions.push_back(noisy_rounds(4, 20, 0.01).instructions[0]);
    const auto sampler = as_frames(circuit);
    sizes.push_back(std::get<const kernels::FrameProgram*>(sampler->program())->slot_words);
    const ShotTable all = draw(*sampler, {.key = 5, .count = 2000}, 1);
    ASSERT_GT(counts_of(all).size(), 100);
    EXPECT_TRUE(all == draw(*sampler, {.key = 5, .count = 2000}, 3));
    for (const auto& [first, count] : {std::pair{0U, 1U}, {500U, 30U}, {512U, 512U}, {777U, 1223U}}) {
      const ShotTable some = draw(*sampler, {.key = 5, .first = first, .count = count});
      for (std::size_t shot = 0; shot < count; ++shot)
        ASSERT_TRUE(std::ranges::equal(some.row(shot), all.row(first + shot)));
    }
  }
  EXPECT_THAT(sizes, ::testing::ElementsAre(8, 4, 1));
}

TEST_P(FrameSampler, EverySpaceGivesTheSameShots) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    record::Circuit circuit = scattered(random_record_circuit(frame_recipe, seed), 300, seed);
    circuit.instructions.push_back(noisy_rounds(300, 3, seed % 2 == 0 ? 0.004 : 0.3).instructions[0]);
    const auto sampler = as_frames(circuit, seed % 4 < 2 ? RowKind::Measurements : RowKind::Parities);
    ShotTable on_host(700, sampler->width());
    started_module(module_names().front())
        .load(sampler->program(), 1, UINT64_MAX)
        ->draw({.key = seed, .count = 700},
               {reinterpret_cast<std::byte*>(on_host.row(0).data()), on_host.width(),
                on_host.row(0).size_bytes()},
               nullptr);
    EXPECT_TRUE(on_host == draw(*sampler, {.key = seed, .count = 700})) << seed;
  }
}

TEST_P(FrameSampler, ErrorsHaveTheirChancesFromRareToCertain) {
  for (const double chance : {1e-300, 1e-4, 0.01, 0.04, 0.3, 0.97, 1.0}) {
    // Each of 50 Bell pairs shows which error struck one of its halves.
    record::Circuit circuit{100};
    record::Block& block = circuit.instructions;
    for (Qubit q = 0; q < 50; ++q) block.insert(block.end(), {step(Step::H, q), step(Step::CX, q, q + 50)});
    block.emplace_back(
        pauli_noise({{0.1 * chance, {}}, {0.2 * chance, {{0, Axis::X}}}, {0.7 * chance, {{0, Axis::Z}}}},
                    first_qubits(50), true));
    for (const Axis axis : {Axis::Z, Axis::X}) {
      for (Qubit q = 0; q < 50; ++q) block.emplace_back(record::Measurement{{{q, axis}, {q + 50, axis}}});
    }
    const kernels::ShotTally tally =
        load(*as_frames(circuit))->tally({.key = 9, .count = 100'000}, 150, nullptr);
    const std::array shares{1.0, 0.2, 0.7};
    for (std::size_t kind = 0; kind < 3; ++kind) {
      double hits = 0;
      for (std::size_t q = 0; q < 50; ++q) hits += static_cast<double>(tally.ones[50 * kind + q]);
      EXPECT_TRUE(is_binomial(hits, 5e6, shares[kind] * chance));
    }
  }
}

TEST_P(FrameSampler, AMixtureMayHaveManyBodies) {
  record::Mixture mixture;
  record::Circuit circuit{100};
  Probabilities expected{{std::string(100, '0'), 1}};
  for (Qubit qubit = 0; qubit < 100; ++qubit) {
    mixture.probabilities.push_back((qubit + 1) * 1e-4);
    mixture.bodies.push_back({step(Step::X, qubit)});
    circuit.instructions.emplace_back(measure_z(qubit));
    expected[std::string(100, '0').replace(99 - qubit, 1, "1")] = mixture.probabilities.back();
    expected[std::string(100, '0')] -= mixture.probabilities.back();
  }
  circuit.instructions.emplace(circuit.instructions.begin(), mixture);
  EXPECT_TRUE(follows(*as_frames(circuit), expected, 1, 50'000));
}

TEST_P(FrameSampler, RingsKeepEveryBitThatIsLookedBackAt) {
  for (const std::uint64_t lookback : {1, 63, 64, 127, 128, 129, 1000}) {
    const record::Block coin{record::Reset{0}, step(Step::H, 0), measure_z(0)};
    record::Block turn;
    for (int i = 0; i < 150; ++i) {
      turn.insert(turn.end(), coin.begin(), coin.end());
      turn.emplace_back(record::Detector{{{1, lookback + 1}}});
    }
    const record::Circuit circuit{1, 0, {record::Repeat{coin, lookback}, record::Repeat{turn, 9}}};
    record::Circuit reporting = circuit;
    for (std::uint64_t back = lookback + 1350; back > 0; --back)
      reporting.instructions.emplace_back(record::Detector{{{back}}});
    const ShotTable both = draw(*as_frames(reporting, RowKind::Parities), {.key = 1, .count = 70});
    for (std::size_t shot = 0; shot < 70; ++shot) {
      for (std::size_t bit = 1350; bit < 2700; ++bit) {
        ASSERT_EQ(get_bit(both.row(shot), bit - 1350),
                  get_bit(both.row(shot), bit) != get_bit(both.row(shot), bit + lookback));
      }
    }

    // A record that copies itself shows the same of a short ring.
    const record::Store copy{{.lookbacks = {lookback}, .inverted = true}};
    const record::Circuit copying{
        1, 0, {record::Repeat{coin, lookback}, record::Repeat{record::Block(301, copy), 9}}};
    const ShotTable rows = draw(*as_frames(copying), {.key = 2, .count = 70});
    EXPECT_GT(counts_of(rows).size(), 1);
    for (std::size_t shot = 0; shot < 70; ++shot) {
      for (std::size_t bit = lookback; bit < rows.width(); ++bit)
        ASSERT_NE(get_bit(rows.row(shot), bit), get_bit(rows.row(shot), bit - lookback));
    }
  }
}

// A loop's reference run skips ahead, and that of the same turns written out cannot.
TEST_P(FrameSampler, SkippedTurnsHaveTheOutcomesOfThoseThatAreRun) {
  for (std::uint32_t seed = 0; seed < 30; ++seed) {
    RandomCircuits random(seed);
    record::Block inner;
    for (int i = 0; i < 6; ++i) {
      const Qubit qubit = random.below(4);
      inner.insert(inner.end(), {step(Step::X, random.below(4)), step(Step::CX, qubit, (qubit + 1) % 4)});
      if (random.below(3) == 0) inner.emplace_back(measure_z(random.below(4)));
    }
    const std::uint64_t inner_turns = 1 + random.below(seed % 2 == 0 ? 3 : 100);
    const std::uint64_t outer_turns = 40 + random.below(60);
    const record::Block outer{record::Repeat{inner, inner_turns}, step(Step::X, 0), measure_z(1)};
    record::Circuit unrolled{4};
    for (std::uint64_t turn = 0; turn < outer_turns; ++turn) {
      for (std::uint64_t i = 0; i < inner_turns; ++i)
        unrolled.instructions.insert(unrolled.instructions.end(), inner.begin(), inner.end());
      unrolled.instructions.insert(unrolled.instructions.end(), outer.begin() + 1, outer.end());
    }
    EXPECT_TRUE(draw(*as_frames({4, 0, {record::Repeat{outer, outer_turns}}}), {.count = 2}) ==
                draw(*as_frames(unrolled), {.count = 2}))
        << seed;
  }
}

TEST_P(FrameSampler, ALoopGivesTheShotsOfItsTurnsWrittenOut) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    record::Circuit circuit = random_record_circuit(frame_recipe, seed);
    circuit.instructions.push_back(noisy_rounds(4, 1, 1e-3).instructions[0]);
    const record::Block body = circuit.instructions;
    for (int turn = 1; turn < 40; ++turn)
      circuit.instructions.insert(circuit.instructions.end(), body.begin(), body.end());
    const record::Circuit loop{circuit.num_qubits, circuit.num_variables, {record::Repeat{body, 40}}};
    EXPECT_TRUE(draw(*as_frames(loop), {.key = seed, .count = 600}) ==
                draw(*as_frames(circuit), {.key = seed, .count = 600}))
        << seed;
  }
}

TEST_P(FrameSampler, ATrackedPauliFlipsWithTheErrorsThatAnticommute) {
  const auto tracked = [](Qubit qubit, Axis axis) {
    return record::ObservablePart{.tracked = {{qubit, axis}}};
  };
  const auto rows = [](record::Block block) {
    return as_frames({2, 0, std::move(block)}, RowKind::Parities);
  };
  const Probabilities even{{"0", 0.5}, {"1", 0.5}};
  EXPECT_TRUE(follows(*rows({step(Step::X, 0), x_errors(0.2, {0}), tracked(0, Axis::Z)}),
                      {{"0", 0.8}, {"1", 0.2}}, 1));
  EXPECT_TRUE(follows(*rows({tracked(0, Axis::X)}), even, 2));
  EXPECT_TRUE(follows(*rows({tracked(0, Axis::X), step(Step::H, 0), tracked(0, Axis::Z)}), {{"0", 1}}, 3));
  EXPECT_TRUE(follows(*rows({tracked(0, Axis::X), measure_z(0), tracked(0, Axis::X)}), even, 4));
  // Feedback that a noiseless shot has too is no error.
  const record::When correction{{{1}}, {step(Step::X, 1)}};
  EXPECT_TRUE(
      follows(*rows({step(Step::X, 0), x_errors(0.1, {0}), measure_z(0), correction, tracked(1, Axis::Z)}),
              {{"0", 0.9}, {"1", 0.1}}, 5));
}

TEST_P(FrameSampler, TrackingAPauliChangesNoMeasurement) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    record::Circuit circuit = random_record_circuit(frame_recipe, seed);
    const Probabilities expected = reference_rows(circuit, RowKind::Measurements);
    circuit.instructions.emplace_back(record::ObservablePart{.tracked = {{0, Axis::Y}}});
    EXPECT_TRUE(follows(*as_frames(circuit), expected, seed)) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Spaces, FrameSampler, OnEveryShotSpace::all(), OnEveryShotSpace::name);

TEST(FrameKernel, ALongBlockOnTheHostCanBeStopped) {
  const auto sampler = stabilizer::compile_frames(
      {1, 0, {record::Repeat{{step(Step::H, 0)}, std::uint64_t{1} << 50}, measure_z(0)}}, {});
  const auto kernel = test::started_module("host").load(sampler->program(), 1, std::uint64_t{1} << 30);
  const auto stop = [](double) { throw std::range_error("stop"); };
  EXPECT_THROW(kernel->tally({.count = 1}, 0, stop), std::range_error);
}

TEST(FrameCompiler, AMillionRoundsNeedMemoryLikeTheirRows) {
  const auto sampler = stabilizer::compile_frames(noisy_rounds(8, 1'000'000, 1e-3),
                                                  {.rows = RowKind::Parities, .seconds_to_beat = 1e-3});
  EXPECT_LT(sampler->estimate(64, false, {}).bytes.host, 1.01 * 64 * 1e6);
}

TEST(FrameCompiler, GivesUpAtItsLimits) {
  using ::testing::HasSubstr, ::testing::ThrowsMessage;
  const auto compiling = [](const record::Circuit& circuit, const SamplerRequest& request = {}) {
    return [=] { stabilizer::compile_frames(circuit, request); };
  };
  EXPECT_THAT(compiling({1, 0, {record::Rotation{{{0, Axis::X}}, 0.1}}}),
              ThrowsMessage<LimitError>(HasSubstr("not Clifford")));
  EXPECT_THAT(compiling({1, 1, {record::When{{.variables = {0}}, {step(Step::H, 0)}}}}),
              ThrowsMessage<LimitError>(HasSubstr("only Paulis")));
  EXPECT_THAT(compiling({100'000}, {.memory_limit = 1 << 30}),
              ThrowsMessage<LimitError>(HasSubstr("tableau needs")));
  EXPECT_THAT(compiling(noisy_rounds(8, 1'000'000, 0.1), {.memory_limit = 1 << 20}),
              ThrowsMessage<LimitError>(HasSubstr("block of Pauli frames needs")));
  EXPECT_THAT(compiling({10'000}, {.seconds_to_beat = 1e-4}),
              ThrowsMessage<LimitError>(HasSubstr("takes over")));
}

}  // namespace
}  // namespace psifos::test
