#include "engines/dense/scheduler.hpp"

#include <algorithm>
#include <optional>

namespace psifos::dense {

Layout first_layout(const Graph& graph, const Shape& shape) {
  Layout layout;
  const auto place = [&](Wire wire) {
    if (layout.bits() < shape.min_tile_bits && !has(layout.placed(), wire)) layout.place(wire);
  };
  for (const Node& node : graph.nodes()) {
    if (layout.bits() == shape.min_tile_bits) break;
    for_bits(node.targets, place);
  }
  for_bits(bit(shape.min_tile_bits) - 1, place);
  return layout;
}

void schedule(const Graph& graph, const Shape& shape, Layout& layout,
              const std::function<bool(const PassPlan&)>& consume) {
  std::vector<Mask> cones(graph.nodes().size());
  TileChooser chooser(graph, cones, shape, layout.placed());
  // A pass is held until the next tile is known, since it writes that tile's wires to the lowest bits.
  std::optional<PassPlan> held;
  const auto release = [&] {
    if (!held) return true;
    layout = held->after;
    const bool goes_on = consume(*held);
    held.reset();
    return goes_on;
  };
  while (!chooser.done() || held) {
    const Mask at_hand = held ? held->tile : layout.lowest(shape.low_bits);
    const SetChoice choice = chooser.choose(at_hand, layout.lowest(shape.lane_bits));
    if (std::optional<SlantedTile> slanted = chooser.take_slanted(layout, choice)) {
      if (held) ensure_write_back(*held, shape);
      if (!release()) return;
      held = plan_stages(graph, cones, shape, layout, *std::move(slanted));
      if (!release()) return;
      continue;
    }
    const Mask tile = complete_tile(choice.wires, shape, layout, held ? &*held : nullptr);
    if (!release()) return;
    std::vector<NodeId> nodes = chooser.take(tile);
    if (std::ranges::all_of(nodes, [&](NodeId id) { return graph.nodes()[id].kind == Node::Kind::Term; }))
      continue;
    held = plan_stages(graph, cones, shape, layout, tile, std::move(nodes));
    layout = held->after;
  }
}

}  // namespace psifos::dense
