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

namespace psifos::v1 {

using Complex = std::complex<double>;
using Qubit = std::uint32_t;
using Bit = std::uint32_t;

/// A number, or a formula over named parameters.
class Angle {
 public:
  Angle(double value) : value_(value) {}

 private:
  friend struct Bridge;
  struct Formula;
  double value_;
  std::shared_ptr<const Formula> formula_;
};

/// The same name is the same parameter. A circuit gains it with the first gate that uses it.
Angle parameter(std::string name);

Angle operator-(const Angle& angle);
Angle operator+(const Angle& left, const Angle& right);
Angle operator-(const Angle& left, const Angle& right);
Angle operator*(const Angle& left, const Angle& right);
Angle operator/(const Angle& left, const Angle& right);

/// One of sin, cos, tan, arcsin, arccos, arctan, exp, log and sqrt.
Angle function(std::string_view name, const Angle& argument);

/// A gate acts only where this qubit holds `value`.
struct Control {
  Control(Qubit which, bool wanted = true) : qubit(which), value(wanted) {}

  /// Otherwise the controls {1, false}, with a pair of braces too few, would be qubits 1 and 0.
  template <class Bool, std::enable_if_t<std::is_same_v<Bool, bool>, int> = 0>
  Control(Bool) = delete;

  Qubit qubit;
  bool value;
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

  /// Reads OpenQASM 2 or 3. `name` is shown in errors, and included files are sought beside it.
  static Circuit parse(std::string_view text, const std::string& name = "<text>", const Limits& limits = {});
  static Circuit read(const std::string& path, const Limits& limits = {});

  std::uint32_t num_qubits() const;

  /// In order of declaration or first use, whether they are bound or not.
  std::vector<std::string> parameters() const;

  /// A copy in which these parameters have values. Gradients are still taken by them.
  [[nodiscard]] Circuit bind(const std::map<std::string, double>& values) const;

  /// Adds classical bits that are reported, and returns them, lowest first.
  std::vector<Bit> add_register(std::string name, std::uint32_t size);

  /// A gate of `gates()`, which noise rules match by `name`, with `controls` as the first operands.
  Circuit& gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles = {},
                const Controls& controls = {});
  Circuit& inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles = {},
                        const Controls& controls = {});

  /// A unitary, row after row, whose first qubit is the lowest bit of an index. Noise rules match `label`.
  Circuit& matrix(const std::vector<Complex>& entries, const Qubits& qubits, const Controls& controls = {},
                  std::string_view label = "");

  /// exp(-i angle P / 2), where P has paulis[k], one of IXYZ, on qubits[k].
  Circuit& pauli_rotation(std::string_view paulis, const Qubits& qubits, const Angle& angle,
                          const Controls& controls = {});

  Circuit& measure(Qubit qubit, Bit bit);
  Circuit& reset(Qubit qubit);

  /// What is added until `begin_else` or `end_if` runs only if `bits`, lowest first, hold `value`.
  Circuit& begin_if(const std::vector<Bit>& bits, std::uint64_t value);
  Circuit& begin_else();
  Circuit& end_if();

 private:
  friend struct Bridge;
  struct Program;
  explicit Circuit(std::shared_ptr<Program> program);
  Program& edit();

  std::shared_ptr<Program> program_;
  std::map<std::string, double> values_;
};

}  // namespace psifos::v1
