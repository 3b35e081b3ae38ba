#include "study/angle_columns.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "base/all_finite.hpp"

namespace psifos {
namespace {

/// A batch rounds an angle otherwise than a run alone does, and may add angles up. Below 2 to this power,
/// that moves one by about 1e-12 at most.
constexpr int largest_angle_exponent = 13;

/// Nothing then overflows on the way to a regular angle, and no offset cancels many of its digits.
bool is_tame(const AffineAngle& angle) {
  const double scale = std::abs(angle.scale);
  return scale >= 0x1p-64 && scale <= 0x1p64 && std::abs(angle.offset) <= 64;
}

AffineAngle scaled_angle(const AffineAngle& angle, double factor) {
  return {angle.column, angle.scale * factor, angle.offset * factor};
}

/// `inner op constant`, or the reverse.
std::optional<AffineAngle> with_constant(Operator op, const AffineAngle& inner, double constant,
                                         bool reversed) {
  if (op == Operator::Multiply) return scaled_angle(inner, constant);
  if (op == Operator::Divide && !reversed)
    return AffineAngle{inner.column, inner.scale / constant, inner.offset / constant};
  if (op != Operator::Add && op != Operator::Subtract) return std::nullopt;
  const bool subtracts = op == Operator::Subtract;
  AffineAngle sum = scaled_angle(inner, subtracts && reversed ? -1 : 1);
  sum.offset += subtracts && !reversed ? -constant : constant;
  return sum;
}

}  // namespace

AngleColumns::AngleColumns(const OpenCircuit& open)
    : open_(open), formulas_(open.generic().parameters.size()) {
  first_angle_.reserve(open.gates().size() + 1);
  first_angle_.push_back(0);
  for (const Gate& gate : open.gates()) {
    add_gate(gate);
    first_angle_.push_back(angles_.size());
  }
  number_columns();
}

AffineAngle AngleColumns::affine_form(const Expression& expression) {
  const ExpressionNode& node = *expression;
  std::optional<AffineAngle> form;
  if (is_real_arithmetic(node)) {
    const Expression& left = node.operands.front();
    const Expression& right = node.operands.back();
    const bool reversed = is_constant(left);
    if (node.op == Operator::Negate) {
      form = scaled_angle(affine_form(left), -1);
    } else if (node.op >= Operator::Add && node.op <= Operator::Divide && reversed != is_constant(right)) {
      form = with_constant(node.op, affine_form(reversed ? right : left),
                           (reversed ? left : right)->value.real(), reversed);
    }
  }
  return form && is_tame(*form) ? *form : AffineAngle{formulas_.add(expression), 1, 0};
}

void AngleColumns::add_gate(const Gate& gate) {
  constexpr double largest_power = 64;
  const std::size_t first = angles_.size();
  for (const Angle& angle : gate.angles)
    angles_.push_back(angle.expression ? affine_form(angle.expression) : AffineAngle{.offset = angle.value});
  if (gate.power == 1) return;
  const bool is_whole = gate.power == std::floor(gate.power) && std::abs(gate.power) <= largest_power;
  if (gate.angles.size() == 1 ? !is_whole : gate.power != -1) {
    obstacle_ = "a gate that depends on inputs is raised to a power that is no factor of its angles";
    return;
  }
  if (gate.kind == GateKind::U2) {
    angles_.push_back(angles_[first]);
    angles_[first] = {.offset = std::numbers::pi / 2};
  } else if (gate.kind == GateKind::U) {
    std::swap(angles_[first + 1], angles_[first + 2]);
  }
  for (AffineAngle& angle : std::span(angles_).subspan(first)) angle = scaled_angle(angle, gate.power);
}

void AngleColumns::number_columns() {
  if (formulas_.num_slots() > formulas_.num_inputs()) {
    for (const AffineAngle& angle : angles_) slots_.push_back(angle.column);
    std::ranges::sort(slots_);
    slots_.erase(std::unique(slots_.begin(), slots_.end()), slots_.end());
    for (AffineAngle& angle : angles_)
      angle.column =
          static_cast<std::uint32_t>(std::ranges::lower_bound(slots_, angle.column) - slots_.begin());
  }
  largest_scales_.resize(columns_are_inputs() ? formulas_.num_inputs() : slots_.size());
  for (const AffineAngle& angle : angles_)
    largest_scales_[angle.column] = std::max(largest_scales_[angle.column], std::abs(angle.scale));
}

std::span<const AffineAngle> AngleColumns::angles_of(const Gate& gate) const {
  const std::optional<std::size_t> index = open_.index_of(gate);
  if (!index) return {};
  return std::span(angles_).subspan(first_angle_[*index], first_angle_[*index + 1] - first_angle_[*index]);
}

bool AngleColumns::suit_as_table(std::span<const double> inputs) const {
  if (!columns_are_inputs()) return false;
  double largest = 1;
  for (const double scale : largest_scales_) largest = std::max(largest, scale);
  return all_below(inputs, largest_angle_exponent - std::ilogb(largest) - 1);
}

bool AngleColumns::fill(std::span<const double> inputs, std::span<double> columns, Scratch& scratch) const {
  scratch.slots.resize(formulas_.num_slots());
  bool is_regular = formulas_.evaluate(inputs, scratch.slots);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column] = scratch.slots[columns_are_inputs() ? column : slots_[column]];
    is_regular &= std::abs(columns[column]) * largest_scales_[column] < 1 << largest_angle_exponent;
  }
  if (!is_regular) std::ranges::fill(columns, 0.0);
  return is_regular;
}

bool AngleColumns::pull_back(std::vector<double>& gradient, Scratch& scratch) const {
  scratch.slopes.assign(formulas_.num_slots(), 0);
  for (std::size_t column = 0; column < slots_.size(); ++column)
    scratch.slopes[slots_[column]] = gradient[column];
  const bool is_regular = formulas_.pull_back(scratch.slots, scratch.slopes);
  gradient.assign(scratch.slopes.data(), scratch.slopes.data() + formulas_.num_inputs());
  return is_regular;
}

}  // namespace psifos
