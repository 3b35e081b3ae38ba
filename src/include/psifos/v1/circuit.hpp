#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "psifos/limits.hpp"
#include "psifos/v1/expression.hpp"

namespace psifos::v1 {

using Complex = std::complex<double>;
using Qubit = std::uint32_t;

/// A gate acts only where this qubit holds `value`.
struct Control {
  Control(Qubit which, bool wanted = true) : qubit(which), value(wanted) {}

  /// Otherwise the controls {1, false}, with a pair of braces too few, would be qubits 1 and 0.
  template <class Bool, std::enable_if_t<std::is_same_v<Bool, bool>, int> = 0>
  Control(Bool) = delete;

  Qubit qubit;
  bool value;
};

/// Noise that a circuit applies to some of its qubits. It never changes, so copies are cheap.
class Channel {
 public:
  Channel(const Channel&) = default;
  Channel& operator=(const Channel&) = default;

  /// From a trace-preserving set of matrices on 1 to 4 qubits, each laid out as Circuit::matrix takes one.
  static Channel kraus(const std::vector<std::vector<Complex>>& matrices);

  /// Letter k of a string, one of IXYZ, acts on the channel's qubit k. The identity takes what is left of 1.
  static Channel paulis(const std::vector<std::string>& strings, const std::vector<double>& probabilities);

 private:
  friend class Circuit;
  struct Contents;
  explicit Channel(std::shared_ptr<const Contents> contents);
  std::shared_ptr<const Contents> contents_;
};

/// Qubits start in |0> and bits at 0. A circuit without measurements is measured on all qubits.
///
/// Copies are independent, and cheap until one is changed. A method that throws adds nothing.
class Circuit {
 public:
  using Qubits = std::vector<Qubit>;
  using Controls = std::vector<Control>;

  explicit Circuit(std::uint32_t num_qubits);
  Circuit(const Circuit&) = default;
  Circuit& operator=(const Circuit&) = default;

  /// Reads OpenQASM 2 or 3, or Stim's or qsim's format if the name ends in .stim or .qsim. `name` is shown in
  /// errors, and included files are sought beside it.
  static Circuit parse(std::string_view text, const std::string& name = "<text>", const Limits& limits = {});
  static Circuit read(const std::string& path, const Limits& limits = {});

  /// The same in a format that is named as in Options::format: "auto", "qasm", "stim" or "qsim".
  static Circuit parse_as(std::string_view format, std::string_view text, const std::string& name = "<text>",
                          const Limits& limits = {});
  static Circuit read_as(std::string_view format, const std::string& path, const Limits& limits = {});

  std::uint32_t num_qubits() const;

  /// In order of declaration or first use, whether they are bound or not.
  std::vector<std::string> parameters() const;

  /// A copy in which these parameters have values. Gradients are still taken by them.
  [[nodiscard]] Circuit bind(const std::map<std::string, double>& values) const;

  /// Adds classical bits that are reported, and returns them, lowest first.
  std::vector<Bit> add_register(std::string name, std::uint32_t size);

  /// The same for bits that are not reported.
  std::vector<Bit> add_variable(std::uint32_t size);

  /// Gives the circuit a parameter now, whether or not an operation will use it.
  Angle add_parameter(std::string name);

  /// A gate of `gates()`, which noise rules match by `name`, with `controls` as the first operands.
  Circuit& gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles = {},
                const Controls& controls = {});
  Circuit& inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles = {},
                        const Controls& controls = {});

  /// The same, but noise rules match `label`. None matches "".
  Circuit& gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                const Controls& controls, std::string_view label);
  Circuit& inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                        const Controls& controls, std::string_view label);

  /// A unitary, row after row, whose first qubit is the lowest bit of an index. Noise rules match `label`.
  Circuit& matrix(const std::vector<Complex>& entries, const Qubits& qubits, const Controls& controls = {},
                  std::string_view label = "");

  /// A diagonal unitary.
  Circuit& diagonal(const std::vector<Complex>& entries, const Qubits& qubits, const Controls& controls = {});

  /// exp(-i angle P / 2), where P has paulis[k], one of IXYZ, on qubits[k].
  Circuit& pauli_rotation(std::string_view paulis, const Qubits& qubits, const Angle& angle,
                          const Controls& controls = {});

  /// Gates that take |0...0> to a state of norm 1, global phase included. It resets nothing.
  Circuit& prepare(const std::vector<Complex>& amplitudes, const Qubits& qubits);

  /// Marks the end of a gate that was added as several, so that noise rules can match it by `label`.
  Circuit& end_call(std::string_view label, const Qubits& qubits);

  Circuit& measure(Qubit qubit, Bit bit);
  Circuit& reset(Qubit qubit);
  Circuit& channel(const Channel& noise, const Qubits& qubits);

  /// Stores the lowest bits of `value`, which should have been cast to the kind that `bits` are loaded as.
  Circuit& assign(const std::vector<Bit>& bits, const Expression& value);

  /// What is added until `begin_else` or `end_if` runs only if `bits`, lowest first, hold `value`.
  Circuit& begin_if(const std::vector<Bit>& bits, std::uint64_t value);
  /// The same, if `condition` is not zero.
  Circuit& begin_if(const Expression& condition);
  Circuit& begin_else();
  Circuit& end_if();

  /// What is added until `end_loop` repeats until `leave` leaves it.
  Circuit& begin_loop();
  /// Leaves `depth` enclosing loops.
  Circuit& leave(std::uint32_t depth = 1);
  Circuit& end_loop();

  /// What is added until `end_repeat` runs `turns` times, and is stored once. `leave` does not count it as a
  /// loop. If it makes too many operations, `end_repeat` throws and drops all of it.
  Circuit& begin_repeat(std::uint64_t turns);
  Circuit& end_repeat();

 private:
  friend struct Bridge;
  struct Contents;
  explicit Circuit(std::shared_ptr<Contents> contents);
  Contents& edit();

  std::shared_ptr<Contents> contents_;
  std::map<std::string, double> values_;
};

}  // namespace psifos::v1
