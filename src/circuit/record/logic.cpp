#include "circuit/record/logic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "psifos/errors.hpp"

namespace psifos::record {
namespace {

/// A truth table has a row for each value of this many bits at most, and visits this many nodes in all.
constexpr std::size_t most_table_bits = 12;
constexpr std::uint64_t most_table_visits = 1 << 20;

/// For one statement. It admits the product of two 64-bit numbers.
constexpr std::size_t most_products = 1 << 15;

// Here a parity's variables are sorted, and it has no lookbacks.

using Parities = std::vector<Parity>;

Parity constant_bit(bool value) {
  return {.inverted = value};
}

bool same(const Parity& left, const Parity& right) {
  return left.inverted == right.inverted && left.variables == right.variables;
}

Parity operator^(const Parity& left, const Parity& right) {
  Parity result = constant_bit(left.inverted != right.inverted);
  std::ranges::set_symmetric_difference(left.variables, right.variables,
                                        std::back_inserter(result.variables));
  return result;
}

const Parity& bit_at(const Parities& word, std::size_t index) {
  return word[std::min(index, word.size() - 1)];
}

Parities trimmed(Parities word) {
  while (word.size() > 1 && same(word.back(), word[word.size() - 2])) word.pop_back();
  return word;
}

/// The value of a type whose bits `bit` gives.
template <class BitAt>
Parities word_of(Type type, const BitAt& bit) {
  Parities word;
  for (std::size_t index = 0; index < type.width; ++index) word.push_back(bit(index));
  if (type.kind != Type::Int || word.empty()) word.emplace_back();
  return trimmed(std::move(word));
}

Parities wrapped(const Parities& word, Type type) {
  const bool may_be_negative = !same(word.back(), {});
  if (word.size() <= type.width && (type.kind == Type::Int || !may_be_negative)) return word;
  return word_of(type, [&](std::size_t index) { return bit_at(word, index); });
}

Parities truth_word(Parity truth) {
  return trimmed({std::move(truth), {}});
}

/// Unset if it varies, or is too large to matter as a distance or a divisor.
std::optional<std::int64_t> constant_of(const Parities& word) {
  if (word.size() > 32 || !std::ranges::all_of(word, [](const Parity& bit) { return is_constant(bit); }))
    return std::nullopt;
  std::int64_t value = word.back().inverted ? -1 : 0;
  for (auto bit = word.rbegin(); bit != word.rend(); ++bit) value = 2 * value + (bit->inverted ? 1 : 0);
  return value;
}

std::optional<Parities> shifted(Operator op, Type type, const Parities& operand, std::int64_t distance) {
  const std::int64_t width = type.width;
  if (width == 0) return operand;
  const auto from = [&](const auto& source) {
    return word_of(type, [&](std::size_t index) {
      const std::int64_t position = source(static_cast<std::int64_t>(index));
      return position < 0 ? Parity{} : bit_at(operand, static_cast<std::size_t>(position));
    });
  };
  if (op == Operator::RotateLeft || op == Operator::RotateRight) {
    const std::int64_t start = width + (op == Operator::RotateLeft ? -distance : distance) % width;
    return from([&](std::int64_t index) { return (start + index) % width; });
  }
  const bool may_overflow = op == Operator::ShiftLeft && type == integer_type &&
                            static_cast<std::int64_t>(operand.size()) + distance >= width;
  if (distance < 0 || may_overflow) return std::nullopt;
  return from(
      [&](std::int64_t index) { return op == Operator::ShiftLeft ? index - distance : index + distance; });
}

/// Whether the operands are plain whole numbers, or angles that need no rounding to meet.
bool are_whole(Type left, Type right) {
  return (left.is_integral() && right.is_integral()) || (left.kind == Type::Angle && left == right);
}

}  // namespace

std::vector<Bit> KnownBits::varying_in(const Expression& expression) const {
  std::vector<Bit> bits = bits_read(expression);
  std::erase_if(bits, [&](Bit bit) { return !varies[bit]; });
  return bits;
}

std::optional<std::vector<Parity>> Logic::bits(const Expression& expression, std::size_t count) {
  std::optional<Word> value = word(expression);
  if (value) value->resize(count, Parity(value->back()));
  return value;
}

std::optional<Parity> Logic::condition(const Expression& expression) {
  if (!expression->type.is_pattern()) {
    const std::optional<Word> is_zero = by_truth_table(make_operation(Operator::Not, expression));
    return is_zero ? std::optional(negated(is_zero->front())) : std::nullopt;
  }
  const std::optional<Word> value = word(expression);
  if (!value) return std::nullopt;
  return any(*value);
}

Variable Logic::append_products(Block& block, std::span<Parity> parities) const {
  std::vector<bool> needed(products_.size());
  const auto note = [&](const Parity& parity) {
    for (const Variable variable : parity.variables) {
      if (variable >= first_free_) needed[variable - first_free_] = true;
    }
  };
  std::ranges::for_each(parities, note);
  for (std::size_t index = products_.size(); index-- > 0;) {
    if (!needed[index]) continue;
    note(products_[index].left);
    note(products_[index].right);
  }

  std::vector<Variable> numbers(products_.size());
  const auto renumber = [&](Parity& parity) {
    for (Variable& variable : parity.variables) {
      if (variable >= first_free_) variable = numbers[variable - first_free_];
    }
  };
  Variable next = first_free_;
  for (std::size_t index = 0; index < products_.size(); ++index) {
    if (!needed[index]) continue;
    Product product = products_[index];
    renumber(product.left);
    renumber(product.right);
    numbers[index] = next++;
    block.emplace_back(Store{std::move(product.left), std::move(product.right), numbers[index]});
  }
  std::ranges::for_each(parities, renumber);
  return next;
}

/// An operand that is refused may still be part of a truth table, where a guard such as `i < 3 &&` shows.
std::optional<Logic::Word> Logic::word(const Expression& expression) {
  if (const auto found = words_.find(expression.get()); found != words_.end()) return found->second;
  std::optional<Word> value;
  if (expression->reads_memory && products_.size() <= most_products) value = bit_by_bit(*expression);
  if (!value) value = by_truth_table(expression);
  words_.emplace(expression.get(), value);
  return value;
}

std::optional<Logic::Word> Logic::bit_by_bit(const ExpressionNode& node) {
  if (node.form == ExpressionNode::Load) {
    return word_of(node.type, [&](std::size_t index) {
      if (index >= node.indices.size()) return Parity{};
      const Bit bit = node.indices[index];
      return known_.varies[bit] ? Parity{.variables = {bit}} : constant_bit(get_bit(known_.values, bit));
    });
  }
  const bool computes = node.form == ExpressionNode::Cast || node.form == ExpressionNode::Operation;
  if (computes && !node.type.is_pattern()) return std::nullopt;
  std::vector<Word> operands;
  for (const Expression& operand : node.operands) {
    if (computes && !operand->type.is_pattern()) return std::nullopt;
    std::optional<Word> value = word(operand);
    if (!value) return std::nullopt;
    operands.push_back(*std::move(value));
  }
  switch (node.form) {
    case ExpressionNode::Cast:
      return cast(operands[0], node.operands[0]->type, node.type);
    case ExpressionNode::Operation:
      return is_unary(node.op) ? unary(node, operands[0]) : binary(node, operands[0], operands[1]);
    case ExpressionNode::Select:
      if (!node.operands[0]->type.is_pattern() || operands[0].size() > 32) return std::nullopt;
      return select(operands[0], std::span(operands).subspan(1), operands[0].size(), 0);
    case ExpressionNode::Gather: {
      Word source;
      for (std::size_t operand = 0; operand < operands.size(); ++operand) {
        for (std::size_t index = 0; index < node.operands[operand]->type.width; ++index)
          source.push_back(bit_at(operands[operand], index));
      }
      return word_of(node.type, [&](std::size_t index) {
        return index < node.indices.size() ? source[node.indices[index]] : Parity{};
      });
    }
    default:
      return std::nullopt;
  }
}

/// Each bit of the value becomes its algebraic normal form, so one that is an XOR of the inputs stays so.
std::optional<Logic::Word> Logic::by_truth_table(const Expression& expression) {
  const std::vector<Bit> inputs =
      expression->reads_memory ? known_.varying_in(expression) : std::vector<Bit>();
  if (inputs.size() > most_table_bits ||
      (!inputs.empty() && expression->size > most_table_visits >> inputs.size())) {
    if (refusal_.empty()) {
      refusal_ =
          fmt::format("a classical expression{} reads {} bits, and is too involved to turn into logic gates",
                      expression->place.file ? " at " + expression->place.text() : "", inputs.size());
    }
    return std::nullopt;
  }
  std::vector<Value> rows;
  try {
    for (std::size_t row = 0; row < std::size_t{1} << inputs.size(); ++row) {
      for (std::size_t input = 0; input < inputs.size(); ++input)
        set_bit(known_.values, inputs[input], ((row >> input) & 1) != 0);
      rows.push_back(evaluate(expression, {parameters_, known_.values}));
    }
  } catch (const InputError& fault) {
    refusal_ = fmt::format("a classical expression could fault ({})", fault.what());
    return std::nullopt;
  }

  std::vector<std::optional<Parity>> monomials(rows.size());
  const auto monomial = [&](const auto& self, std::size_t subset) -> const Parity& {
    std::optional<Parity>& known = monomials[subset];
    if (known) return *known;
    if (subset == 0) return known.emplace(constant_bit(true));
    const Parity lowest{.variables = {inputs[static_cast<std::size_t>(std::countr_zero(subset))]}};
    return known.emplace(both(lowest, self(self, subset & (subset - 1))));
  };
  std::vector<bool> terms(rows.size());
  return word_of(expression->type, [&](std::size_t index) {
    for (std::size_t row = 0; row < rows.size(); ++row) terms[row] = rows[row].bit(index);
    for (std::size_t half = 1; half < rows.size(); half *= 2) {
      for (std::size_t high = half; high < rows.size(); high = (high + 1) | half)
        terms[high] = terms[high] != terms[high ^ half];
    }
    Parity parity = constant_bit(terms[0]);
    for (std::size_t subset = 1; subset < rows.size(); ++subset) {
      if (terms[subset]) parity.variables.push_back(monomial(monomial, subset).variables.front());
    }
    std::ranges::sort(parity.variables);
    return parity;
  });
}

std::optional<Logic::Word> Logic::cast(const Word& operand, Type from, Type to) {
  if (to.kind == Type::Bool) return truth_word(any(operand));
  if (to.kind == Type::Angle && from.kind != Type::Bits) return std::nullopt;
  return wrapped(operand, to);
}

std::optional<Logic::Word> Logic::unary(const ExpressionNode& node, const Word& operand) {
  switch (node.op) {
    case Operator::Not:
      return truth_word(negated(any(operand)));
    case Operator::Complement:
      return word_of(node.type, [&](std::size_t index) { return negated(bit_at(operand, index)); });
    case Operator::Popcount: {
      Word bits = operand;
      bits.resize(node.operands[0]->type.width, operand.back());
      return count_ones(bits);
    }
    case Operator::Negate:
    case Operator::Abs: {
      if (operand.size() >= integer_type.width) return std::nullopt;
      const Word negative = sum({{}}, operand, true);
      return wrapped(node.op == Operator::Abs ? either(operand.back(), operand, negative) : negative,
                     node.type);
    }
    default:
      return std::nullopt;
  }
}

std::optional<Logic::Word> Logic::binary(const ExpressionNode& node, const Word& left, const Word& right) {
  using enum Operator;
  if (node.op <= Power) return arithmetic(node, left, right);
  if (node.op <= BitXor) {
    Word result;
    for (std::size_t index = 0; index < std::max(left.size(), right.size()); ++index) {
      const Parity& a = bit_at(left, index);
      const Parity& b = bit_at(right, index);
      result.push_back(node.op == BitXor ? a ^ b : node.op == BitAnd ? both(a, b) : any({{a, b}}));
    }
    return wrapped(trimmed(std::move(result)), node.type);
  }
  if (node.op <= RotateRight) {
    const std::optional<std::int64_t> distance = constant_of(right);
    return distance ? shifted(node.op, node.type, left, *distance) : std::nullopt;
  }
  if (node.op == And) return truth_word(both(any(left), any(right)));
  if (node.op == Or) return truth_word(any({{any(left), any(right)}}));
  if (!are_whole(node.operands[0]->type, node.operands[1]->type)) return std::nullopt;
  return truth_word(compare(node.op, left, right));
}

/// Whatever might not fit in the 128 bits of exact arithmetic is left to a truth table, which finds the
/// fault.
std::optional<Logic::Word> Logic::arithmetic(const ExpressionNode& node, const Word& left,
                                             const Word& right) {
  const Type left_type = node.operands[0]->type;
  if (!are_whole(left_type, node.operands[1]->type)) return std::nullopt;
  const bool wraps = node.type.kind == Type::Uint;
  const Word a = wraps ? wrapped(left, node.type) : left;
  const Word b = wraps ? wrapped(right, node.type) : right;
  if (node.op <= Operator::Subtract) {
    if (!wraps && std::max(a.size(), b.size()) >= integer_type.width) return std::nullopt;
    return wrapped(sum(a, b, node.op == Operator::Subtract), node.type);
  }
  if (left_type.kind == Type::Angle || node.op == Operator::Power) return std::nullopt;
  if (node.op == Operator::Multiply) {
    if (!wraps && a.size() + b.size() > integer_type.width) return std::nullopt;
    return wrapped(product(a, b), node.type);
  }

  // Division rounds towards zero, so it acts on the magnitude.
  const std::int64_t divisor = constant_of(b).value_or(0);
  if (divisor <= 0 || a.size() >= integer_type.width) return std::nullopt;
  const Parity& negative = a.back();
  const auto with_sign = [&](const Word& value) { return either(negative, value, sum({{}}, value, true)); };
  const Word magnitude = with_sign(a);
  const std::size_t digits = magnitude.size() - 1;  // The last is a sign, which is 0.
  Word quotient(digits + 1);
  Word remainder{{}};
  if (std::has_single_bit(static_cast<std::uint64_t>(divisor))) {
    const std::size_t low = std::min(b.size() - 2, digits);
    std::copy_n(magnitude.begin() + static_cast<std::ptrdiff_t>(low), digits - low, quotient.begin());
    remainder.insert(remainder.begin(), magnitude.begin(),
                     magnitude.begin() + static_cast<std::ptrdiff_t>(low));
  } else {
    for (std::size_t digit = digits; digit-- > 0;) {
      remainder.insert(remainder.begin(), magnitude[digit]);
      const Word less = sum(remainder, b, true);
      quotient[digit] = negated(less.back());
      remainder = wrapped(either(less.back(), less, remainder),
                          {Type::Uint, static_cast<std::uint32_t>(b.size() - 1)});
    }
  }
  return wrapped(with_sign(trimmed(node.op == Operator::Divide ? quotient : remainder)), node.type);
}

/// `value` holds the index's bits above `bits_left`. Unset if the index could be out of range.
std::optional<Logic::Word> Logic::select(const Word& index, std::span<const Word> choices,
                                         std::size_t bits_left, Integer value) {
  const auto count = static_cast<Integer>(choices.size());
  if (value < -count || value >= count) return std::nullopt;
  if (bits_left == 0) return choices[checked_index(value, choices.size())];
  const Parity& bit = index[bits_left - 1];
  const Integer with_bit = bits_left == index.size() ? -1 : 2 * value + 1;
  if (is_constant(bit)) return select(index, choices, bits_left - 1, bit.inverted ? with_bit : 2 * value);
  const std::optional<Word> if_zero = select(index, choices, bits_left - 1, 2 * value);
  const std::optional<Word> if_one = if_zero ? select(index, choices, bits_left - 1, with_bit) : std::nullopt;
  if (!if_zero || !if_one) return std::nullopt;
  return either(bit, *if_zero, *if_one);
}

Parity Logic::compare(Operator op, const Word& left, const Word& right) {
  using enum Operator;
  if (op == Less) return sum(left, right, true).back();
  if (op == Greater) return sum(right, left, true).back();
  if (op == LessEqual || op == GreaterEqual)
    return negated(compare(op == LessEqual ? Greater : Less, left, right));
  Word differences;
  for (std::size_t index = 0; index < std::max(left.size(), right.size()); ++index)
    differences.push_back(bit_at(left, index) ^ bit_at(right, index));
  return op == NotEqual ? any(differences) : negated(any(differences));
}

Parity Logic::both(const Parity& left, const Parity& right) {
  if (is_constant(left)) return left.inverted ? right : left;
  if (is_constant(right)) return right.inverted ? left : right;
  if (left.variables == right.variables) return left.inverted == right.inverted ? left : Parity{};
  if (right.variables < left.variables) return both(right, left);
  const auto [entry, is_new] =
      product_variables_.try_emplace({left.variables, left.inverted, right.variables, right.inverted},
                                     first_free_ + static_cast<Variable>(products_.size()));
  if (is_new) products_.push_back({left, right});
  return {.variables = {entry->second}};
}

Parity Logic::any(std::span<const Parity> bits) {
  Parity none = constant_bit(true);
  for (const Parity& bit : bits) none = both(none, negated(bit));
  return negated(none);
}

Logic::Word Logic::either(const Parity& choice, const Word& if_zero, const Word& if_one) {
  Word result;
  for (std::size_t index = 0; index < std::max(if_zero.size(), if_one.size()); ++index) {
    const Parity& zero = bit_at(if_zero, index);
    result.push_back(zero ^ both(choice, zero ^ bit_at(if_one, index)));
  }
  return trimmed(std::move(result));
}

Logic::Word Logic::sum(const Word& left, const Word& right, bool subtract) {
  Word result;
  Parity carry = constant_bit(subtract);
  for (std::size_t index = 0; index <= std::max(left.size(), right.size()); ++index) {
    const Parity& a = bit_at(left, index);
    const Parity b = bit_at(right, index) ^ constant_bit(subtract);
    result.push_back(a ^ b ^ carry);
    // The majority of the three.
    carry = a ^ both(a ^ b, a ^ carry);
  }
  return trimmed(std::move(result));
}

Logic::Word Logic::product(const Word& left, const Word& right) {
  Word result{{}};
  for (std::size_t digit = 0; digit < right.size(); ++digit) {
    Word partial(digit);
    for (const Parity& bit : left) partial.push_back(both(bit, right[digit]));
    result = sum(result, trimmed(std::move(partial)), digit + 1 == right.size());
  }
  return result;
}

Logic::Word Logic::count_ones(std::span<const Parity> bits) {
  if (bits.size() <= 1) return truth_word(bits.empty() ? Parity{} : bits[0]);
  const Word total = sum(count_ones(bits.first(bits.size() / 2)), count_ones(bits.subspan(bits.size() / 2)));
  return wrapped(total, {Type::Uint, static_cast<std::uint32_t>(std::bit_width(bits.size()))});
}

}  // namespace psifos::record
