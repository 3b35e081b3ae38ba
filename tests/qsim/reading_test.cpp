#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "base/final_limit_error.hpp"
#include "circuit/nesting.hpp"
#include "formats/circuit_file.hpp"
#include "formats/qsim/gates.hpp"
#include "formats/qsim/qsim.hpp"
#include "psifos/errors.hpp"

namespace psifos::qsim {
namespace {

using testing::HasSubstr;
using Entries = std::vector<Complex>;

/// The matrix of a whole circuit, column by column. Qubit 0 is the lowest bit.
Entries matrix_of(const Circuit& circuit) {
  Entries entries(std::size_t{1} << 2 * circuit.num_qubits);
  const std::size_t size = std::size_t{1} << circuit.num_qubits;
  for (std::size_t k = 0; k < size; ++k) entries[k * size + k] = 1;
  for_each_gate(circuit.operations, [&](const Gate& gate) {
    const Matrix matrix = target_matrix(gate);
    Entries next(entries.size());
    for (std::size_t from = 0; from < entries.size(); ++from) {
      if (!std::ranges::all_of(gate.controls,
                               [&](Control control) { return (from >> control.qubit & 1) == 1; })) {
        next[from] += entries[from];
        continue;
      }
      for (std::size_t row = 0; row < matrix.size(); ++row) {
        std::size_t column = 0;
        std::size_t to = from;
        for (std::size_t k = 0; k < gate.targets.size(); ++k) {
          column |= (from >> gate.targets[k] & 1) << k;
          to ^= (((from >> gate.targets[k]) ^ (row >> k)) & 1) << gate.targets[k];
        }
        next[to] += matrix(row, column) * entries[from];
      }
    }
    entries = next;
  });
  return entries;
}

void expect_same(const Circuit& circuit, const Circuit& expected) {
  const Entries entries = matrix_of(circuit);
  const Entries wanted = matrix_of(expected);
  ASSERT_EQ(entries.size(), wanted.size());
  for (std::size_t k = 0; k < entries.size(); ++k) ASSERT_LT(std::abs(entries[k] - wanted[k]), 1e-14) << k;
}

Circuit from_qasm(std::string_view gates) {
  return parse_circuit(fmt::format("OPENQASM 3; include \"stdgates.inc\"; qubit[3] q; {}", gates), "a.qasm",
                       "auto");
}

std::string refusal(std::string_view text, const Limits& limits = {}, const std::string& name = "a.qsim") {
  try {
    parse_circuit(text, name, "auto", limits);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(QsimGates, EachMatchesItsDefinitionWithAndWithoutAControl) {
  const std::vector<std::pair<std::string, std::string>> definitions = {
      {"p 0.3", "gphase(0.3);"},
      {"id1 0", "id a;"},
      {"h 0", "h a;"},
      {"x 0", "x a;"},
      {"y 0", "y a;"},
      {"z 0", "z a;"},
      {"s 0", "s a;"},
      {"t 0", "t a;"},
      {"x_1_2 0", "rx(pi/2) a; gphase(pi/4);"},
      {"y_1_2 0", "ry(pi/2) a; gphase(pi/4);"},
      {"hz_1_2 0", "rz(-pi/4) a; rx(pi/2) a; rz(pi/4) a; gphase(pi/4);"},
      {"rx 0 0.3", "rx(0.3) a;"},
      {"ry 0 0.3", "ry(0.3) a;"},
      {"rz 0 0.3", "rz(0.3) a;"},
      {"rxy 0 0.3 0.7", "rz(-0.3) a; rx(0.7) a; rz(0.3) a;"},
      {"id2 0 2", "id a;"},
      {"cz 0 2", "cz a, b;"},
      {"cnot 0 2", "cx a, b;"},
      {"cx 2 0", "cx b, a;"},
      {"sw 0 2", "swap a, b;"},
      {"is 0 2", "s a; s b; cz a, b; swap a, b;"},
      {"fs 0 2 0.3 -0.7", "cx a, b; crx(0.6) b, a; cx a, b; cp(0.7) a, b;"},
      {"cp 0 2 0.3", "cp(-0.3) a, b;"}};
  ASSERT_EQ(definitions.size(), gate_types().size());
  for (const auto& [line, body] : definitions) {
    SCOPED_TRACE(line);
    const std::string gate = fmt::format("gate g a, b {{ {} }}", body);
    expect_same(parse("3\n0 " + line, "a"), from_qasm(gate + "g q[0], q[2];"));
    expect_same(parse("3\n0 c 1 " + line, "a"), from_qasm(gate + "ctrl @ g q[1], q[0], q[2];"));
  }
  expect_same(parse("3\n0 c 2 0 y 1", "a"), from_qasm("ctrl(2) @ y q[2], q[0], q[1];"));
}

TEST(QsimReading, MeasurementsFillOneRegisterInOrder) {
  const Circuit circuit = parse("3\n0 m 2 0\n1 x 2\n2 m 2", "a");
  std::vector<std::pair<Qubit, Bit>> measured;
  for_each_of<Measure>(circuit.operations,
                       [&](const Measure& each) { measured.emplace_back(each.qubit, each.bit); });
  EXPECT_EQ(measured, (decltype(measured){{2, 0}, {0, 1}, {2, 2}}));
  ASSERT_EQ(circuit.registers.size(), 1);
  EXPECT_EQ(circuit.registers[0].size, 3);
  EXPECT_TRUE(parse("3\n0 h 0", "a").registers.empty());
}

TEST(QsimReading, GatesKeepTheirNamesForNoise) {
  EXPECT_THAT(parse("2\n0 fs 0 1 1 1\n1 c 0 x 1\n2 x 0\n2 x 1", "a").labels,
              testing::ElementsAre("", "fs", "c", "x"));
}

TEST(QsimReading, FilesAsPeopleSaveThemReadAlike) {
  const std::string clean = "3\n0 h 0\n1 fs 0 1 0.5 -1\n0 t 2\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : clean) utf16 += {letter, '\0'};
  for (const std::string& text : std::vector<std::string>{
           utf16, "\uFEFF3\r\n0 h 0\r\n1 fs 0 1 0.5 -1\r\n0 t 2", "3\r0 h 0\r1 fs 0 1 .5 -1.\r0 t 2\r",
           "\n# caf\xE9\n 3 \n\n0\th\t0 # a note\n1 fs\u00A00  1 +5e-1 -1 \n0 t 2#\n\n",
           "3\nh 0\nfs 0 1 np.float64(0.5) np.float32(-1.0)\nt 2"}) {
    SCOPED_TRACE(text);
    expect_same(parse(text, "a"), parse(clean, "a"));
  }
}

TEST(QsimReading, ErrorsNameThePlaceTheValueAndTheRule) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "1:1: expected the number of qubits, but found the end of the file"},
      {"0 h 0", "1:1: the first line must hold only the number of qubits"},
      {"0\n", "1:1: the number of qubits is 0, but must be at least 1"},
      {"2\n0 h 2", "2:5: there is no qubit 2: the circuit has 2 qubits"},
      {"2\n0 h -1", "2:5: expected a qubit, but found '-1'"},
      {"2\n0 rx 0.5", "2:6: a qubit is 0.5, but must be a whole number"},
      {"2\n0 rx 0-1", "2:7: expected a space, but found '-1'"},
      {"2\n0 rx 0 0,5", "2:9: expected a space or a decimal point, but found ',5'"},
      {"2\n0 rx 0 nan", "2:8: expected a number, but found 'nan'"},
      {"2\n0 rx 0 1e999", "2:8: the number 1e999 is outside"},
      {"2\n0 rx 0 np.float64(1", "2:20: expected ')'"},
      {"2\n0 fs 0 1 1", "2:11: expected a number, as fs takes 2 qubits and 2 angles, but found the end"},
      {"2\n0 h 0 1", "2:7: expected the end of the line, as h takes 1 qubit and 0 angles, but found '1'"},
      {"2\n0 H 0", "2:3: there is no gate 'H'; the names are p, id1, h,"},
      {"2\n0 1 h", "2:3: expected a gate's name, but found '1'"},
      {"2\n0 cz 1 1", "2:8: qubit 1 is named twice"},
      {"2\nc 1 x 1", "2:7: qubit 1 is named twice"},
      {"2\n0 c x 1", "2:5: expected a control qubit, but found 'x'"},
      {"2\n0 c 0 m 1", "2:7: only a gate can be controlled"},
      {"2\n0 m", "2:4: expected a qubit"},
      {"2\n3 h 0\n3 x 0", "3:5: qubit 0 is used at time 3 after time 3, but its times must rise"},
      {"2\n3 h 0\nh 0\n2 m 0", "4:5: qubit 0 is used at time 2 after time 3"},
      {"2\nrepeat 3", "2:1: 'repeat' is not read"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr("a.qsim:" + message));
}

TEST(QsimReading, KeepsTheLimits) {
  EXPECT_THAT(refusal("3", {.qubits = 2}), HasSubstr("qubits="));
  EXPECT_THAT(refusal("3\nm 0 1 2", {.bits = 2}), HasSubstr("bits="));
  EXPECT_THAT(refusal("3\nh 0\nh 0\nh 0", {.operations = 2}), HasSubstr("a.qsim:4:1"));
  std::string text = "1";
  for (int line = 0; line < 1000; ++line) text += "\nh 0";
  EXPECT_THROW(parse(text, "a", {}, Deadline(0.0)), FinalLimitError);
}

TEST(QsimReading, TheExtensionOrTheOptionPicksIt) {
  EXPECT_EQ(parse_circuit("5\n0 h 0", "A.QSIM", "auto").num_qubits, 5);
  EXPECT_EQ(parse_circuit("5\n0 h 0", "a.stim", "qsim").num_qubits, 5);
  EXPECT_THAT(refusal("5\n0 h 0", {}, "circuit_q5"), HasSubstr("is in qsim's format; give --format qsim"));
  EXPECT_THAT(refusal("OPENQASM 2.0; qreg q[1];"), HasSubstr("is in OpenQASM; give --format qasm"));
}

}  // namespace
}  // namespace psifos::qsim
