#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "circuit/expression_node.hpp"

namespace psifos {

/// Whether the node is plain arithmetic on doubles.
bool is_real_arithmetic(const ExpressionNode& node);

/// Expressions of the inputs as one list of steps, to be evaluated and differentiated at many points. Each
/// value has a *slot*: the inputs come first, and then a slot for each step. Equal steps are made once.
///
/// It reports no fault but by returning false; the expressions themselves then say what it is.
class Formulas {
 public:
  using Slot = std::uint32_t;

  explicit Formulas(std::size_t num_inputs) : num_inputs_(num_inputs) {}

  /// The expression may read no memory, and must outlive this.
  Slot add(const Expression& expression);

  std::size_t num_inputs() const { return num_inputs_; }
  std::size_t num_slots() const { return num_inputs_ + steps_.size(); }

  /// About what `evaluate` takes.
  double seconds() const;

  /// Fills the slots. False if a step has no finite value.
  bool evaluate(std::span<const double> inputs, std::span<double> slots) const;

  /// The chain rule, backwards. `slopes` holds a function's partial derivative by each slot, and is left with
  /// its total derivative by each input. False if one is not finite.
  bool pull_back(std::span<const double> slots, std::span<double> slopes) const;

 private:
  enum class Kind : std::uint8_t { Constant, Arithmetic, Other };

  struct Step {
    Kind kind = Kind::Constant;
    Operator op = Operator::Add;
    Slot left = 0;
    Slot right = 0;
    double constant = 0;
    Expression other = nullptr;  ///< What has integers, bits or complex numbers is left to its tree.
  };

  Step step_for(const Expression& expression);

  std::size_t num_inputs_;
  std::vector<Step> steps_;
  std::unordered_map<const ExpressionNode*, Slot> by_node_;
  std::map<std::tuple<Kind, Operator, Slot, Slot, std::uint64_t, const void*>, Slot> by_content_;
};

}  // namespace psifos
