#include "psifos/v1/circuit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "api/bridge.hpp"
#include "circuit/builder.hpp"
#include "circuit/expression_node.hpp"
#include "circuit/parameters.hpp"
#include "formats/qasm/qasm.hpp"
#include "psifos/errors.hpp"

namespace psifos::v1 {

/// A parameter if it has no operands.
struct Angle::Formula {
  std::string name = {};
  Operator op = Operator::Add;
  std::vector<Angle> operands = {};
  std::uint64_t depth = 1;
  std::uint64_t size = 1;
};

struct Circuit::Program {
  Builder builder;

  /// Calls `add` with the angles as the builder takes them. New parameters stay only if it succeeds.
  template <class Add>
  void with_angles(const std::vector<Angle>& angles, const Add& add) {
    std::vector<psifos::Angle> resolved;
    const std::size_t known = builder.parameters().size();
    try {
      for (const Angle& angle : angles) resolved.push_back(Bridge::resolve(angle, builder));
      add(resolved);
    } catch (const InputError&) {
      builder.drop_parameters_from(known);
      throw;
    }
  }
};

namespace {

std::vector<psifos::Control> core_controls(const Circuit::Controls& controls) {
  std::vector<psifos::Control> converted;
  for (const Control& control : controls) converted.push_back({control.qubit, control.value});
  return converted;
}

}  // namespace

Angle Bridge::named(std::string name) {
  if (name.empty()) throw InputError("a parameter needs a name");
  Angle angle = 0.0;
  angle.formula_ = std::make_shared<const Angle::Formula>(Angle::Formula{.name = std::move(name)});
  return angle;
}

Angle Bridge::combine(Operator op, const Angle& left, const Angle& right) {
  if (!left.formula_ && !right.formula_)
    return apply(op, real_type, Value::of_number(left.value_), Value::of_number(right.value_)).real();
  Angle::Formula formula{.op = op, .operands = {left, right}};
  for (const Angle& operand : formula.operands) {
    if (!operand.formula_) continue;
    formula.depth = std::max(formula.depth, operand.formula_->depth + 1);
    formula.size += operand.formula_->size;
  }
  // Formulas are walked by recursion, and a shared part each time that it is met.
  constexpr Limits limits;
  if (formula.depth > limits.nesting || formula.size > limits.expression_size) {
    throw InputError(fmt::format("an angle's formula may nest at most {} deep, and have at most {} terms",
                                 limits.nesting, limits.expression_size));
  }
  Angle angle = 0.0;
  angle.formula_ = std::make_shared<const Angle::Formula>(std::move(formula));
  return angle;
}

psifos::Angle Bridge::resolve(const Angle& angle, Builder& builder) {
  if (!angle.formula_) return {.value = angle.value_};
  const Angle::Formula& formula = *angle.formula_;
  if (formula.operands.empty()) {
    const std::vector<std::string>& names = builder.parameters();
    const auto index = static_cast<std::uint32_t>(std::ranges::find(names, formula.name) - names.begin());
    return {.expression = index < names.size() ? make_parameter(index) : builder.add_parameter(formula.name)};
  }
  std::vector<Expression> operands;
  for (const Angle& operand : formula.operands) {
    const psifos::Angle part = resolve(operand, builder);
    operands.push_back(part.expression ? part.expression : make_constant(Value::of_number(part.value)));
  }
  return {.expression = make_operation(formula.op, operands[0], operands[1])};
}

const psifos::Circuit& Bridge::core(const Circuit& circuit) {
  return circuit.program_->builder.finished();
}

Angle parameter(std::string name) {
  return Bridge::named(std::move(name));
}

Angle operator-(const Angle& angle) {
  return Bridge::combine(Operator::Negate, angle, 0.0);
}

Angle operator+(const Angle& left, const Angle& right) {
  return Bridge::combine(Operator::Add, left, right);
}

Angle operator-(const Angle& left, const Angle& right) {
  return Bridge::combine(Operator::Subtract, left, right);
}

Angle operator*(const Angle& left, const Angle& right) {
  return Bridge::combine(Operator::Multiply, left, right);
}

Angle operator/(const Angle& left, const Angle& right) {
  return Bridge::combine(Operator::Divide, left, right);
}

Angle function(std::string_view name, const Angle& argument) {
  using enum Operator;
  std::string names;
  for (const Operator op : {Sin, Cos, Tan, Arcsin, Arccos, Arctan, Exp, Log, Sqrt}) {
    if (spelling(op) == name) return Bridge::combine(op, argument, 0.0);
    names += fmt::format("{}{}", names.empty() ? "" : ", ", spelling(op));
  }
  throw InputError(fmt::format("there is no function '{}'; use one of {}", name, names));
}

Circuit::Circuit(std::shared_ptr<Program> program) : program_(std::move(program)) {}

Circuit::Circuit(std::uint32_t num_qubits)
    : Circuit(std::make_shared<Program>(Program{Builder(num_qubits)})) {}

Circuit Circuit::parse(std::string_view text, const std::string& name, const Limits& limits) {
  return Circuit(std::make_shared<Program>(Program{Builder(parse_qasm(text, name, limits))}));
}

Circuit Circuit::read(const std::string& path, const Limits& limits) {
  return Circuit(std::make_shared<Program>(Program{Builder(read_qasm_file(path, limits))}));
}

Circuit::Program& Circuit::edit() {
  if (program_.use_count() > 1) program_ = std::make_shared<Program>(*program_);
  // Another thread may have dropped its copy just now, and its reads must come before these writes.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *program_;
}

std::uint32_t Circuit::num_qubits() const {
  return program_->builder.num_qubits();
}

std::vector<std::string> Circuit::parameters() const {
  return program_->builder.parameters();
}

Circuit Circuit::bind(const std::map<std::string, double>& values) const {
  check_parameters(program_->builder.parameters(), values);
  Circuit bound = *this;
  for (const auto& [name, value] : values) bound.values_[name] = value;
  return bound;
}

std::vector<Bit> Circuit::add_register(std::string name, std::uint32_t size) {
  const Bit first = edit().builder.add_register(std::move(name), size);
  std::vector<Bit> bits(size);
  std::iota(bits.begin(), bits.end(), first);
  return bits;
}

Circuit& Circuit::gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                       const Controls& controls) {
  edit().with_angles(angles, [&](std::span<const psifos::Angle> resolved) {
    program_->builder.gate(name, qubits, resolved, core_controls(controls), 1, name);
  });
  return *this;
}

Circuit& Circuit::inverse_gate(std::string_view name, const Qubits& qubits, const std::vector<Angle>& angles,
                               const Controls& controls) {
  edit().with_angles(angles, [&](std::span<const psifos::Angle> resolved) {
    program_->builder.gate(name, qubits, resolved, core_controls(controls), -1, name);
  });
  return *this;
}

Circuit& Circuit::matrix(const std::vector<Complex>& entries, const Qubits& qubits, const Controls& controls,
                         std::string_view label) {
  if (qubits.size() >= 32 || entries.size() != std::size_t{1} << (2 * qubits.size())) {
    throw InputError(fmt::format("a matrix on {0} qubits has {1} entries, but needs 4^{0}", qubits.size(),
                                 entries.size()));
  }
  Matrix square(std::size_t{1} << qubits.size());
  std::ranges::copy(entries, &square(0, 0));
  edit().builder.matrix(std::move(square), qubits, core_controls(controls), label);
  return *this;
}

Circuit& Circuit::pauli_rotation(std::string_view paulis, const Qubits& qubits, const Angle& angle,
                                 const Controls& controls) {
  edit().with_angles({angle}, [&](std::span<const psifos::Angle> resolved) {
    program_->builder.pauli_rotation(paulis, qubits, resolved[0], core_controls(controls));
  });
  return *this;
}

Circuit& Circuit::measure(Qubit qubit, Bit bit) {
  edit().builder.measure(qubit, bit);
  return *this;
}

Circuit& Circuit::reset(Qubit qubit) {
  edit().builder.reset(qubit);
  return *this;
}

Circuit& Circuit::begin_if(const std::vector<Bit>& bits, std::uint64_t value) {
  if (bits.empty() || bits.size() > 64)
    throw InputError(fmt::format("a condition reads {} bits, but must read 1 to 64", bits.size()));
  if (bits.size() < 64 && value >> bits.size() != 0)
    throw InputError(fmt::format("a condition asks for {}, which {} bits cannot hold", value, bits.size()));
  edit().builder.begin_if(bits_equal(bits, value));
  return *this;
}

Circuit& Circuit::begin_else() {
  edit().builder.begin_else();
  return *this;
}

Circuit& Circuit::end_if() {
  edit().builder.end();
  return *this;
}

}  // namespace psifos::v1
