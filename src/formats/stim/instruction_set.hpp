#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circuit/gate_table.hpp"
#include "circuit/pauli.hpp"

/// The one table of Stim's instructions and of the dialect's.
namespace psifos::stim {

enum class Action : std::uint8_t {
  Unitary,          ///< `steps`, on each group of qubits.
  Rotate,           ///< exp(-i a pi P / 2) for each product P.
  PhaseEigenspace,  ///< Multiplies the -1 eigenspace of each product by exp(i pi half_turns).
  Measure,
  Reset,
  MeasureAndReset,
  Noise,  ///< One of `errors`, on each group of qubits.
  HeraldedNoise,
  CorrelatedError,
  ElseCorrelatedError,
  Detector,
  Observable,
  Repeat,
  Nothing,
};

enum class TargetRule : std::uint8_t {
  None,
  Qubits,
  InvertibleQubits,
  QubitsOrBits,
  NamedQubits,  ///< A word, and then qubits.
  ZerosAndOnes,
  Products,
  Lookbacks,
  LookbacksOrPaulis,
};

enum class ArgumentRule : std::uint8_t { Numbers, HalfTurns, Probabilities, Index };

struct Definition {
  static constexpr std::uint32_t any_number = UINT32_MAX;

  std::vector<std::string_view> names;  ///< In capitals. Aliases follow the usual one.
  Action action = Action::Nothing;
  TargetRule targets = TargetRule::Qubits;
  std::uint32_t width = 1;  ///< Of a group of targets.
  ArgumentRule arguments = ArgumentRule::Numbers;
  std::uint32_t least_arguments = 0;
  std::uint32_t most_arguments = 0;

  std::vector<GateStep> steps = {};  ///< Their product has the exact global phase.
  /// Set for each operand that may be a classical bit: the Pauli that it then applies to the other.
  std::array<std::optional<Axis>, 2> feedback = {};
  Axis basis = Axis::Z;  ///< Of a measurement or a reset whose targets are qubits.
  double half_turns = 0;
  /// On positions in the group. Each has its own argument, or they share one equally.
  std::vector<PauliString> errors = {};
};

std::span<const Definition> instruction_set();

/// An instruction under one of its names.
struct Named {
  const Definition* definition = nullptr;
  std::string_view name;
};

/// In any letter case. The definition is null if there is none.
Named find_instruction(std::string_view name);

/// What to say of a name that the table lacks.
std::string why_unknown(std::string_view name);

std::string in_capitals(std::string_view text);

}  // namespace psifos::stim
