#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "circuit/packer.hpp"
#include "formats/qsim/gates.hpp"
#include "formats/qsim/qsim.hpp"
#include "formats/stim/scanner.hpp"

namespace psifos::qsim {
namespace {

using qasm::Position;

constexpr std::array<std::string_view, 10> words_of_classical_control = {
    "if", "repeat", "do", "int", "float", "const", "println", "discard", "histogram", "noise"};

std::string counted(std::uint32_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& name, const Limits& limits, const Deadline& deadline)
      : scanner_(text, name, limits), deadline_(deadline) {}

  Circuit read() && {
    read_width();
    for (scanner_.skip_to_instruction(); !scanner_.at_end(); scanner_.skip_to_instruction()) read_line();
    if (circuit_.num_bits > 0) circuit_.registers = {{"m", 0, circuit_.num_bits}};
    return std::move(circuit_);
  }

 private:
  struct Use {
    std::uint32_t line = 0;
    std::optional<std::uint64_t> time;  ///< The latest that was given.
  };

  bool at_line_end() const { return scanner_.at_line_end() || scanner_.peek() == '#'; }

  std::uint64_t whole_number(std::string_view what) {
    const std::string_view from = scanner_.rest();
    const Position at = scanner_.position();
    const std::uint64_t value = scanner_.whole_number(what, UINT32_MAX);
    if (scanner_.peek() == '.') {
      scanner_.advance();
      scanner_.word();
      scanner_.fail(
          at, fmt::format("{} is {}, but must be a whole number", what, printable(scanner_.since(from))));
    }
    end_field();
    return value;
  }

  void end_field() {
    if (!scanner_.skip_blanks() && !at_line_end()) scanner_.expected("a space");
  }

  void read_width() {
    scanner_.skip_to_instruction();
    const Position at = scanner_.position();
    circuit_.num_qubits =
        scanner_.sources().checked_size(at, &Limits::qubits, whole_number("the number of qubits"));
    if (!at_line_end()) scanner_.fail(at, "the first line must hold only the number of qubits");
    if (circuit_.num_qubits == 0) scanner_.fail(at, "the number of qubits is 0, but must be at least 1");
  }

  void read_line() {
    time_.reset();
    if (scanner_.at_digit()) time_ = whole_number("the time");
    Position at = scanner_.position();
    std::string_view name = read_name();
    if (name == "m") return read_measurement(at);
    std::vector<Control> controls;
    if (name == "c") {
      do {
        controls.push_back({read_qubit("a control qubit")});
      } while (scanner_.at_digit());
      at = scanner_.position();
      name = read_name();
      if (name == "m" || name == "c")
        scanner_.fail(at, fmt::format("only a gate can be controlled, and '{}' is not one", name));
    }
    read_gate(type_named(name, at), controls, at);
  }

  std::string_view read_name() {
    if (scanner_.at_digit()) scanner_.expected("a gate's name");
    const std::string_view name = scanner_.word();
    if (name.empty()) scanner_.expected("a gate's name");
    end_field();
    return name;
  }

  const GateType& type_named(std::string_view name, Position at) const {
    const auto found = std::ranges::find(gate_types(), name, &GateType::name);
    if (found != gate_types().end()) return *found;
    if (std::ranges::count(words_of_classical_control, name) > 0) {
      scanner_.fail(
          at,
          fmt::format("'{}' is not read: of qsim's format, only gates, controls and measurements are", name));
    }
    std::string names;
    for (const GateType& type : gate_types()) names += fmt::format("{}, ", type.name);
    scanner_.fail(at, fmt::format("there is no gate {}; the names are {}c and m", in_quotes(name), names));
  }

  Qubit read_qubit(std::string_view what) {
    const Position at = scanner_.position();
    const auto qubit = static_cast<Qubit>(whole_number(what));
    if (qubit >= circuit_.num_qubits) {
      scanner_.fail(at, fmt::format("there is no qubit {}: the circuit has {}, counted from 0", qubit,
                                    counted(circuit_.num_qubits, "qubit")));
    }
    Use& use = uses_[qubit];
    if (use.line == at.line)
      scanner_.fail(at, fmt::format("qubit {} is named twice, but may be only once", qubit));
    if (time_ && use.time && *time_ <= *use.time) {
      scanner_.fail(at, fmt::format("qubit {} is used at time {} after time {}, but its times must rise",
                                    qubit, *time_, *use.time));
    }
    use = {at.line, time_ ? time_ : use.time};
    return qubit;
  }

  /// NumPy 2 prints a number as np.float64(0.5), and files that Python wrote keep that.
  double read_angle() {
    const bool is_wrapped = scanner_.take("np.float64(") || scanner_.take("np.float32(");
    const double angle = scanner_.finite_number();
    if (is_wrapped && !scanner_.take(")")) scanner_.expected("')'");
    if (scanner_.peek() == ',') scanner_.expected("a space or a decimal point");
    end_field();
    return angle;
  }

  void read_gate(const GateType& type, const std::vector<Control>& controls, Position at) {
    const auto expect_more = [&](bool more) {
      if (at_line_end() != more) return;
      scanner_.expected(fmt::format("{}, as {} takes {} and {}", more ? "a number" : "the end of the line",
                                    type.name, counted(type.num_qubits, "qubit"),
                                    counted(type.num_angles, "angle")));
    };
    std::vector<Qubit> qubits(type.num_qubits);
    for (Qubit& qubit : qubits) {
      expect_more(true);
      qubit = read_qubit("a qubit");
    }
    std::vector<double> angles(type.num_angles);
    for (double& angle : angles) {
      expect_more(true);
      angle = read_angle();
    }
    expect_more(false);
    Gate gate = type.make(qubits, angles);
    gate.controls.insert(gate.controls.begin(), controls.begin(), controls.end());
    gate.label = label(controls.empty() ? type.name : "c");
    emit(std::move(gate), at);
  }

  void read_measurement(Position at) {
    do {
      const Qubit qubit = read_qubit("a qubit");
      const Bit bit = circuit_.num_bits;
      circuit_.num_bits = scanner_.sources().checked_size(at, &Limits::bits, bit + 1);
      emit(Measure{qubit, bit}, at);
    } while (!at_line_end());
  }

  std::uint32_t label(std::string_view name) {
    std::vector<std::string>& labels = circuit_.labels;
    const auto number = static_cast<std::uint32_t>(std::ranges::find(labels, name) - labels.begin());
    if (number == labels.size()) labels.emplace_back(name);
    return number;
  }

  void emit(Operation operation, Position at) {
    constexpr std::uint64_t operations_between_looks = 256;
    scanner_.sources().check_limit(at, &Limits::operations, ++operations_);
    if (operations_ % operations_between_looks == 0 && deadline_.has_passed())
      deadline_.check(fmt::format("while reading {}", scanner_.sources().place(at).text()));
    circuit_.operations.push_back(std::move(operation));
    if (packer_.is_due(circuit_.operations)) packer_.pack(circuit_.operations);
  }

  stim::Scanner scanner_;
  const Deadline& deadline_;
  Circuit circuit_;
  Packer packer_;
  std::unordered_map<Qubit, Use> uses_;
  std::optional<std::uint64_t> time_;  ///< Of the line in hand.
  std::uint64_t operations_ = 0;
};

}  // namespace

Circuit parse(std::string_view text, const std::string& name, const Limits& limits,
              const Deadline& deadline) {
  return Parser(text, name, limits, deadline).read();
}

}  // namespace psifos::qsim
