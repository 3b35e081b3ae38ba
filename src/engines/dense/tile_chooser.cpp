#include "engines/dense/tile_chooser.hpp"

#include <algorithm>
#include <numeric>

namespace psifos::dense {
namespace {

/// Bounds a pass's program as well as the time to plan it.
constexpr std::size_t pass_window = 4096;

std::vector<NodeId> all_nodes(const Graph& graph) {
  std::vector<NodeId> ids(graph.nodes().size());
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

}  // namespace

Effort Shape::effort(int bits) const {
  const int duration = bits - speed_bits;
  if (hasty || duration < 18) return {256, 1};
  return duration < 22 ? Effort{1024, 3} : Effort{pass_window, 4};
}

Shape shape_for(const kernels::Geometry& geometry, int num_qubits, std::uint64_t amplitude_bytes,
                std::uint64_t cache_bytes) {
  Shape shape{geometry, geometry.max_tile_bits};
  if (geometry.max_tile_bits != 0) return shape;
  const auto bits_in = [&](std::uint64_t bytes) {
    return static_cast<int>(std::bit_width(bytes / amplitude_bytes)) - 1;
  };
  // Half the cache is for the state streaming past. A small state still gets 32 tiles to share out.
  const int smallest = bits_in(32 * std::uint64_t{1024});
  shape.tile_bits = std::max(smallest, std::min(bits_in(cache_bytes / 2), num_qubits - 5));
  return shape;
}

TileChooser::TileChooser(const Graph& graph, std::span<Mask> cones, const Shape& shape, Mask placed)
    : graph_(graph), frontier_(graph, cones, all_nodes(graph)), shape_(shape), placed_(placed) {
  // The passes over a state that is still small decide what is left for those over all of it.
  for (const Node& node : graph.nodes()) placed |= node.targets;
  effort_ = shape.effort(std::popcount(placed));
  plan_growth();
  frontier_.favour_finishing(shape.pass_cost / 16);
}

// Work costs half as much for each wire that is not placed yet, so the wires on which the least work
// depends are held back longest.
void TileChooser::plan_growth() {
  constexpr std::size_t most_held_back = 8;
  std::vector<SetChoice> cones = frontier_.cones({.size = max_wires, .required = placed_}, pass_window);
  Mask unplaced = 0;
  for (const SetChoice& cone : cones) unplaced |= cone.wires & ~placed_;
  while (unplaced != 0 && held_back_.size() < most_held_back &&
         std::popcount(placed_ | unplaced) > shape_.tile_bits + 2) {
    std::array<int, max_wires> dependent{};
    for (const SetChoice& cone : cones) {
      for_bits(cone.wires & unplaced, [&](Wire wire) { dependent[wire] += cone.cost; });
    }
    Wire last = std::countr_zero(unplaced);
    for_bits(unplaced, [&](Wire wire) { last = dependent[wire] <= dependent[last] ? wire : last; });
    held_back_.push_back(last);
    unplaced &= ~bit(last);
    std::erase_if(cones, [&](const SetChoice& cone) { return has(cone.wires, last); });
  }
}

SetChoice TileChooser::choose(Mask previous, Mask lanes) {
  frontier_.find_overtakable(pass_window);
  SetLimits limits{.size = shape_.tile_bits,
                   .required = lanes,
                   .at_hand = previous,
                   .most_fetched = shape_.tile_bits - shape_.low_bits};
  while (true) {
    limits.excluded = 0;
    for (const Wire wire : held_back_) limits.excluded |= bit(wire);
    const SetChoice choice = frontier_.best_set(limits, effort_);
    // A thin pass is still worth making while the state is much smaller than it will be.
    if (held_back_.empty() || choice.cost > shape_.pass_cost >> (held_back_.size() + 1)) return choice;
    held_back_.pop_back();
  }
}

std::vector<NodeId> TileChooser::take(Mask tile) {
  placed_ |= tile;
  std::vector<NodeId> nodes = frontier_.take(frontier_.ready(tile, pass_window));
  frontier_.mark_overtaken(pass_window);
  return nodes;
}

std::optional<SlantedTile> TileChooser::take_slanted(const Layout& layout, const SetChoice& rival) {
  if (!graph_.has_rotations()) return std::nullopt;
  const auto size = static_cast<std::size_t>(shape_.tile_bits);
  Basis basis;
  for_bits(layout.lowest(shape_.low_bits), [&](Wire wire) { basis.include(bit(wire), size); });
  int cost = 0;
  Mask flipped = 0;
  std::vector<NodeId> nodes = frontier_.ready_if(~Mask{0}, effort_.window, [&](const Node& node) {
    if (node.kind != Node::Kind::Pauli || !basis.include(node.targets, size)) return false;
    cost += node.cost();
    flipped |= node.targets;
    return true;
  });
  if (cost <= rival.cost) return std::nullopt;

  placed_ |= flipped;
  std::erase_if(held_back_, [&](Wire wire) { return has(flipped, wire); });
  for (int position = 0; position < layout.bits(); ++position)
    basis.include(bit(layout.wire_at(position)), size);
  for_bits(flipped, [&](Wire wire) { basis.include(bit(wire), size); });
  SlantedTile tile{.flips = basis.vectors(), .nodes = frontier_.take(std::move(nodes))};
  for (const Mask vector : tile.flips) tile.wires |= bit(std::countr_zero(vector));
  return tile;
}

}  // namespace psifos::dense
