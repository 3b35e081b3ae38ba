#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "circuit/nesting.hpp"
#include "circuit/record/census.hpp"
#include "circuit/unrolling.hpp"
#include "formats/stim/instruction_set.hpp"
#include "formats/stim/stim.hpp"
#include "support/compare.hpp"
#include "support/record_reference.hpp"

namespace psifos::test {
namespace {

using record::RowKind;

stim::Program program_of(std::string text) {
  std::ranges::replace(text, ';', '\n');
  return stim::parse(text, "test.stim");
}

Probabilities rows_of_circuit(const stim::Program& program, RowKind kind, double sweep_bits) {
  const Circuit circuit = stim::to_circuit(program, kind);
  const std::vector<double> values(program.parameters.size(), sweep_bits);
  Probabilities rows;
  for (const auto& [memory, chance] : reference_probabilities(unrolled(circuit), values))
    rows[memory.substr(memory.size() - circuit.registers.at(0).size)] += chance;
  return rows;
}

Probabilities rows_of_record(const stim::Program& program, RowKind kind, double sweep_bits) {
  std::map<std::string, double> values;
  for (const std::string& name : program.parameters) values[name] = sweep_bits;
  return reference_rows(stim::to_record(program, values), kind);
}

/// A ';' ends a line, and an outcome has its first bit leftmost.
void expect_rows(const std::string& text, const Probabilities& expected, RowKind kind = RowKind::Measurements,
                 double sweep_bits = 0) {
  Probabilities reversed;
  for (const auto& [row, chance] : expected) reversed[{row.rbegin(), row.rend()}] = chance;
  const stim::Program program = program_of(text);
  EXPECT_TRUE(probabilities_agree(rows_of_record(program, kind, sweep_bits), reversed, 1e-12)) << text;
  EXPECT_TRUE(probabilities_agree(rows_of_circuit(program, kind, sweep_bits), reversed, 1e-12)) << text;
}

TEST(StimMeaning, MeasurementsAndResetsUseTheirBases) {
  expect_rows("RX 0; RY 1; X 2; MX 0 !0; MY 1; MZ 2 !2", {{"01010", 1}});
  expect_rows("H 0; S 0; MY 0; Z 0; MRY 0 0; RX 0; Z 0; MRX !0 0", {{"01000", 1}});
  expect_rows("X 0; MR(0.25) 0; M 0", {{"10", 0.75}, {"00", 0.25}});
  expect_rows("H 0; CX 0 1; MXX 0 1; MYY 0 1; MZZ !0 1 !0 !1; MXX 0 !0", {{"01101", 1}});
  expect_rows("MX 0 0", {{"00", 0.5}, {"11", 0.5}});
}

TEST(StimMeaning, ProductsKeepTheirSigns) {
  expect_rows("MPP X0*X0 !X0*X0 X0*Y0*Z0*X1*Y1*Z1 X0*Y0*Y1*X1", {{"0110", 1}});
  expect_rows("H 0; CX 0 1; MPP X0*Z0*X1*Z1 Y1*Y0", {{"01", 1}});
  expect_rows("MPAD 0 1; MPAD(0.125) 1", {{"011", 0.875}, {"010", 0.125}});
}

TEST(StimMeaning, ChannelsTakeTheirArgumentsInOrder) {
  expect_rows("PAULI_CHANNEL_1(0.1, 0.2, 0.3) 0; M 0", {{"1", 0.3}, {"0", 0.7}});
  expect_rows("RX 0; PAULI_CHANNEL_1(0.1, 0.2, 0.3) 0; MX 0", {{"1", 0.5}, {"0", 0.5}});
  expect_rows("PAULI_CHANNEL_2(0.1,0,0,0.2,0,0,0,0,0,0,0,0,0,0.4,0) 1 0; M 1 0",
              {{"01", 0.5}, {"10", 0.2}, {"00", 0.3}});
  expect_rows("DEPOLARIZE1(0.3) 0; M 0", {{"1", 0.2}, {"0", 0.8}});
  expect_rows("DEPOLARIZE2(0.15) 0 1; M 0 1", {{"00", 0.88}, {"01", 0.04}, {"10", 0.04}, {"11", 0.04}});
  expect_rows("DEPOLARIZE3(0.63) 0 1 2; M 1", {{"1", 0.32}, {"0", 0.68}});
  expect_rows("Y_ERROR(1) 0; Z_ERROR(1) 0; I_ERROR(0.5) 0; II_ERROR 0 1; M 0", {{"1", 1}});
}

TEST(StimMeaning, HeraldsRecordEvenTheIdentity) {
  expect_rows("HERALDED_ERASE(0.2) 0; M 0", {{"00", 0.8}, {"10", 0.1}, {"11", 0.1}});
  expect_rows("HERALDED_PAULI_CHANNEL_1(0.1, 0.2, 0, 0.3) !0; M 0", {{"00", 0.4}, {"10", 0.4}, {"11", 0.2}});
  expect_rows("HERALDED_ERASE(0) 0 1", {{"00", 1}});
}

TEST(StimMeaning, ElseDependsOnTheLatestChainWhereverThatIs) {
  const Probabilities exclusive = {{"10", 0.2}, {"01", 0.4}, {"00", 0.4}};
  expect_rows("E(0.2) X0; ELSE_CORRELATED_ERROR(0.5) Y1; M 0 1", exclusive);
  expect_rows("E(0.2) X0; M 0; ELSE_CORRELATED_ERROR(0.5) Y1; M 1", exclusive);
  expect_rows("E(0.2) X0 Z1*Z2 Z3; ELSE_CORRELATED_ERROR(0.5) Y1; M 0 1", exclusive);
  expect_rows("REPEAT 2 {; ELSE_CORRELATED_ERROR(0.5) X0; MR 0; }",
              {{"10", 0.5}, {"01", 0.25}, {"00", 0.25}});
  expect_rows("E(1) X0; E(0) X0; M 0; ELSE_CORRELATED_ERROR(1) X0; M 0", {{"10", 1}});
  expect_rows("E(0.25); ELSE_CORRELATED_ERROR(1) X0 X0 X0; M 0", {{"1", 0.75}, {"0", 0.25}});
}

TEST(StimMeaning, BitsControlPaulis) {
  const std::string on_each =
      "CX {0} 0; M 0; CY {0} 0; M 0; XCZ 0 {0}; M 0; YCZ 0 {0}; M 0; RX 0; CZ 0 {0}; MX 0";
  expect_rows(fmt::format(fmt::runtime(on_each), "sweep[7]"), {{"00000", 1}});
  expect_rows(fmt::format(fmt::runtime(on_each), "sweep[7]"), {{"10101", 1}}, RowKind::Measurements, 1);
  expect_rows("H 0; M 0; CX 0 1 rec[-1] 1 rec[-1] 2; CZ rec[-1] sweep[0]; M 1 2",
              {{"000", 0.5}, {"101", 0.5}});
  expect_rows("M(0.25) 0; XCZ 1 rec[-1]; M 0 1", {{"000", 0.75}, {"101", 0.25}});
}

TEST(StimMeaning, ParitiesAreRaw) {
  expect_rows("X 0; M 0 1; DETECTOR(1, 2) rec[-2] rec[-1]; DETECTOR; OBSERVABLE_INCLUDE(1) rec[-2]",
              {{"1001", 1}}, RowKind::Parities);
  expect_rows("MPAD 1; REPEAT 3 {; OBSERVABLE_INCLUDE(0) rec[-1]; }; REPEAT 2 {; DETECTOR rec[-1]; }",
              {{"111", 1}}, RowKind::Parities);
}

TEST(StimLayout, MayBeLooserThanStims) {
  expect_rows("X_ERROR (0.25) 0; M(0)0; DETECTOR(1,) rec[-1] ; SHIFT_COORDS(1) # note",
              {{"1", 0.25}, {"0", 0.75}});
  expect_rows("REPEAT 3 # turns; {; X 0; }; REPEAT 2 { M 0 } M 1", {{"110", 1}});
}

TEST(StimLoops, StayLoopsInTheRecordCircuit) {
  const stim::Program program =
      program_of("REPEAT 1000000000 {; REPEAT 1000000 {; MR 0 1; DETECTOR rec[-1]; }; H 0; }");
  EXPECT_EQ(program.num_measurements, 2'000'000'000'000'000U);
  EXPECT_EQ(program.num_detectors, 1'000'000'000'000'000U);
  EXPECT_EQ(record::census_of(stim::to_record(program)).records, 2e15);
}

TEST(StimLoops, AreWrittenOutOnlyIfTheyAddToTheRegister) {
  const Circuit circuit = stim::to_circuit(program_of(
      "REPEAT 3 {; M 0; REPEAT 1000 {; H 0; CX rec[-1] 1; DETECTOR rec[-1]; X_ERROR(0.1) 0; }; }"));
  EXPECT_EQ(circuit.operations.size(), 6U);
  EXPECT_EQ(std::get<Repeat>(circuit.operations.back()).turns, 1000U);
}

TEST(StimChains, AreOneChannelUnlessTheyAreBroken) {
  const record::Circuit circuit =
      stim::to_record(program_of("E(0.5) X9 Z4; TICK; ELSE_CORRELATED_ERROR(0.5) Y7"));
  ASSERT_EQ(circuit.instructions.size(), 1U);
  EXPECT_THAT(std::get<record::PauliNoise>(circuit.instructions[0]).qubits, ::testing::ElementsAre(4, 7, 9));
}

TEST(StimObservables, TrackTheirPaulis) {
  const record::Circuit circuit = stim::to_record(program_of("M 0; OBSERVABLE_INCLUDE(2) Z3 rec[-1] X1 X3"));
  const auto& part = std::get<record::ObservablePart>(circuit.instructions.back());
  EXPECT_EQ(part.tracked, (PauliString{{1, Axis::X}, {3, Axis::Y}}));
  EXPECT_THAT(part.parity.lookbacks, ::testing::ElementsAre(1));
}

/// Writes any row of the table on three qubits, after two measurements.
class RandomInstructions {
 public:
  explicit RandomInstructions(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string line(const stim::Definition& definition) {
    if (definition.action == stim::Action::Repeat) return "REPEAT 2 {; C_XYZ 0; MR 0; DETECTOR rec[-2]; };";
    std::string text(definition.names[below(definition.names.size())]);
    const std::uint32_t count = std::max(definition.least_arguments, std::min(definition.most_arguments, 1U));
    for (std::uint32_t index = 0; index < count; ++index) {
      const double value =
          definition.arguments == stim::ArgumentRule::Index ? below(2) : below(9) / 8.0 / count;
      text += fmt::format("{}{}{}", index == 0 ? "(" : ",", value, index + 1 == count ? ")" : "");
    }
    return text + targets(definition) + ";";
  }

 private:
  std::string targets(const stim::Definition& definition) {
    using enum stim::TargetRule;
    if (definition.targets == None) return "";
    if (definition.targets == ZerosAndOnes) return fmt::format(" {}", below(2));
    if (definition.targets == Lookbacks || definition.targets == LookbacksOrPaulis) return " rec[-1] rec[-2]";
    std::array<int, 3> qubits = {0, 1, 2};
    std::shuffle(qubits.begin(), qubits.end(), random_);
    const bool is_product = definition.targets == Products;
    std::string text = definition.targets == NamedQubits ? " out" : "";
    for (std::size_t index = 0, size = is_product ? 1 + below(3) : definition.width; index < size; ++index) {
      text += is_product && index > 0 ? '*' : ' ';
      if (definition.targets == QubitsOrBits && definition.feedback.at(index) && below(2) == 0) {
        text += below(2) == 0 ? fmt::format("rec[-{}]", index + 1) : fmt::format("sweep[{}]", index);
        continue;
      }
      if ((is_product || definition.targets == InvertibleQubits) && below(2) == 0) text += '!';
      if (is_product) text += "XYZ"[below(3)];
      text += std::to_string(qubits[index]);
    }
    return text;
  }

  std::mt19937_64 random_;
};

TEST(StimTranslations, AgreeOnEveryInstruction) {
  const std::span<const stim::Definition> table = stim::instruction_set();
  RandomInstructions random(1);
  for (const stim::Definition& definition : table) {
    std::string text =
        "U3(0.3,0.2,0.1) 0 1; R_X(0.4) 2; CX 1 2; M 0 !0; R_Y(0.3) 0;" + random.line(definition);
    for (int more = 0; more < 2;) {
      // The reference follows every branch of a channel.
      const stim::Definition& other = table[random.below(table.size())];
      if (other.errors.size() > 4) continue;
      text += random.line(other);
      ++more;
    }
    text += "MY 0; MPP X1*Y2; DETECTOR rec[-1] rec[-3]; OBSERVABLE_INCLUDE(0) rec[-2]";
    const stim::Program program = program_of(text);
    const RowKind kind = random.below(3) == 0 ? RowKind::Parities : RowKind::Measurements;
    EXPECT_TRUE(
        probabilities_agree(rows_of_circuit(program, kind, 1), rows_of_record(program, kind, 1), 1e-10))
        << text;
  }
}

}  // namespace
}  // namespace psifos::test
