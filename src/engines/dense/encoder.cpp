#include "engines/dense/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "engines/dense/addresses.hpp"
#include "engines/dense/phase_table.hpp"
#include "engines/dense/rotation_table.hpp"
#include "engines/dense/turn_merger.hpp"

namespace psifos::dense {
namespace {

using kernels::Instruction;

/// A condition on wires, told apart by where a stage holds them.
struct Split {
  Condition lanes;
  Condition registers;
  Condition context;
};

std::uint8_t code(kernels::Code first, int offset) {
  return static_cast<std::uint8_t>(first + offset);
}

class Encoder {
 public:
  Encoder(const PassPlan& plan, const Shape& shape, Graph& graph, double& gain)
      : plan_(plan),
        shape_(shape),
        graph_(graph),
        gain_(gain),
        addresses_(plan, shape, pass_),
        layout_(plan.before) {}

  kernels::Pass run() {
    for (const StagePlan& stage : plan_.stages) {
      for (const NodeId id : stage.moves) move(graph_.nodes()[id]);
      kernels::PassStage encoded = addresses_.begin(stage);
      encoded.first = static_cast<std::uint32_t>(pass_.instructions.size());
      for (const Step& step : stage.steps) step.node ? emit(graph_.nodes()[*step.node]) : exchange(step);
      encoded.end = static_cast<std::uint32_t>(pass_.instructions.size());
      pass_.stages.push_back(encoded);
    }
    if (pass_.bits >= fewest_bits_to_merge) merge_turns(pass_, shape_.lane_bits);
    return std::move(pass_);
  }

 private:
  void move(Node& cx) {
    cx.applied = true;
    addresses_.move(layout_.position_of(std::countr_zero(cx.where.mask)),
                    layout_.position_of(std::countr_zero(cx.targets)));
  }

  int register_of(Wire wire) const { return addresses_.register_for(bit(layout_.position_of(wire))); }

  SplitBits split_wires(Mask wires) const { return addresses_.split(layout_.positions_of(wires)); }

  Split split(Condition where) const {
    if (where.mask == 0) return {};
    const SplitBits mask = split_wires(where.mask);
    const SplitBits value = where.value == where.mask ? mask : split_wires(where.value);
    return {{mask.lanes, value.lanes}, {mask.registers, value.registers}, {mask.context, value.context}};
  }

  /// A packed coefficient whose real part is 1 in the lanes that are `chosen`.
  template <class Chosen>
  std::uint32_t lane_flags(const Chosen& chosen) {
    const std::uint32_t data = reserve_packed(pass_.coefficients, shape_.lane_bits, 1);
    for (Mask lane = 0; lane < bit(shape_.lane_bits); ++lane)
      set_packed(pass_.coefficients, shape_.lane_bits, data, 0, lane, chosen(lane) ? 1 : 0);
    return data;
  }

  /// An instruction whose coefficients are `active` in the lanes where `where` holds, and `idle` elsewhere.
  void emit_conditional(std::uint8_t instruction_code, const Split& where, std::span<const Complex> active,
                        std::span<const Complex> idle) {
    Instruction instruction{.mask = where.context.mask, .key = where.context.value, .code = instruction_code};
    for (int slot = 0; slot < 1 << shape_.register_bits; ++slot) {
      if (where.registers.holds(slot)) instruction.slots |= bit(slot);
    }
    instruction.data = reserve_packed(pass_.coefficients, shape_.lane_bits, active.size());
    for (std::size_t i = 0; i < active.size(); ++i) {
      for (Mask lane = 0; lane < bit(shape_.lane_bits); ++lane) {
        set_packed(pass_.coefficients, shape_.lane_bits, instruction.data, i, lane,
                   where.lanes.holds(lane) ? active[i] : idle[i]);
      }
    }
    pass_.instructions.push_back(instruction);
  }

  void emit_scale(const Split& where, Complex factor) {
    emit_conditional(kernels::Scale, where, {&factor, 1}, std::array{Complex{1}});
  }

  /// Sorts the Terms that must precede a node into `tables_`, or emits those that fit no table.
  void collect_terms(const Node& node) {
    for (const NodeId id : graph_.inputs(node)) {
      Node& term = graph_.nodes()[id];
      if (term.applied) continue;
      term.applied = true;
      if (negligible(term.phase - 1.0)) continue;
      const Split where = split(term.where);
      if (where.registers.value == where.registers.mask && std::popcount(where.registers.mask) <= 2 &&
          std::popcount(where.context.mask) <= widest_table &&
          tables_[where.registers.mask].size() < kernels::most_more) {
        tables_[where.registers.mask].push_back({where.lanes, where.context, term.phase});
      } else {
        emit_scale(where, term.phase);
      }
    }
  }

  void emit_table(Mask registers, Instruction instruction) {
    append_with_phases(pass_, shape_.lane_bits, instruction, tables_[registers]);
    tables_[registers].clear();
  }

  /// Emits every table but that of the register bits in `except`.
  void emit_tables(Mask except) {
    for (Mask registers = 1; registers < tables_.size(); ++registers) {
      if (tables_[registers].empty() || registers == except) continue;
      const int low = std::countr_zero(registers);
      const int high = highest_bit(registers);
      emit_table(registers, {.code = low == high ? code(kernels::Phase, low)
                                                 : code(kernels::PairPhase, kernels::pair_index(low, high))});
    }
  }

  void emit(Node& node) {
    node.applied = true;
    if (node.kind == Node::Kind::Pauli)
      return append_rotation(pass_, shape_, addresses_, layout_, graph_.rotation(node));
    const int target = register_of(std::countr_zero(node.targets));
    collect_terms(node);
    if (!negligible(node.phase - 1.0)) tables_[bit(target)].push_back({{}, {}, node.phase});
    const bool turns = node.kind == Node::Kind::Turn && node.tangent != 0;
    emit_tables(turns ? bit(target) : 0);
    if (turns) {
      emit_turn(target, node.tangent);
    } else if (node.kind == Node::Kind::Flip) {
      node.is_cx() ? emit_parity_flip(target, graph_.controls_now(node))
                   : emit_flip(target, split(node.where));
    } else if (node.kind == Node::Kind::Many) {
      emit_many(node);
    } else if (node.kind == Node::Kind::One) {
      emit_conditional(code(kernels::Matrix1, target), split(node.where), {graph_.matrix(node), 4},
                       identity2);
    } else if (node.kind == Node::Kind::Two) {
      const int second = register_of(highest_bit(node.targets));
      const int pair = kernels::pair_index(std::min(target, second), std::max(target, second));
      if (node.factors == Node::unfactored) {
        emit_matrix2(pair, target < second ? graph_.pair_matrix(node) : reversed(graph_.pair_matrix(node)));
      } else {
        emit_factored(pair, target < second ? graph_.factors(node) : graph_.factors(node).reversed());
      }
    }
    if (negligible(node.after - 1.0)) return;
    tables_[bit(target)].push_back({{}, {}, node.after});
    emit_tables(0);
  }

  void emit_flip(int target, const Split& where) {
    emit_conditional(code(kernels::Flip, target), where, std::array{Complex{1}}, std::array{Complex{0}});
  }

  /// The parities in the lanes, the registers and the context flip the target in turn.
  void emit_parity_flip(int target, Mask controls) {
    const SplitBits odd = split_wires(controls);
    const auto append = [&](Mask lanes, Mask registers, Mask context) {
      Instruction flip{.mask = context,
                       .key = std::popcount(context) > 1 ? kernels::where_odd : context,
                       .data = lane_flags([&](Mask lane) { return lanes == 0 || is_odd(lane & lanes); }),
                       .code = code(kernels::Flip, target)};
      for (int slot = 0; slot < 1 << shape_.register_bits; ++slot) {
        if (registers == 0 || is_odd(slot & registers)) flip.slots |= bit(slot);
      }
      pass_.instructions.push_back(flip);
    };
    if (odd.lanes != 0) append(odd.lanes, 0, 0);
    if (odd.registers != 0) append(0, odd.registers, 0);
    if (odd.context != 0) append(0, 0, odd.context);
  }

  void emit_many(const Node& node) {
    const Split where = split(node.where);
    std::vector<int> target_bits;
    for_bits(node.targets, [&](Wire wire) { target_bits.push_back(register_of(wire)); });
    const Mask targets = split_wires(node.targets).registers;
    // By register: its row and column of the matrix.
    std::array<std::size_t, bit(kernels::max_register_bits)> index{};
    for (Mask slot = 0; slot < index.size(); ++slot) {
      for (std::size_t i = 0; i < target_bits.size(); ++i) index[slot] |= (slot >> target_bits[i] & 1) << i;
    }
    const auto entry = [&](Mask row, Mask column) -> Complex {
      if (!where.registers.holds(row)) return row == column ? 1 : 0;
      return ((row ^ column) & ~targets) != 0
                 ? 0
                 : graph_.matrix(node)[index[row] << target_bits.size() | index[column]];
    };

    const Mask mixed = targets | 3;
    Instruction instruction{.mask = where.context.mask,
                            .key = where.context.value,
                            .data = lane_flags([&](Mask lane) { return where.lanes.holds(lane); }),
                            .code = kernels::MatrixN,
                            .shift = static_cast<std::uint8_t>(mixed)};
    std::vector<Complex> entries;
    for (Mask first = 0; first < bit(shape_.register_bits); first += 4) {
      if (!where.registers.without(3).holds(first)) continue;
      instruction.slots |= bit(static_cast<int>(first));
      for_subsets(mixed, [&](Mask column) {
        for (Mask row = first; row < first + 4; ++row)
          entries.push_back(entry(row, (first & ~mixed) | column));
      });
    }
    instruction.table = reserve_packed(pass_.tables, 0, entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i)
      set_packed(pass_.tables, 0, instruction.table, i, 0, entries[i]);
    pass_.instructions.push_back(instruction);
  }

  void emit_turn(int target, double tangent) {
    const auto data = static_cast<std::uint32_t>(pass_.coefficients.size());
    pass_.coefficients.push_back(tangent);
    if (tables_[bit(target)].empty()) {
      pass_.instructions.push_back({.data = data, .code = code(kernels::Shear, target)});
    } else {
      emit_table(bit(target), {.data = data, .code = code(kernels::Turn, target)});
    }
    grow(std::sqrt(1 + tangent * tangent));
  }

  /// A step grows the amplitudes by under 2^64, and expectations square them between steps: neither nears a
  /// float's 2^127. A power of two scales exactly.
  void grow(double gain) {
    gain_ *= gain;
    if (gain_ < 0x1p32) return;
    const double factor = std::ldexp(1.0, -std::ilogb(gain_));
    gain_ *= factor;
    emit_scale({}, factor);
  }

  /// An instruction whose coefficients are the same in every lane.
  void emit_uniform(std::uint8_t instruction_code, std::span<const Complex> values) {
    const std::uint32_t data = reserve_packed(pass_.coefficients, 0, values.size());
    for (std::size_t i = 0; i < values.size(); ++i) set_packed(pass_.coefficients, 0, data, i, 0, values[i]);
    pass_.instructions.push_back({.data = data, .code = instruction_code});
  }

  void emit_matrix2(int pair, const Matrix4& matrix) { emit_uniform(code(kernels::Matrix2, pair), matrix); }

  void emit_factored(int pair, const PairFactors& factors) {
    const auto& [low, high] = factors.skews;
    emit_uniform(code(kernels::Factored, pair),
                 std::array{Complex{low.slant, high.slant}, Complex{low.upper, low.lower},
                            Complex{high.upper, high.lower}, factors.diagonal[0], factors.diagonal[1],
                            factors.diagonal[2], Complex{factors.even_tangent, factors.odd_tangent}});
    grow(factors.gain);
  }

  void exchange(const Step& step) {
    const int offset =
        register_of(step.from_registers) + shape_.register_bits * layout_.position_of(step.from_lanes);
    pass_.instructions.push_back({.code = code(kernels::Exchange, offset)});
    layout_.exchange(step.from_registers, step.from_lanes);
  }

  const PassPlan& plan_;
  const Shape& shape_;
  Graph& graph_;
  double& gain_;
  kernels::Pass pass_;
  Addresses addresses_;
  Layout layout_;
  std::array<std::vector<TablePhase>, 1 << kernels::max_register_bits> tables_;  ///< By their register bits.
};

}  // namespace

kernels::Pass encode(const PassPlan& plan, const Shape& shape, Graph& graph, double& gain) {
  return Encoder(plan, shape, graph, gain).run();
}

}  // namespace psifos::dense
