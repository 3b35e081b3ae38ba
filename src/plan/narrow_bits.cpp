#include "plan/narrow_bits.hpp"

#include <unordered_map>

#include "circuit/expression_node.hpp"
#include "circuit/nesting.hpp"

namespace psifos::plan {
namespace {

class Narrower {
 public:
  explicit Narrower(Part& group) : group_(group) {}

  void narrow() {
    for_each_operation([&](Operation& operation) {
      if (auto* measure = std::get_if<Measure>(&operation)) number_written(measure->bit);
      if (auto* assignment = std::get_if<Assign>(&operation)) {
        for (Bit& bit : assignment->bits) number_written(bit);
      }
    });
    for (Measure& measure : group_.measurements) number_written(measure.bit);
    group_.num_bits = static_cast<std::uint32_t>(group_.bits.size());

    for_each_operation([&](Operation& operation) {
      if (auto* assignment = std::get_if<Assign>(&operation)) number_read(assignment->value);
      if (auto* choice = std::get_if<If>(&operation)) number_read(choice->condition);
      if (auto* gate = std::get_if<Gate>(&operation)) {
        for (Angle& angle : gate->angles) number_read(angle.expression);
      }
    });
  }

 private:
  template <class Visit>
  void for_each_operation(const Visit& visit) {
    for (Operation& operation : group_.dynamic) for_each_nested(operation, visit);
  }

  void number_written(Bit& bit) {
    const auto [entry, is_new] = numbers_.emplace(bit, group_.bits.size());
    if (is_new) group_.bits.push_back(bit);
    bit = entry->second;
  }

  void number_read(Expression& expression) {
    if (!expression || !expression->reads_memory) return;
    Expression& copy = copies_[expression];
    if (!copy) {
      auto node = std::make_shared<ExpressionNode>(*expression);
      for (Expression& operand : node->operands) number_read(operand);
      if (node->form == ExpressionNode::Load) {
        for (Bit& bit : node->indices) bit = numbers_.contains(bit) ? numbers_.at(bit) : zero_bit();
      }
      copy = std::move(node);
    }
    expression = copy;
  }

  /// It lies past Part::bits, so it never reaches the result.
  Bit zero_bit() {
    group_.num_bits = static_cast<std::uint32_t>(group_.bits.size() + 1);
    return group_.num_bits - 1;
  }

  Part& group_;
  std::unordered_map<Bit, Bit> numbers_;
  std::unordered_map<Expression, Expression> copies_;  ///< What is shared stays so.
};

}  // namespace

void narrow_bits(Part& group) {
  Narrower(group).narrow();
}

}  // namespace psifos::plan
