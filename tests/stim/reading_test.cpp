#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numbers>

#include "formats/circuit_file.hpp"
#include "formats/stim/stim.hpp"
#include "psifos/errors.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

template <class Action>
std::string refusal_from(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

/// Of reading the text and writing out its parities.
std::string refusal_of(const std::string& text, const Limits& limits = {}) {
  return refusal_from(
      [&] { stim::to_circuit(stim::parse(text, "test.stim", limits), record::RowKind::Parities, limits); });
}

/// The line follows one measurement. Its backquote marks where the caret must be.
void expect_refused(std::string line, const std::string& rule, const Limits& limits = {}) {
  const std::size_t mark = line.find('`');
  line.erase(mark, 1);
  EXPECT_THAT(refusal_of("M 0\n" + line, limits),
              AllOf(StartsWith(fmt::format("test.stim:2:{}: ", mark + 1)), HasSubstr(rule)))
      << line;
}

TEST(StimErrors, ShowTheLineWithACaret) {
  EXPECT_EQ(refusal_of("H[é] 0 x1 # é"),
            "test.stim:1:8: H is given 'x1', but takes only qubits, such as 5\n"
            "     1 | H[é] 0 x1 # é\n"
            "       |        ^");
}

TEST(StimErrors, NameWhatIsNotAnInstruction) {
  expect_refused("  `HH 0", "there is no instruction named 'HH'");
  expect_refused("`OPENQASM 3;", "--format qasm");
  expect_refused("`error(0.1) D0", "detector error model");
  expect_refused("`LEAKAGE(0.1) 0", "leakage or loss");
  expect_refused("`READOUT_NOISE(0.1) rec[-1]", "M(0.01)");
  expect_refused("`// note", "expected an instruction's name, but found '//'");
}

TEST(StimErrors, HoldArgumentsToTheirRules) {
  expect_refused("X_ERROR` 0", "X_ERROR takes 1 argument in brackets after its name, but is given 0");
  expect_refused("X_ERROR`() 0", "but is given 0");
  expect_refused("M`(0.1, 0.2) 0", "at most 1 argument");
  expect_refused("RX`(0.25) 0", "it is a reset, and the rotations are R_X");
  expect_refused("X_ERROR(`1.5) 0", "the probability 1.5, which must be from 0 to 1");
  expect_refused("PAULI_CHANNEL_1`(0.5, 0.5, 0.1) 0", "add up to 1.1");
  expect_refused("PAULI_CHANNEL_1(0.1,`,0.1) 0", "expected a number");
  expect_refused("X_ERROR`(0,1) 0", "but is given 2");
  expect_refused("R_Z(`nan) 0", "expected a number, but found 'nan'");
  expect_refused("R_Z(`1e999) 0", "outside the range");
  expect_refused("R_Z(`--1) 0", "expected a number");
  expect_refused("R_Z(0.5`*pi) 0", "expected ',' or ')'");
  expect_refused("R_Z(`−0.5) 0", "write '-'");
  expect_refused("DETECTOR(1,`", "the end of the file");
  expect_refused("OBSERVABLE_INCLUDE(`0.5) rec[-1]", "a whole number");
}

TEST(StimErrors, HoldTargetsToTheirRules) {
  expect_refused("CX 0 1 `2", "in groups of 2, but is given 3");
  expect_refused("CCZ 0 1 `0", "qubit 0 twice");
  expect_refused("CX 0`,1", "expected a space");
  expect_refused("H `-1", "expected a target");
  expect_refused("H `!1", "'!1'");
  expect_refused("H `99999999999999999999", "may be at most");
  expect_refused("TICK `0", "no targets");
  expect_refused("MPAD `2", "only 0 and 1");
  expect_refused("M 0`*1", "'*' makes a Pauli product");
  expect_refused("MPP `*X0", "between two Paulis");
  expect_refused("MPP X0*`", "expected a target");
  expect_refused("MPP Z1 `X0*Z0", "Hermitian");
  expect_refused("SPP `X0*Y0*Z0", "Hermitian");
  expect_refused("SWAP `rec[-1] 1", "only qubits");
  expect_refused("CX 1 `rec[-1]", "may only be the first");
  expect_refused("YCZ `sweep[0] 1", "may only be the second");
  expect_refused("DETECTOR `0", "only measurements");
  expect_refused("DETECTOR rec[`1]", "expected '-'");
  expect_refused("DETECTOR `rec[-0]", "names no measurement");
  expect_refused("DETECTOR `rec[-2]", "the record, which has 1 bit here");
  expect_refused("REPEAT 5 { CX `rec[-2] 0\nM 0\n}", "in the first turn");
}

TEST(StimErrors, FindBrokenBlocks) {
  expect_refused("`}", "no REPEAT");
  expect_refused("`REPEAT 2 {\nH 0", "no '}'");
  expect_refused("REPEAT `0 {\n}", "at least 1");
  expect_refused("REPEAT 2 `H 0", "expected '{'");
  expect_refused("REPEAT `{\n}", "expected the number of turns");
  expect_refused("REPEAT 1`e6 {\n}", "expected '{'");
  expect_refused("`REPEAT 4294967296 {\nREPEAT 4294967296 {\nM 0\n}\n}", "1.84e+19 measurements");
}

TEST(StimTags, ThatLookLikeGatesMustBeGates) {
  expect_refused("I[R_Z(theta=0.3`)] 0", "expected '*pi'");
  expect_refused("I[R_Z(0.3`*pi)] 0", "expected ',' or ')'");
  expect_refused("I[R_Z(`phi=0.3*pi)] 0", "only theta");
  expect_refused("I[U3(theta=1*pi, `theta=1*pi, phi=1*pi)] 0", "once each");
  expect_refused("I[U3`(0.1, 0.2)] 0", "takes 3 angles, but is given 2");
  expect_refused("I[R_X`] 0", "expected '('");
  expect_refused("I[R_X(0.1) `and more] 0", "expected ']'");
  for (const char* line :
       {"I`[r_z(0.3)] 0", "I`[R_W(0.3)] 0", "I`[RZ(0.3)] 0", "I`[P(theta=1*pi)] 0", "II`[R_ZZ(0.3)] 0 1",
        "I`[R_PAULI(0.3)] 0", "SPP`[R_Z(0.3)] Z0", "I_ERROR`[R_Z(0.3)] 0"})
    expect_refused(line, "looks like a rotation");
  for (const char* line : {"S`[t] 0", "S`[ T] 0", "S`[T_DAG] 0", "I`[T] 0", "SPP`[TPP] Z0"})
    expect_refused(line, "looks like a gate");
  expect_refused("H`[open 0\nH[shut] 0", "no ']' on its line");
  expect_refused(R"(H[a`\tb] 0)", "a backslash in a tag");
}

TEST(StimTags, OfOtherToolsHaveNoEffect) {
  const stim::Program program = stim::parse(
      "I[wait(20ns)] 0\nI[] 0\nI[T1=20us] 0\nI[u] 0\nX_ERROR[R_X(0.1)](0) 0\nREPEAT[T] 2 {\nTICK[100ns]\n}",
      "test.stim");
  EXPECT_TRUE(stim::to_record(program).instructions.empty());
  const record::Circuit compiled = stim::to_record(stim::parse("T[R_Z(0.3)] 0", "test.stim"));
  EXPECT_DOUBLE_EQ(std::get<record::Rotation>(compiled.instructions.at(0)).angle, std::numbers::pi / 4);
}

TEST(StimLimits, AreNamedWithTheirPlaces) {
  expect_refused("H `1000000", "--limit qubits=N");
  expect_refused("OBSERVABLE_INCLUDE(`1e9)", "--limit bits=N");
  expect_refused("REPEAT 2 { REPEAT 2 { `REPEAT 2 {", "--limit nesting=N", {.nesting = 2});
  expect_refused("`H 0 1 2", "--limit operations=N", {.operations = 3});
  expect_refused("`REPEAT 9000000000000000000 {\nH 0 1 2\n}", "--limit operations=N");
  expect_refused("`REPEAT 10000000 {\nH 0 1 2 3 4\nM 0\n}", "--limit operations=N");
  expect_refused("`REPEAT 100000000 {\nM 0\n}\nM 0 1", "--limit bits=N");
  EXPECT_THAT(refusal_of("H 0 1 2 3", {.file_bytes = 5}), HasSubstr("--limit file-bytes=N"));
}

TEST(StimLimits, IncludeTheDeadline) {
  const Deadline passed(1.0, 2.0);
  EXPECT_THROW(stim::parse("H 0", "test.stim", {}, passed), LimitError);
  const stim::Program program = stim::parse("REPEAT 100000 {\nM 0\n}", "test.stim");
  EXPECT_THROW(stim::to_circuit(program, record::RowKind::Measurements, {}, passed), LimitError);
}

TEST(StimObservables, WithPaulisAreRefusedOnlyAsParitiesOfTheGeneralCircuit) {
  expect_refused("`OBSERVABLE_INCLUDE(3) X0", "observable 3 includes Paulis");
  EXPECT_EQ(parse_circuit("M 0\nOBSERVABLE_INCLUDE(3) X0", "test.stim", "auto").num_bits, 1U);
}

TEST(StimSweepBits, AreThoseThatAreReadAndHoldZeroOrOne) {
  const stim::Program program = stim::parse("CX sweep[10] 0 sweep[2] 0 sweep[10] 1", "test.stim");
  EXPECT_THAT(program.parameters, ::testing::ElementsAre("sweep[2]", "sweep[10]"));
  EXPECT_THAT(refusal_from([&] {
                stim::to_record(program, {{"sweep[2]", 0.5}});
              }),
              HasSubstr("must be 0 or 1"));
  EXPECT_THAT(refusal_from([&] {
                stim::to_record(program, {{"sweep[3]", 1}});
              }),
              HasSubstr("no input named"));
}

TEST(StimFiles, ReadAlikeHoweverTheyWereSaved) {
  const std::string clean = "h 0 # note\nREPEAT 2 {\n\tcNot 0 4\n  M 4 \n}\nDETECTOR rec[-2]";
  const auto replaced = [&](char from, std::string_view to) {
    std::string text;
    for (const char letter : clean) text += letter == from ? to : std::string_view(&letter, 1);
    return text;
  };
  std::string utf16 = "\xFF\xFE";
  for (const char letter : replaced('\n', "\r\n")) utf16 += {letter, '\0'};
  for (const std::string& text :
       {clean, clean + "\r\n\x1A", "\xEF\xBB\xBF" + clean, replaced('\n', "\r\n"), replaced('\n', "\r"),
        replaced(' ', "\xC2\xA0"), replaced('#', "# caf\xE9"), utf16}) {
    const stim::Program program = stim::parse(text, "test.stim");
    EXPECT_EQ(program.num_qubits, 5U);
    EXPECT_EQ(program.num_measurements, 2U);
    EXPECT_EQ(program.num_detectors, 1U);
  }
  for (const char* end : {"\r\n", "\r"})
    EXPECT_THAT(refusal_of(replaced('\n', end) + " 0"), StartsWith("test.stim:6:18: "));
  EXPECT_THAT(refusal_from([] { parse_circuit("# no more", "a.stim", "auto"); }),
              HasSubstr("nothing to run"));
  EXPECT_THAT(refusal_of("\x1F\x8B..."), HasSubstr("gzip"));
  EXPECT_THAT(refusal_of("H \xE9"), HasSubstr("0xE9, which is not UTF-8"));
}

TEST(StimFiles, AreKnownByTheirExtensionOrTheFormat) {
  const auto is_stim = [](const std::string& name, std::string_view format) {
    return std::holds_alternative<stim::Program>(parse_source("", name, format));
  };
  EXPECT_TRUE(is_stim("a.stim", "auto"));
  EXPECT_TRUE(is_stim("A.STIM", "auto"));
  EXPECT_TRUE(is_stim("a.qasm", "stim"));
  EXPECT_EQ(parse_circuit("qubit[3] q;", "a.stim", "qasm").num_qubits, 3U);
  EXPECT_EQ(parse_circuit("qubit[3] q;", "a.txt", "auto").num_qubits, 3U);
  EXPECT_THROW(is_stim("a.stim", "Stim"), InputError);
  EXPECT_THAT(refusal_from([] { parse_source("H 0\nM 0", "a.txt", "auto"); }),
              HasSubstr("give --format stim"));
  EXPECT_THAT(refusal_from([] { parse_source("h q;", "a.txt", "auto"); }), ::testing::Not(HasSubstr("Stim")));
}

}  // namespace
}  // namespace psifos::test
