#include "engines/dense/stage_planner.hpp"

#include <algorithm>
#include <utility>

namespace psifos::dense {
namespace {

/// Adds members of `pool` to `set`, from the highest bit of the index down or the lowest up, until
/// `counted` has `size` of them.
Mask fill(Mask set, Mask pool, Mask counted, int size, const Layout& layout, bool from_highest) {
  for (int i = 0; i < layout.bits() && std::popcount(set & counted) < size; ++i) {
    set |= pool & bit(layout.wire_at(from_highest ? layout.bits() - 1 - i : i));
  }
  return set;
}

constexpr Mask everything = ~Mask{0};

Mask wires_at(Mask positions, const Layout& layout) {
  Mask wires = 0;
  for_bits(positions, [&](int position) { wires |= bit(layout.wire_at(position)); });
  return wires;
}

/// The wire among `candidates` whose next use is furthest away.
Wire least_urgent(Mask candidates, const Graph& graph, std::span<const NodeId> upcoming) {
  for (const NodeId id : upcoming) {
    const Mask others = candidates & ~graph.nodes()[id].targets;
    if (others == 0) break;
    candidates = others;
  }
  return std::countr_zero(candidates);
}

/// Coalesced threads must lie along the lowest bits when they read or write the state.
Mask kept_from_registers(const Shape& shape, const Layout& layout) {
  return layout.lowest(shape.coalesced ? shape.low_bits : shape.lane_bits);
}

/// Cuts one pass into stages.
class StagePlanner {
 public:
  StagePlanner(const Graph& graph, std::span<Mask> cones, const Shape& shape, PassPlan& pass,
               std::vector<NodeId> nodes)
      : graph_(graph),
        cones_(cones),
        shape_(shape),
        pass_(pass),
        layout_(pass.exchanged),
        effort_(shape.effort(layout_.bits())) {
    for (const NodeId id : nodes) {
      const Node& node = graph.nodes()[id];
      pass.cost += node.cost();
      steps_left_ += node.kind == Node::Kind::Term ? 0 : 1;
      has_moves_ = has_moves_ || (node.only_moves && layout_.bits() >= fewest_bits_to_move);
      has_rotations_ = has_rotations_ || (node.kind == Node::Kind::Pauli && node.targets != 0);
    }
    frontier_.emplace(graph, cones, std::move(nodes));
  }

  void run() {
    do {
      add_stage();
    } while (steps_left_ > 0);
    for (const NodeId term : frontier_->nodes()) cones_[term] = 0;
  }

 private:
  /// On a smaller state, a Flip takes less time than finding out how to spare it.
  static constexpr int fewest_bits_to_move = 13;

  struct Option {
    Mask registers = 0;  ///< Wires.
    std::vector<Mask> flips = {};
    std::vector<NodeId> nodes = {};
    double merit = 0;  ///< The share of its time that goes to work that a stage has to do.
  };

  Mask lanes() const { return layout_.lowest(shape_.lane_bits); }
  Mask movable() const { return pass_.tile & ~lanes(); }
  Mask reserved() const { return pass_.stages.empty() ? kept_from_registers(shape_, layout_) : lanes(); }

  Mask filled(Mask registers) const {
    return fill(registers, pass_.tile & ~reserved(), everything, shape_.register_bits, layout_, true);
  }

  void add_stage() {
    StagePlan stage;
    if (has_moves_ && !pass_.stages.empty()) {
      stage.moves = frontier_->take(frontier_->ready_if(movable(), effort_.window, [&](const Node& node) {
        return frontier_->only_moves(node, movable());
      }));
      std::erase_if(stage.moves, [&](NodeId id) { return graph_.nodes()[id].kind == Node::Kind::Term; });
      steps_left_ -= stage.moves.size();
    }
    Option best = on_wires({.rotations = true});
    const auto consider = [&](Option other) {
      if (other.merit > best.merit) best = std::move(other);
    };
    if (has_moves_) consider(on_wires({.rotations = true, .moves = movable()}));
    if (has_rotations_) consider(for_rotations());

    stage.registers = layout_.positions_of(best.registers);
    stage.flips = std::move(best.flips);
    const bool in_order = !stage.flips.empty();
    pass_.stages.push_back(std::move(stage));
    std::vector<NodeId> nodes = frontier_->take(std::move(best.nodes));
    in_order ? add_steps(nodes) : order_steps(Frontier(graph_, cones_, std::move(nodes)), best.registers);
  }

  Option on_wires(Bars bars) {
    const SetLimits limits{.size = shape_.lane_bits + shape_.register_bits,
                           .required = lanes(),
                           .excluded = reserved() & ~lanes()};
    Option option{filled(frontier_->best_set(limits, effort_, bars).wires & ~lanes())};
    option.nodes = frontier_->ready(lanes() | option.registers, effort_.window, bars);
    if (has_moves_ && bars.moves == 0) leave_last_moves(option.nodes);
    if (has_moves_ || has_rotations_) judge(option);
    return option;
  }

  /// Gives each register bit the flips of a rotation, leaving out the lanes.
  Option for_rotations() {
    Option option;
    const Mask lane_bits = bit(shape_.lane_bits) - 1;
    const Mask unusable = layout_.positions_of(reserved());
    std::vector<Mask> reduced;
    option.nodes = frontier_->ready_if(everything, effort_.window, [&](const Node& node) {
      if (node.kind != Node::Kind::Pauli) return false;
      const Mask flips = layout_.positions_of(node.targets & pass_.tile) & ~lane_bits;
      if (flips == 0 || std::ranges::find(option.flips, flips) != option.flips.end()) return true;
      Mask rest = flips & ~unusable;
      for (const Mask vector : reduced) rest = std::min(rest, rest ^ vector);
      if (rest == 0 || std::ssize(reduced) == shape_.register_bits) return false;
      reduced.push_back(rest);
      option.flips.push_back(flips);
      option.registers |= bit(layout_.wire_at(highest_bit(rest)));
      return true;
    });
    const Mask pivots = std::exchange(option.registers, filled(option.registers));
    for_bits(layout_.positions_of(option.registers & ~pivots),
             [&](int position) { option.flips.push_back(bit(position)); });
    judge(option);
    return option;
  }

  bool ends_pass(std::span<const NodeId> ids) const {
    const auto is_step = [&](NodeId id) { return graph_.nodes()[id].kind != Node::Kind::Term; };
    return static_cast<std::size_t>(std::ranges::count_if(ids, is_step)) == steps_left_;
  }

  void judge(Option& option) const {
    int work = 0;
    int overhead = shape_.stage_cost();
    for (const NodeId id : option.nodes) {
      const Node& node = graph_.nodes()[id];
      frontier_->only_moves(node, movable()) ? overhead += shape_.flip_cost() : work += node.cost();
    }
    option.merit = static_cast<double>(work) / (work + overhead);
    // A stage that ends the pass spares another.
    if (ends_pass(option.nodes))
      option.merit = static_cast<double>(work + 1) / (work + std::max(1, overhead - shape_.stage_cost()));
  }

  /// Leaves to the next stage's addressing the CXs that nothing in this one needs, unless a few are all that
  /// is left of the pass.
  void leave_last_moves(std::vector<NodeId>& ids) const {
    std::vector<bool> kept(ids.size());
    const auto keep = [&](NodeId id) {
      const auto place = std::ranges::lower_bound(ids, id);
      if (place != ids.end() && *place == id) kept[place - ids.begin()] = true;
    };
    int left = 0;
    for (std::size_t i = ids.size(); i-- > 0;) {
      const Node& node = graph_.nodes()[ids[i]];
      const bool moves = frontier_->only_moves(node, movable());
      if (!kept[i] && (moves || node.kind == Node::Kind::Term)) {
        left += moves ? 1 : 0;
        continue;
      }
      kept[i] = true;
      std::ranges::for_each(graph_.inputs(node), keep);
      keep(node.control_writer);
    }
    if (left == 0 || (ends_pass(ids) && left * shape_.flip_cost() <= shape_.stage_cost())) return;
    std::size_t next = 0;
    std::erase_if(ids, [&](NodeId) { return !kept[next++]; });
  }

  void add_steps(std::span<const NodeId> ids) {
    for (const NodeId id : ids) {
      const Node& node = graph_.nodes()[id];
      if (node.kind == Node::Kind::Many) lead_with(layout_.positions_of(node.targets));
      if (node.kind == Node::Kind::Term) continue;
      StagePlan& stage = pass_.stages.back();
      stage.steps.push_back({id});
      --steps_left_;
      stage.needed |= stage.flips.empty() ? layout_.positions_of(node.targets) : stage.registers;
    }
  }

  /// The kernel takes a large matrix as if it acted on the first two register bits too, so these should be
  /// targets. If an earlier one has fixed them otherwise, another stage is cheaper.
  void lead_with(Mask targets) {
    const StagePlan& last = pass_.stages.back();
    if (!last.flips.empty()) {
      if (((last.flips[0] | last.flips[1]) & ~targets) == 0) return;
      pass_.stages.push_back({last.registers});
    }
    StagePlan& stage = pass_.stages.back();
    for (const Mask some : {targets, stage.registers & ~targets})
      for_bits(some, [&](int position) { stage.flips.push_back(bit(position)); });
  }

  /// Orders a stage's nodes so that few exchanges are needed to bring their targets out of the lanes.
  void order_steps(Frontier waiting, Mask registers) {
    constexpr std::size_t window = 128;
    while (!waiting.empty()) {
      const std::vector<NodeId> ready = waiting.take(waiting.ready(registers, window));
      add_steps(ready);
      if (!ready.empty()) continue;
      const Mask targets = graph_.nodes()[waiting.nodes().front()].targets;
      for_bits(targets & ~registers, [&](Wire entering) {
        const auto upcoming = waiting.nodes().first(std::min(window, waiting.nodes().size()));
        const Wire leaving = least_urgent(registers & ~targets, graph_, upcoming);
        pass_.stages.back().steps.push_back({.from_registers = leaving, .from_lanes = entering});
        pass_.stages.back().needed |= bit(layout_.position_of(leaving));
        layout_.exchange(leaving, entering);
        registers ^= bit(leaving) | bit(entering);
      });
    }
  }

  const Graph& graph_;
  std::span<Mask> cones_;
  const Shape& shape_;
  PassPlan& pass_;
  Layout& layout_;
  Effort effort_;
  std::optional<Frontier> frontier_;
  std::size_t steps_left_ = 0;  ///< Its nodes other than Terms.
  bool has_moves_ = false;
  bool has_rotations_ = false;
};

PassPlan plan_pass(const Graph& graph, std::span<Mask> cones, const Shape& shape, const Layout& layout,
                   Mask tile, Mask flipped, std::vector<NodeId> nodes) {
  PassPlan pass;
  pass.tile = tile;
  pass.bits_before = layout.bits();
  pass.before = layout;
  for_bits(flipped & ~layout.placed(), [&](Wire wire) { pass.before.place(wire); });
  pass.exchanged = pass.before;
  StagePlanner(graph, cones, shape, pass, std::move(nodes)).run();
  pass.after = pass.exchanged;
  return pass;
}

}  // namespace

PassPlan plan_stages(const Graph& graph, std::span<Mask> cones, const Shape& shape, const Layout& layout,
                     Mask tile, std::vector<NodeId> nodes) {
  return plan_pass(graph, cones, shape, layout, tile, tile, std::move(nodes));
}

PassPlan plan_stages(const Graph& graph, std::span<Mask> cones, const Shape& shape, const Layout& layout,
                     SlantedTile tile) {
  Mask flipped = 0;
  for (const Mask vector : tile.flips) flipped |= vector;
  PassPlan pass = plan_pass(graph, cones, shape, layout, tile.wires, flipped, std::move(tile.nodes));
  pass.slants = std::move(tile.flips);
  ensure_write_back(pass, shape);
  return pass;
}

void ensure_write_back(PassPlan& pass, const Shape& shape) {
  const Mask reserved = kept_from_registers(shape, pass.after);
  bool moves = false;
  for_bits(pass.tile,
           [&](Wire wire) { moves |= pass.after.position_of(wire) != pass.exchanged.position_of(wire); });
  // Without scratch between them, one thread's writes would race with another's reads.
  const bool races = moves && pass.stages.size() == 1;
  if (!races && (wires_at(pass.stages.back().registers, pass.exchanged) & reserved) == 0) return;
  if (pass.stages.size() == 1 || (wires_at(pass.stages.back().needed, pass.exchanged) & reserved) != 0)
    pass.stages.emplace_back();
  StagePlan& last = pass.stages.back();
  last.registers =
      pass.exchanged.positions_of(fill(wires_at(last.needed, pass.exchanged), pass.tile & ~reserved,
                                       everything, shape.register_bits, pass.after, true));
}

Mask complete_tile(Mask needed, const Shape& shape, const Layout& layout, PassPlan* previous) {
  const Mask low = layout.lowest(shape.low_bits);
  const Mask at_hand = previous != nullptr ? previous->tile : low;
  // Wires in the last stage's registers would cost coalesced threads one more stage to write to the lowest
  // bits.
  const Mask awkward =
      previous != nullptr && shape.coalesced ? wires_at(previous->stages.back().needed, layout) : 0;
  const Mask easy = at_hand & ~awkward;
  Mask tile = fill(needed, easy, at_hand, shape.low_bits, layout, false);
  tile = fill(tile, at_hand, at_hand, shape.low_bits, layout, false);
  tile = fill(tile, easy & low, everything, shape.tile_bits, layout, false);
  tile = fill(tile, everything, everything, shape.tile_bits, layout, false);
  if (previous == nullptr) return tile;

  Mask new_low = fill(0, tile & easy, everything, shape.low_bits, layout, false);
  new_low = fill(new_low, tile & at_hand, everything, shape.low_bits, layout, false);
  Mask leaving = low & ~new_low;
  for_bits(new_low & ~low, [&](Wire entering) {
    previous->after.exchange(entering, std::countr_zero(leaving));
    leaving &= leaving - 1;
  });
  ensure_write_back(*previous, shape);
  return tile;
}

}  // namespace psifos::dense
