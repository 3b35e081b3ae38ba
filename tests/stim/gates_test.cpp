// Each gate against its matrix, written here as a sum of Pauli strings.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <numbers>
#include <set>

#include "circuit/prepare.hpp"
#include "circuit/record/census.hpp"
#include "formats/stim/instruction_set.hpp"
#include "formats/stim/stim.hpp"
#include "support/compare.hpp"

namespace psifos::test {
namespace {

constexpr std::size_t dimension = 8;
constexpr Complex imaginary{0, 1};

/// An operator on three qubits.
struct Sum {
  StateVector entries = StateVector(dimension * dimension);

  Complex& at(std::size_t row, std::size_t column) { return entries[column * dimension + row]; }
  friend Sum operator*(Complex factor, Sum sum) {
    for (Complex& entry : sum.entries) entry *= factor;
    return sum;
  }
  friend Sum operator+(Sum left, const Sum& right) {
    for (std::size_t k = 0; k < left.entries.size(); ++k) left.entries[k] += right.entries[k];
    return left;
  }
  friend Sum operator-(const Sum& left, const Sum& right) { return left + -1.0 * right; }
  friend Sum operator*(Sum left, Sum right) {
    Sum product;
    for (std::size_t row = 0; row < dimension; ++row) {
      for (std::size_t column = 0; column < dimension; ++column) {
        for (std::size_t k = 0; k < dimension; ++k)
          product.at(row, column) += left.at(row, k) * right.at(k, column);
      }
    }
    return product;
  }
};

/// Letter k acts on qubit k.
Sum paulis(std::string_view letters) {
  Sum sum;
  for (std::size_t column = 0; column < dimension; ++column) {
    std::size_t row = column;
    Complex entry = 1;
    for (std::size_t qubit = 0; qubit < letters.size(); ++qubit) {
      const char letter = letters[qubit];
      if (letter == 'X' || letter == 'Y') row ^= std::size_t{1} << qubit;
      if ((letter == 'Z' || letter == 'Y') && (column >> qubit) % 2 == 1) entry = -entry;
      if (letter == 'Y') entry *= imaginary;
    }
    sum.at(row, column) = entry;
  }
  return sum;
}

Sum where_minus(std::string_view letters) {
  return 0.5 * (paulis("") - paulis(letters));
}

Sum applied_in(const Sum& projector, const Sum& gate) {
  return paulis("") - projector + projector * gate;
}

Sum phased(std::string_view letters, double half_turns) {
  return applied_in(where_minus(letters), std::polar(1.0, half_turns * std::numbers::pi) * paulis(""));
}

Sum turned(std::string_view letters, double half_turns) {
  const double angle = half_turns * std::numbers::pi / 2;
  return std::cos(angle) * paulis("") - imaginary * std::sin(angle) * paulis(letters);
}

Sum third_turn(double x, double y, double z) {
  return 0.5 * (paulis("") + imaginary * (x * paulis("X") + y * paulis("Y") + z * paulis("Z")));
}

Sum half_turn(std::string_view first, double sign, std::string_view second) {
  return std::sqrt(0.5) * (paulis(first) + sign * paulis(second));
}

struct GateCase {
  std::vector<std::string> names;
  std::string rest;
  Sum matrix;
};

std::vector<GateCase> gate_cases() {
  const Sum swap = 0.5 * (paulis("") + paulis("XX") + paulis("YY") + paulis("ZZ"));
  const auto both = [](std::string_view first, std::string_view second) {
    return applied_in(where_minus(first), paulis(second));
  };
  const Sum u3 = turned("Z", 0.2) * turned("Y", 0.1) * turned("Z", -0.7);
  return {
      {{"I"}, " 0", paulis("")},
      {{"II"}, " 0 1", paulis("")},
      {{"X"}, " 0", paulis("X")},
      {{"Y"}, " 0", paulis("Y")},
      {{"Z"}, " 0 2", paulis("ZIZ")},
      {{"H", "H_XZ"}, " 0", half_turn("X", 1, "Z")},
      {{"H_XY"}, " 0", half_turn("X", 1, "Y")},
      {{"H_YZ"}, " 0", half_turn("Y", 1, "Z")},
      {{"H_NXY"}, " 0", half_turn("X", -1, "Y")},
      {{"H_NXZ"}, " 0", half_turn("X", -1, "Z")},
      {{"H_NYZ"}, " 0", half_turn("Y", -1, "Z")},
      {{"S", "SQRT_Z", "S[any\\C\\n\\r\\B #tag]"}, " 0", phased("Z", 0.5)},
      {{"S_DAG", "SQRT_Z_DAG"}, " 0", phased("Z", -0.5)},
      {{"SQRT_X"}, " 0", phased("X", 0.5)},
      {{"SQRT_X_DAG"}, " 0", phased("X", -0.5)},
      {{"SQRT_Y"}, " 0", phased("Y", 0.5)},
      {{"SQRT_Y_DAG"}, " 0", phased("Y", -0.5)},
      {{"C_XYZ"}, " 0", third_turn(-1, -1, -1)},
      {{"C_NXYZ"}, " 0", third_turn(-1, 1, 1)},
      {{"C_XNYZ"}, " 0", third_turn(1, -1, 1)},
      {{"C_XYNZ"}, " 0", third_turn(1, 1, -1)},
      {{"C_ZYX"}, " 0", third_turn(1, 1, 1)},
      {{"C_NZYX"}, " 0", third_turn(-1, -1, 1)},
      {{"C_ZNYX"}, " 0", third_turn(-1, 1, -1)},
      {{"C_ZYNX"}, " 0", third_turn(1, -1, -1)},
      {{"CX", "CNOT", "ZCX", "CX[T]"}, " 0 1 1 2", both("IZ", "IIX") * both("Z", "IX")},
      {{"CY", "ZCY"}, " 2 0", both("IIZ", "Y")},
      {{"CZ", "ZCZ"}, " 0 1", both("Z", "IZ")},
      {{"XCX"}, " 0 1", both("X", "IX")},
      {{"XCY"}, " 0 1", both("X", "IY")},
      {{"XCZ"}, " 0 1", both("X", "IZ")},
      {{"YCX"}, " 0 1", both("Y", "IX")},
      {{"YCY"}, " 0 1", both("Y", "IY")},
      {{"YCZ"}, " 0 1", both("Y", "IZ")},
      {{"SWAP"}, " 0 1", swap},
      {{"ISWAP"}, " 0 1", phased("ZZ", 0.5) * swap},
      {{"ISWAP_DAG"}, " 0 1", phased("ZZ", -0.5) * swap},
      {{"CXSWAP"}, " 0 1", swap * both("Z", "IX")},
      {{"SWAPCX"}, " 0 1", both("Z", "IX") * swap},
      {{"CZSWAP", "SWAPCZ"}, " 0 1", swap * both("Z", "IZ")},
      {{"SQRT_XX"}, " 0 1", phased("XX", 0.5)},
      {{"SQRT_XX_DAG"}, " 0 1", phased("XX", -0.5)},
      {{"SQRT_YY"}, " 0 1", phased("YY", 0.5)},
      {{"SQRT_YY_DAG"}, " 0 1", phased("YY", -0.5)},
      {{"SQRT_ZZ"}, " 0 1", phased("ZZ", 0.5)},
      {{"SQRT_ZZ_DAG"}, " 0 1", phased("ZZ", -0.5)},
      {{"SPP"}, " Z2*X0*Y1 !Z0 X1*X1", phased("Z", -0.5) * phased("XYZ", 0.5)},
      {{"SPP_DAG"}, " X0 * X1*Z0*Z1", phased("YY", 0.5)},
      {{"T", "S[T]", "SQRT_Z[T:note]", "T[note]"}, " 0", phased("Z", 0.25)},
      {{"T_DAG", "S_DAG[T]"}, " 1", phased("IZ", -0.25)},
      {{"TPP", "SPP[T]"}, " X0*Y2", phased("XIY", 0.25)},
      {{"TPP_DAG", "SPP_DAG[T]"}, " !Y0*Y1*X2", phased("YYX", 0.25)},
      {{"R_X(0.3)", "I[R_X(theta=0.3*pi)]", "I[R_X(0.3)]"}, " 0", turned("X", 0.3)},
      {{"R_Y(-2.5)", "I[R_Y(theta=-25e-1*pi)]"}, " 0", turned("Y", -2.5)},
      {{"R_Z(+7.1)", "I[R_Z( 7.1 )]"}, " 1 2", turned("IZ", 7.1) * turned("IIZ", 7.1)},
      {{"U3(0.1, 0.2, -0.7)", "U(.1,.2,-.7)", "I[U3(0.1, 0.2, -0.7)]",
        "I[U3(lambda=-0.7*pi, theta=0.1*pi, phi=0.2*pi)]"},
       " 0",
       u3},
      {{"R_XX(0.3)", "RXX(0.3)"}, " 0 1", turned("XX", 0.3)},
      {{"R_YY(0.3)", "RYY(0.3)"}, " 2 0", turned("YIY", 0.3)},
      {{"R_ZZ(0.3)", "RZZ(0.3)"}, " 0 1", turned("ZZ", 0.3)},
      {{"R_PAULI(0.3)", "SPP[R_PAULI(theta=0.3*pi)]", "SPP_DAG[R_PAULI(-0.3)]"},
       " X0*Y1*Z2 !Y0",
       turned("Y", -0.3) * turned("XYZ", 0.3)},
      {{"CS"}, " 0 1", applied_in(where_minus("Z"), phased("IZ", 0.5))},
      {{"CS_DAG"}, " 0 1", applied_in(where_minus("Z"), phased("IZ", -0.5))},
      {{"CH"}, " 1 0", applied_in(where_minus("IZ"), half_turn("X", 1, "Z"))},
      {{"CCX"}, " 2 0 1", applied_in(where_minus("IIZ") * where_minus("Z"), paulis("IX"))},
      {{"CCZ"}, " 0 1 2", applied_in(where_minus("Z") * where_minus("IZ"), paulis("IIZ"))},
  };
}

/// One column after another.
StateVector matrix_of(const std::vector<Gate>& gates) {
  StateVector entries;
  for (std::size_t column = 0; column < dimension; ++column) {
    StateVector start(dimension);
    start[column] = 1;
    ReferenceState state(start);
    state.apply(gates);
    entries.insert(entries.end(), state.vector().begin(), state.vector().end());
  }
  return entries;
}

std::vector<Gate> gates_of(const record::Circuit& circuit) {
  using enum GateKind;
  std::vector<Gate> gates;
  for (const record::Instruction& instruction : circuit.instructions) {
    if (const auto* rotation = std::get_if<record::Rotation>(&instruction)) {
      for (const Gate& gate : lowered({rotation->axis, {rotation->angle}, {}})) gates.push_back(gate);
      continue;
    }
    for (const auto& [kind, first, second] : std::get<record::Cliffords>(instruction).steps) {
      const std::array<Gate, 7> by_kind = {Gate{X, {first}},
                                           {Z, {first}},
                                           {H, {first}},
                                           {S, {first}},
                                           {X, {second}, {{first}}},
                                           {Z, {second}, {{first}}},
                                           {Swap, {first, second}}};
      gates.push_back(by_kind[static_cast<std::size_t>(kind)]);
    }
  }
  return gates;
}

TEST(StimGates, HaveTheirMatricesInBothTranslations) {
  for (const GateCase& each : gate_cases()) {
    for (const std::string& name : each.names) {
      const stim::Program program = stim::parse(name + each.rest, "test.stim");
      EXPECT_TRUE(
          states_agree(matrix_of(prepare(stim::to_circuit(program), {}).gates), each.matrix.entries, 1e-13))
          << name;

      const StateVector found = matrix_of(gates_of(stim::to_record(program)));
      Complex phase = 0;
      for (std::size_t k = 0; k < found.size(); ++k) phase += found[k] * std::conj(each.matrix.entries[k]);
      EXPECT_TRUE(states_agree(found, (std::polar(1.0, std::arg(phase)) * each.matrix).entries, 1e-13))
          << name;
    }
  }
}

TEST(StimGates, AreAllAmongTheCases) {
  std::set<std::string, std::less<>> tested;
  for (const GateCase& each : gate_cases()) {
    for (const std::string& name : each.names) tested.insert(name.substr(0, name.find('(')));
  }
  for (const stim::Definition& definition : stim::instruction_set()) {
    if (definition.action > stim::Action::PhaseEigenspace) continue;
    for (const std::string_view name : definition.names) EXPECT_TRUE(tested.contains(name)) << name;
  }
}

TEST(StimGates, QuarterTurnsAreCliffordHoweverMany) {
  const auto rotations = [](double half_turns) {
    const std::string text = fmt::format(
        "R_X({0}) 0\nR_YY({0}) 0 1\nU3({0},{0},{0}) 2\nR_PAULI({0}) X0*Y1*Z2\nI[R_Z({0})] 1", half_turns);
    return record::census_of(stim::to_record(stim::parse(text, "test.stim"))).rotations;
  };
  for (const double half_turns : {0.0, 0.5, -1.0, 1.5, 2.0, 1000000.5, -1e300})
    EXPECT_EQ(rotations(half_turns), 0) << half_turns;
  EXPECT_EQ(rotations(0.5 + 1e-9), 7);
}

}  // namespace
}  // namespace psifos::test
