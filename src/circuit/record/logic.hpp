#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "circuit/expression_node.hpp"
#include "circuit/record/circuit.hpp"

namespace psifos::record {

/// The bits of a classical memory whose values are the same in every shot.
struct KnownBits {
  explicit KnownBits(std::size_t num_bits) : values(words_for(num_bits)), varies(num_bits) {}

  std::vector<std::uint64_t> values;  ///< Packed, as an Environment reads them.
  std::vector<bool> varies;           ///< Where it is set, `values` means nothing.

  /// Those that vary, of the bits that an expression reads.
  std::vector<Bit> varying_in(const Expression& expression) const;
};

/// Turns the expressions of one statement into XORs and ANDs. Bit b of the memory is Variable b, and each AND
/// has a variable of its own.
class Logic {
 public:
  /// Variables from `first_free` on may be overwritten. `known` is left as it was.
  Logic(KnownBits& known, std::span<const double> parameters, Variable first_free)
      : known_(known), parameters_(parameters), first_free_(first_free) {}

  /// The lowest `count` bits of the value, as `assign` writes them. Unset if it is refused.
  std::optional<std::vector<Parity>> bits(const Expression& expression, std::size_t count);
  std::optional<Parity> condition(const Expression& expression);

  const std::string& refusal() const { return refusal_; }

  /// Appends the ANDs that the parities read, and no others. Returns the first variable that is still free.
  Variable append_products(Block& block, std::span<Parity> parities) const;

 private:
  /// An integer in two's complement, lowest bit first. The last bit repeats for ever.
  using Word = std::vector<Parity>;

  struct Product {
    Parity left;
    Parity right;
  };

  std::optional<Word> word(const Expression& expression);
  std::optional<Word> bit_by_bit(const ExpressionNode& node);
  std::optional<Word> by_truth_table(const Expression& expression);
  std::optional<Word> cast(const Word& operand, Type from, Type to);
  std::optional<Word> unary(const ExpressionNode& node, const Word& operand);
  std::optional<Word> binary(const ExpressionNode& node, const Word& left, const Word& right);
  std::optional<Word> arithmetic(const ExpressionNode& node, const Word& left, const Word& right);
  std::optional<Word> select(const Word& index, std::span<const Word> choices, std::size_t bits_left,
                             Integer value);
  Parity compare(Operator op, const Word& left, const Word& right);

  Parity both(const Parity& left, const Parity& right);
  Parity any(std::span<const Parity> bits);
  Word either(const Parity& choice, const Word& if_zero, const Word& if_one);
  Word sum(const Word& left, const Word& right, bool subtract = false);
  Word product(const Word& left, const Word& right);
  Word count_ones(std::span<const Parity> bits);

  KnownBits& known_;
  std::span<const double> parameters_;
  Variable first_free_;
  std::vector<Product> products_;  ///< Until they are appended, number k is variable `first_free_ + k`.
  std::map<std::tuple<std::vector<Variable>, bool, std::vector<Variable>, bool>, Variable> product_variables_;
  std::unordered_map<const ExpressionNode*, std::optional<Word>> words_;
  std::string refusal_;
};

inline bool is_constant(const Parity& parity) {
  return parity.variables.empty() && parity.lookbacks.empty();
}

inline Parity negated(Parity parity) {
  parity.inverted = !parity.inverted;
  return parity;
}

}  // namespace psifos::record
