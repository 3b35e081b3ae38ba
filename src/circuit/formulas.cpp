#include "circuit/formulas.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/all_finite.hpp"
#include "circuit/slopes.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

double value_of_step(Operator op, double x, double y) {
  using enum Operator;
  switch (op) {
    // clang-format off
    case Negate:    return -x;
    case Floor:     return std::floor(x);
    case Ceiling:   return std::ceil(x);
    case Sin:       return std::sin(x);
    case Cos:       return std::cos(x);
    case Tan:       return std::tan(x);
    case Arcsin:    return std::asin(x);
    case Arccos:    return std::acos(x);
    case Arctan:    return std::atan(x);
    case Exp:       return std::exp(x);
    case Log:       return std::log(x);
    case Sqrt:      return std::sqrt(x);
    case Abs:       return std::abs(x);
    case Add:       return x + y;
    case Subtract:  return x - y;
    case Multiply:  return x * y;
    case Divide:    return x / y;
    case Remainder: return std::fmod(x, y);
    default:        return std::pow(x, y);
      // clang-format on
  }
}

/// By each operand, where the step comes to `value`.
std::pair<double, double> partials_of_step(Operator op, double x, double y, double value) {
  using enum Operator;
  switch (op) {
    // clang-format off
    case Negate:    return {-1, 0};
    case Floor:
    case Ceiling:   return {0, 0};
    case Sin:       return {std::cos(x), 0};
    case Cos:       return {-std::sin(x), 0};
    case Tan:       return {1 + value * value, 0};
    case Arcsin:    return {1 / std::sqrt(1 - x * x), 0};
    case Arccos:    return {-1 / std::sqrt(1 - x * x), 0};
    case Arctan:    return {1 / (1 + x * x), 0};
    case Exp:       return {value, 0};
    case Log:       return {1 / x, 0};
    case Sqrt:      return {0.5 / value, 0};
    case Abs:       return {x / value, 0};
    case Add:       return {1, 1};
    case Subtract:  return {1, -1};
    case Multiply:  return {y, x};
    case Divide:    return {1 / y, -value / y};
    case Remainder: return {1, -std::trunc(x / y)};
    // clang-format on
    default:
      return {y == 0 ? 0 : y * std::pow(x, y - 1), x == 0 && y > 0 ? 0 : value * std::log(x)};
  }
}

}  // namespace

bool is_real_arithmetic(const ExpressionNode& node) {
  using enum Operator;
  const auto is_double = [](const Expression& operand) {
    const Type type = operand->type;
    return type == real_type ||
           (is_constant(operand) && type.is_integral() && type.width < integer_type.width) ||
           (is_constant(operand) && type == integer_type);
  };
  return node.form == ExpressionNode::Operation && node.type == real_type &&
         (node.op == Negate || (node.op >= Floor && node.op <= Power)) &&
         std::ranges::all_of(node.operands, is_double);
}

Formulas::Step Formulas::step_for(const Expression& expression) {
  const ExpressionNode& node = *expression;
  if (is_constant(expression)) return {.constant = node.value.real()};
  if (!is_real_arithmetic(node)) return {.kind = Kind::Other, .other = expression};
  return {Kind::Arithmetic, node.op, add(node.operands.front()), add(node.operands.back())};
}

Formulas::Slot Formulas::add(const Expression& expression) {
  const ExpressionNode& node = *expression;
  if (node.form == ExpressionNode::Parameter && node.type == real_type) return node.indices[0];
  if (const auto known = by_node_.find(&node); known != by_node_.end()) return known->second;
  Step step = step_for(expression);
  const auto [entry, is_new] =
      by_content_.try_emplace({step.kind, step.op, step.left, step.right,
                               std::bit_cast<std::uint64_t>(step.constant), step.other.get()},
                              static_cast<Slot>(num_slots()));
  if (is_new) steps_.push_back(std::move(step));
  return by_node_[&node] = entry->second;
}

double Formulas::seconds() const {
  constexpr double seconds_for_step = 6e-9;
  constexpr double seconds_for_node = 4e-8;
  double total = 0;
  for (const Step& step : steps_)
    total += step.other ? seconds_for_node * static_cast<double>(step.other->size) : seconds_for_step;
  return total;
}

bool Formulas::evaluate(std::span<const double> inputs, std::span<double> slots) const try {
  double* next = std::copy(inputs.begin(), inputs.end(), slots.data());
  for (const Step& step : steps_) {
    if (step.kind == Kind::Arithmetic) {
      *next++ = value_of_step(step.op, slots[step.left], slots[step.right]);
    } else {
      *next++ = step.other ? evaluate_real(step.other, {inputs, {}}) : step.constant;
    }
  }
  return all_finite(slots.subspan(num_inputs_));
} catch (const InputError&) {
  return false;
}

bool Formulas::pull_back(std::span<const double> slots, std::span<double> slopes) const try {
  for (std::size_t slot = num_slots(); slot-- > num_inputs_;) {
    const Step& step = steps_[slot - num_inputs_];
    if (step.kind == Kind::Arithmetic) {
      const auto [left, right] = partials_of_step(step.op, slots[step.left], slots[step.right], slots[slot]);
      slopes[step.left] += left * slopes[slot];
      slopes[step.right] += right * slopes[slot];
    } else if (step.other) {
      for (const Slope& slope : SlopeTracker(0, slots.first(num_inputs_)).slopes_of(step.other))
        slopes[slope.parameter] += slope.value.real() * slopes[slot];
    }
  }
  return all_finite(slopes.first(num_inputs_));
} catch (const InputError&) {
  return false;
}

}  // namespace psifos
