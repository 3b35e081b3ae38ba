#include "engines/stabilizer/frames/lower_region.hpp"

#include <algorithm>
#include <numeric>

#include "circuit/expression_node.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/record/lower.hpp"
#include "psifos/errors.hpp"

namespace psifos::stabilizer {
namespace {

bool is_pauli_gate(const Gate& gate) {
  if (!is_bound(gate) || !is_clifford(gate)) return false;
  CliffordCircuit circuit;
  append(circuit, gate);
  return std::ranges::all_of(circuit.steps, &CliffordStep::is_pauli);
}

bool is_feedback(const Operation& operation) {
  if (const auto* gate = std::get_if<Gate>(&operation)) return is_pauli_gate(*gate);
  if (const auto* run = std::get_if<PackedGates>(&operation)) {
    bool all_pauli = true;
    run->for_each_gate([&](const Gate& gate) { all_pauli = all_pauli && is_pauli_gate(gate); });
    return all_pauli;
  }
  if (const auto* repeat = std::get_if<Repeat>(&operation))
    return std::ranges::all_of(repeat->body, is_feedback);
  if (const auto* choice = std::get_if<If>(&operation)) {
    return std::ranges::all_of(choice->then_block, is_feedback) &&
           std::ranges::all_of(choice->else_block, is_feedback);
  }
  if (const auto* channel = std::get_if<Channel>(&operation)) return channel->paulis != nullptr;
  return std::holds_alternative<Assign>(operation) || std::holds_alternative<CallEnd>(operation);
}

/// The rest may fault, or take a truth table or gates that grow with the square of the bits.
bool has_few_gates(const ExpressionNode& node) {
  using enum Operator;
  if (!node.type.is_pattern() || node.type.kind == Type::Angle) return false;
  if (node.form != ExpressionNode::Operation)
    return node.form != ExpressionNode::Select && node.form != ExpressionNode::Fault;
  if (is_unary(node.op)) return node.op == Not || node.op == Complement || node.op == Popcount;
  if (node.op == Multiply || node.op == Power) return false;
  const bool by_constant =
      node.op == Divide || node.op == Remainder || (node.op >= ShiftLeft && node.op <= RotateRight);
  return !by_constant || is_constant(node.operands[1]);
}

/// Takes the bits of each node from `budget`.
bool fits_logic_gates(const ExpressionNode& node, std::int64_t& budget) {
  if (!node.reads_memory) return node.type.is_pattern();
  budget -= node.type.width;
  return budget >= 0 && has_few_gates(node) &&
         std::ranges::all_of(node.operands,
                             [&](const Expression& operand) { return fits_logic_gates(*operand, budget); });
}

/// Lowers a region with a request in place of each expression that does not stay.
class FormulaLowering {
 public:
  FormulaLowering(const Region& region, bool (*stays)(const Expression&)) : region_(region), stays_(stays) {}

  record::Lowered run() {
    std::size_t widest = 0;
    for_each_with_turns(region_.dynamic, [&](const Operation& operation, double /*turns*/) {
      const Expression* expression = expression_of(operation);
      if (expression == nullptr || stays_(*expression)) return;
      const auto* assignment = std::get_if<Assign>(&operation);
      widest = std::max({widest, std::size_t{1}, assignment != nullptr ? assignment->bits.size() : 0});
    });
    record::Source source = record::source_of(region_);
    if (widest == 0) return record::lower(source);

    formulas.parameters.assign(region_.parameters.begin(), region_.parameters.end());
    formulas.first_value = region_.num_bits;
    formulas.first_request = region_.num_bits + static_cast<Bit>(widest);
    // Measuring a spare qubit into the values keeps them from being taken for constants.
    Block operations;
    for (Bit bit = formulas.first_value; bit < formulas.first_request; ++bit)
      operations.emplace_back(Measure{region_.num_qubits, bit});
    rewrite(region_.dynamic, operations);
    source.dynamic = operations;
    source.num_qubits += 1;
    source.num_bits = formulas.first_request + static_cast<Bit>(formulas.list.size());
    std::vector<Bit> memory(region_.num_bits);
    std::iota(memory.begin(), memory.end(), Bit{0});
    return record::lower(source, memory);
  }

  Formulas formulas;

 private:
  void rewrite(std::span<const Operation> operations, Block& block) {
    for (const Operation& operation : operations) {
      const auto* assignment = std::get_if<Assign>(&operation);
      if (const auto* choice = std::get_if<If>(&operation)) {
        If rewritten{
            stays_(choice->condition) ? choice->condition : ask(block, choice->condition, 0), {}, {}};
        rewrite(choice->then_block, rewritten.then_block);
        rewrite(choice->else_block, rewritten.else_block);
        block.emplace_back(std::move(rewritten));
      } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
        Repeat rewritten{{}, repeat->turns};
        rewrite(repeat->body, rewritten.body);
        block.emplace_back(std::move(rewritten));
      } else if (assignment != nullptr && !stays_(assignment->value)) {
        Assign rewritten{assignment->bits, ask(block, assignment->value, assignment->bits.size())};
        block.emplace_back(std::move(rewritten));
      } else {
        block.push_back(operation);
      }
    }
  }

  /// Appends a request, and returns what reads the value.
  Expression ask(Block& block, const Expression& expression, std::size_t bits) {
    const Bit request = formulas.first_request + static_cast<Bit>(formulas.list.size());
    formulas.list.push_back({expression, bits_read(expression), bits});
    block.emplace_back(Assign{{request}, make_load({formulas.first_value}, bool_type)});
    std::vector<Bit> value(std::max<std::size_t>(bits, 1));
    std::iota(value.begin(), value.end(), formulas.first_value);
    const Type type{Type::Bits, static_cast<std::uint32_t>(value.size())};
    // A formula in an If's first branch overwrites the shared value, while the second needs the condition.
    return bits > 0 ? make_load(std::move(value), type) : make_load({request}, bool_type);
  }

  const Region& region_;
  bool (*stays_)(const Expression&);
};

}  // namespace

bool frames_can_carry(std::span<const Operation> operations) {
  return std::ranges::all_of(operations, [](const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) return is_bound(*gate);
    if (const auto* repeat = std::get_if<Repeat>(&operation)) return frames_can_carry(repeat->body);
    return std::holds_alternative<PackedGates>(operation) || std::holds_alternative<Measure>(operation) ||
           std::holds_alternative<Reset>(operation) || is_feedback(operation);
  });
}

const Expression* expression_of(const Operation& operation) {
  if (const auto* choice = std::get_if<If>(&operation)) return &choice->condition;
  const auto* assignment = std::get_if<Assign>(&operation);
  return assignment != nullptr ? &assignment->value : nullptr;
}

bool suits_logic_gates(const Expression& expression) {
  std::int64_t budget = 4096;
  return !expression->reads_memory || fits_logic_gates(*expression, budget);
}

LoweredRegion lower_region(const Region& region) {
  FormulaLowering usual(region, suits_logic_gates);
  record::Lowered lowered = usual.run();
  if (lowered.circuit) return {*std::move(lowered.circuit), std::move(usual.formulas)};
  // Some expression could fault after all, which is an error only if a shot gets there.
  FormulaLowering cautious(region, [](const Expression&) { return false; });
  lowered = cautious.run();
  if (!lowered.circuit) throw LimitError("Pauli frames cannot carry the circuit: " + lowered.refusal);
  return {*std::move(lowered.circuit), std::move(cautious.formulas)};
}

}  // namespace psifos::stabilizer
