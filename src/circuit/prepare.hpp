#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "circuit/circuit.hpp"

namespace psifos {

/// A circuit as engines take it: `gates`, then `dynamic`, then `measurements`. Its registers end up with
/// the same distribution as the original's.
struct PreparedCircuit {
  std::uint32_t num_qubits = 0;
  std::uint32_t num_bits = 0;
  std::vector<Register> registers;
  std::vector<double> parameters;  ///< For the expressions left in `dynamic`.

  std::vector<Gate> gates;  ///< Every angle holds a value.
  /// What has to wait for an outcome, and the bulk of a compact circuit. It has no CallEnd or PauliRotation,
  /// and an angle is left an expression only where it depends on classical bits that are not known
  /// beforehand.
  Block dynamic;
  /// The measurements that nothing depends on, wherever they stood. Each writes a different bit, of a
  /// register, which `dynamic` may have written before. A qubit may appear more than once.
  std::vector<Measure> measurements;

  /// Whether there is one state before the final measurements. A dynamic circuit has no such state, even
  /// where it could be rewritten with nothing left in `dynamic`.
  bool has_final_state = true;
  std::optional<Qubit> coin = {};  ///< See circuit/coin_qubit.hpp.
};

enum class LongCircuits : std::uint8_t {
  Unrolled,
  /// Only the first gates are written out. The rest are in `dynamic`, as Repeat and PackedGates.
  Compact,
};

/// Whether the circuit is worth keeping compact, although the planner has more ways for unrolled gates.
bool is_long(const Circuit& circuit, bool observed);

/// Binds the parameters, settles the control that does not depend on outcomes, drops resets of qubits
/// that are in |0>, and defers measurements. A circuit without any is measured on all qubits, into one
/// register that is reported in place of its own. Throws InputError for a missing or unknown parameter.
///
/// If `observed`, the qubits too are left as they would be, but for the final measurements: those whose qubit
/// and outcome nothing later uses. Unless `from_zero`, the qubits may start in any state.
PreparedCircuit prepare(const Circuit& circuit, const std::map<std::string, double>& parameters,
                        bool observed = false, bool from_zero = true,
                        LongCircuits form = LongCircuits::Unrolled);

}  // namespace psifos
