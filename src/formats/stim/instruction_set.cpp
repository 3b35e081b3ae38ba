#include "formats/stim/instruction_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"

namespace psifos::stim {
namespace {

using Names = std::vector<std::string_view>;

constexpr double eighth_turn = std::numbers::pi / 4;

GateStep global_phase(int eighths) {
  return {GateKind::GlobalPhase, {}, {}, {{-1, eighths * eighth_turn}}};
}

GateStep controlled(GateKind kind, Qubit control, Qubit target) {
  return {kind, {target}, {{control}}};
}

/// I..IX, I..IY, I..IZ, I..XI and so on, with the identity first if it is wanted.
std::vector<PauliString> all_paulis(std::uint32_t width, bool with_identity = false) {
  std::vector<PauliString> strings;
  for (std::uint32_t number = with_identity ? 0 : 1; number < 1U << (2 * width); ++number) {
    PauliString& string = strings.emplace_back();
    for (Qubit position = 0; position < width; ++position) {
      const std::uint32_t letter = (number >> (2 * (width - 1 - position))) % 4;
      if (letter > 0) string.push_back({position, static_cast<Axis>(letter - 1)});
    }
  }
  return strings;
}

class InstructionTable {
 public:
  /// The result lasts until the next row is added.
  Definition& add(Names names, Action action, TargetRule targets, std::uint32_t width = 1,
                  ArgumentRule arguments = ArgumentRule::Numbers, std::uint32_t least = 0,
                  std::uint32_t most = 0) {
    rows_.push_back({std::move(names), action, targets, width, arguments, least, most});
    return rows_.back();
  }

  Definition& gate(Names names, std::uint32_t width, std::vector<GateStep> steps, std::uint32_t angles = 0) {
    Definition& row = add(std::move(names), Action::Unitary, TargetRule::Qubits, width,
                          ArgumentRule::HalfTurns, angles, angles);
    row.steps = std::move(steps);
    return row;
  }

  /// `kinds` in time order, and a global phase in eighths of a turn.
  void one_qubit(Names names, std::initializer_list<GateKind> kinds, int eighths = 0) {
    std::vector<GateStep> steps;
    for (const GateKind kind : kinds) steps.push_back({kind, {0}});
    if (eighths != 0) steps.push_back(global_phase(eighths));
    gate(std::move(names), 1, std::move(steps));
  }

  void with_feedback(Names names, GateStep step, std::array<std::optional<Axis>, 2> feedback) {
    Definition& row = gate(std::move(names), 2, {std::move(step)});
    row.targets = TargetRule::QubitsOrBits;
    row.feedback = feedback;
  }

  /// Gives the -1 eigenspace of the rotation's axis the phase i, or for a `sign` of -1, the phase -i.
  void square_root(std::string_view name, GateKind rotation, int sign) {
    gate({name}, 2, {{rotation, {0, 1}, {}, {{-1, 2 * sign * eighth_turn}}}, global_phase(sign)});
  }

  void phase_eigenspace(std::string_view name, double half_turns) {
    add({name}, Action::PhaseEigenspace, TargetRule::Products).half_turns = half_turns;
  }

  Definition& measurement(Names names, Action action, TargetRule targets, std::uint32_t width = 1) {
    return add(std::move(names), action, targets, width, ArgumentRule::Probabilities, 0, 1);
  }

  void noise(std::string_view name, std::uint32_t width, std::uint32_t arguments,
             std::vector<PauliString> errors) {
    add({name}, Action::Noise, TargetRule::Qubits, width, ArgumentRule::Probabilities, arguments, arguments)
        .errors = std::move(errors);
  }

  std::vector<Definition> finish() { return std::move(rows_); }

 private:
  std::vector<Definition> rows_;
};

void add_one_qubit_cliffords(InstructionTable& table) {
  using enum GateKind;
  table.one_qubit({"I"}, {I});
  table.one_qubit({"X"}, {X});
  table.one_qubit({"Y"}, {Y});
  table.one_qubit({"Z"}, {Z});
  table.one_qubit({"H", "H_XZ"}, {H});
  table.one_qubit({"H_XY"}, {X, S}, -1);
  table.one_qubit({"H_YZ"}, {Sdg, H, S});
  table.one_qubit({"H_NXY"}, {X, Sdg}, 1);
  table.one_qubit({"H_NXZ"}, {Y, H}, 2);
  table.one_qubit({"H_NYZ"}, {S, H, Sdg}, 4);
  table.one_qubit({"S", "SQRT_Z"}, {S});
  table.one_qubit({"S_DAG", "SQRT_Z_DAG"}, {Sdg});
  table.one_qubit({"SQRT_X"}, {SX});
  table.one_qubit({"SQRT_X_DAG"}, {SXdg});
  table.one_qubit({"SQRT_Y"}, {Z, H}, 1);
  table.one_qubit({"SQRT_Y_DAG"}, {X, H}, -1);
  table.one_qubit({"C_XYZ"}, {Sdg, H}, -1);
  table.one_qubit({"C_NXYZ"}, {X, S, H}, -1);
  table.one_qubit({"C_XNYZ"}, {S, H}, 1);
  table.one_qubit({"C_XYNZ"}, {X, Sdg, H}, 1);
  table.one_qubit({"C_ZYX"}, {H, S}, 1);
  table.one_qubit({"C_NZYX"}, {Y, H, S}, -1);
  table.one_qubit({"C_ZNYX"}, {H, Sdg}, -1);
  table.one_qubit({"C_ZYNX"}, {Y, H, Sdg}, -3);
}

void add_wider_cliffords(InstructionTable& table) {
  using enum GateKind;
  const GateStep swap{Swap, {0, 1}};
  table.gate({"II"}, 2, {{I, {0}}, {I, {1}}});
  table.with_feedback({"CX", "CNOT", "ZCX"}, controlled(X, 0, 1), {Axis::X, std::nullopt});
  table.with_feedback({"CY", "ZCY"}, controlled(Y, 0, 1), {Axis::Y, std::nullopt});
  table.with_feedback({"CZ", "ZCZ"}, controlled(Z, 0, 1), {Axis::Z, Axis::Z});
  table.with_feedback({"XCZ"}, controlled(X, 1, 0), {std::nullopt, Axis::X});
  table.with_feedback({"YCZ"}, controlled(Y, 1, 0), {std::nullopt, Axis::Y});
  table.gate({"XCX"}, 2, {{H, {0}}, controlled(X, 0, 1), {H, {0}}});
  table.gate({"XCY"}, 2, {{H, {0}}, controlled(Y, 0, 1), {H, {0}}});
  table.gate({"YCX"}, 2, {{H, {1}}, controlled(Y, 1, 0), {H, {1}}});
  table.gate({"YCY"}, 2, {{SX, {0}}, controlled(Y, 0, 1), {SXdg, {0}}});
  table.gate({"SWAP"}, 2, {swap});
  table.gate({"ISWAP"}, 2, {{ISwap, {0, 1}}});
  table.gate({"ISWAP_DAG"}, 2, {{ISwap, {0, 1}, {}, {}, -1}});
  table.gate({"CXSWAP"}, 2, {controlled(X, 0, 1), swap});
  table.gate({"SWAPCX"}, 2, {swap, controlled(X, 0, 1)});
  table.gate({"CZSWAP", "SWAPCZ"}, 2, {controlled(Z, 0, 1), swap});
  table.square_root("SQRT_XX", RXX, 1);
  table.square_root("SQRT_XX_DAG", RXX, -1);
  table.square_root("SQRT_YY", RYY, 1);
  table.square_root("SQRT_YY_DAG", RYY, -1);
  table.square_root("SQRT_ZZ", RZZ, 1);
  table.square_root("SQRT_ZZ_DAG", RZZ, -1);
  table.phase_eigenspace("SPP", 0.5);
  table.phase_eigenspace("SPP_DAG", -0.5);
}

void add_non_cliffords(InstructionTable& table) {
  using enum GateKind;
  constexpr StepAngle theta{0};
  constexpr StepAngle phi{1};
  constexpr StepAngle lambda{2};
  table.one_qubit({"T"}, {T});
  table.one_qubit({"T_DAG"}, {Tdg});
  table.gate({"R_X"}, 1, {{RX, {0}, {}, {theta}}}, 1);
  table.gate({"R_Y"}, 1, {{RY, {0}, {}, {theta}}}, 1);
  table.gate({"R_Z"}, 1, {{RZ, {0}, {}, {theta}}}, 1);
  table.gate({"U3", "U"}, 1, {{RZ, {0}, {}, {lambda}}, {RY, {0}, {}, {theta}}, {RZ, {0}, {}, {phi}}}, 3);
  table.gate({"R_XX", "RXX"}, 2, {{RXX, {0, 1}, {}, {theta}}}, 1);
  table.gate({"R_YY", "RYY"}, 2, {{RYY, {0, 1}, {}, {theta}}}, 1);
  table.gate({"R_ZZ", "RZZ"}, 2, {{RZZ, {0, 1}, {}, {theta}}}, 1);
  table.gate({"CS"}, 2, {controlled(S, 0, 1)});
  table.gate({"CS_DAG"}, 2, {controlled(Sdg, 0, 1)});
  table.gate({"CH"}, 2, {controlled(H, 0, 1)});
  table.gate({"CCX"}, 3, {{X, {2}, {{0}, {1}}}});
  table.gate({"CCZ"}, 3, {{Z, {2}, {{0}, {1}}}});
  table.add({"R_PAULI"}, Action::Rotate, TargetRule::Products, 1, ArgumentRule::HalfTurns, 1, 1);
  table.phase_eigenspace("TPP", 0.25);
  table.phase_eigenspace("TPP_DAG", -0.25);
}

void add_collapses(InstructionTable& table) {
  const auto in_basis = [&](Axis basis, Names measure, Names pair, Names both, Names reset) {
    constexpr TargetRule qubits = TargetRule::InvertibleQubits;
    table.measurement(std::move(measure), Action::Measure, qubits).basis = basis;
    table.measurement(std::move(pair), Action::Measure, qubits, 2).basis = basis;
    table.measurement(std::move(both), Action::MeasureAndReset, qubits).basis = basis;
    table.add(std::move(reset), Action::Reset, TargetRule::Qubits).basis = basis;
  };
  in_basis(Axis::X, {"MX"}, {"MXX"}, {"MRX"}, {"RX"});
  in_basis(Axis::Y, {"MY"}, {"MYY"}, {"MRY"}, {"RY"});
  in_basis(Axis::Z, {"M", "MZ"}, {"MZZ"}, {"MR", "MRZ"}, {"R", "RZ"});
  table.measurement({"MPP"}, Action::Measure, TargetRule::Products);
  table.measurement({"MPAD"}, Action::Measure, TargetRule::ZerosAndOnes);
}

void add_noise_channels(InstructionTable& table) {
  constexpr ArgumentRule chances = ArgumentRule::Probabilities;
  table.noise("X_ERROR", 1, 1, {PauliString{{0, Axis::X}}});
  table.noise("Y_ERROR", 1, 1, {PauliString{{0, Axis::Y}}});
  table.noise("Z_ERROR", 1, 1, {PauliString{{0, Axis::Z}}});
  table.noise("DEPOLARIZE1", 1, 1, all_paulis(1));
  table.noise("DEPOLARIZE2", 2, 1, all_paulis(2));
  table.noise("DEPOLARIZE3", 3, 1, all_paulis(3));
  table.noise("PAULI_CHANNEL_1", 1, 3, all_paulis(1));
  table.noise("PAULI_CHANNEL_2", 2, 15, all_paulis(2));
  table.noise("PAULI_CHANNEL_3", 3, 63, all_paulis(3));
  // Stim takes a '!' on the target of a herald, and does not invert it.
  table.add({"HERALDED_ERASE"}, Action::HeraldedNoise, TargetRule::InvertibleQubits, 1, chances, 1, 1)
      .errors = all_paulis(1, true);
  table
      .add({"HERALDED_PAULI_CHANNEL_1"}, Action::HeraldedNoise, TargetRule::InvertibleQubits, 1, chances, 4,
           4)
      .errors = all_paulis(1, true);
  table.add({"E", "CORRELATED_ERROR"}, Action::CorrelatedError, TargetRule::Products, 1, chances, 1, 1);
  table.add({"ELSE_CORRELATED_ERROR"}, Action::ElseCorrelatedError, TargetRule::Products, 1, chances, 1, 1);
  table.add({"I_ERROR"}, Action::Nothing, TargetRule::Qubits, 1, chances, 0, Definition::any_number);
  table.add({"II_ERROR"}, Action::Nothing, TargetRule::Qubits, 2, chances, 0, Definition::any_number);
}

void add_annotations(InstructionTable& table) {
  const auto with_coordinates = [&](std::string_view name, Action action, TargetRule targets) {
    table.add({name}, action, targets).most_arguments = Definition::any_number;
  };
  with_coordinates("DETECTOR", Action::Detector, TargetRule::Lookbacks);
  with_coordinates("QUBIT_COORDS", Action::Nothing, TargetRule::Qubits);
  with_coordinates("SHIFT_COORDS", Action::Nothing, TargetRule::None);
  table.add({"OBSERVABLE_INCLUDE"}, Action::Observable, TargetRule::LookbacksOrPaulis, 1, ArgumentRule::Index,
            1, 1);
  table.add({"TICK"}, Action::Nothing, TargetRule::None);
  table.add({"OUTPUT_QUBITS"}, Action::Nothing, TargetRule::NamedQubits);
  table.add({"REPEAT"}, Action::Repeat, TargetRule::None);
}

}  // namespace

std::span<const Definition> instruction_set() {
  static const std::vector<Definition> rows = [] {
    InstructionTable table;
    add_one_qubit_cliffords(table);
    add_wider_cliffords(table);
    add_non_cliffords(table);
    add_collapses(table);
    add_noise_channels(table);
    add_annotations(table);
    return table.finish();
  }();
  return rows;
}

Named find_instruction(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Definition*> map;
    for (const Definition& definition : instruction_set()) {
      for (const std::string_view each : definition.names) map.emplace(each, &definition);
    }
    return map;
  }();
  const auto found = by_name.find(in_capitals(name));
  return found == by_name.end() ? Named{} : Named{found->second, found->first};
}

std::string why_unknown(std::string_view name) {
  const std::string capitals = in_capitals(name);
  const auto is_among = [&](const Names& names) { return std::ranges::find(names, capitals) != names.end(); };
  std::string_view advice;
  if (is_among({"OPENQASM", "INCLUDE", "QREG", "CREG", "QUBIT"}))
    advice = "; if the file is OpenQASM, give --format qasm";
  if (is_among({"ERROR", "LOGICAL_OBSERVABLE", "SHIFT_DETECTORS"}))
    advice = "; it belongs to a detector error model, which is not a circuit";
  if (is_among({"READOUT_NOISE"})) advice = "; give the measurement its chance of error, as in M(0.01) 0";
  if (is_among({"EXP_VAL", "PAULI_EXPECTATION"})) advice = "; --observable gives expectations";
  if (is_among({"LEAKAGE", "LOSS", "LEVEL_TRANSITION", "LEAKAGE_INTERACTION", "LOSS_INTERACTION",
                "HERALD_LEAKAGE_EVENT", "HERALD_LOSS_EVENT"}))
    advice = "; Psifos does not simulate leakage or loss";
  if (is_among({"INPUT_QUBITS", "INPUT_BITS", "DECISION", "IF"}))
    advice = "; Psifos does not read xtim's ports and branches";
  return fmt::format("there is no instruction named {}{}", in_quotes(name), advice);
}

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return capitals;
}

}  // namespace psifos::stim
