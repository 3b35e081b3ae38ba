#pragma once

#include <optional>
#include <vector>

#include "engines/dense/frontier.hpp"
#include "engines/dense/layout.hpp"
#include "engines/dense/tile_chooser.hpp"

namespace psifos::dense {

/// Runs a node, or else exchanges a wire in the registers with one in the lanes.
struct Step {
  std::optional<NodeId> node = {};
  Wire from_registers = 0;
  Wire from_lanes = 0;
};

struct StagePlan {
  Mask registers = 0;  ///< Bits of the index: exchanges change their wires.
  /// What each register bit flips, in bits of the index. That is one bit, unless the stage is for Pauli
  /// rotations. Empty for `registers` in ascending order.
  std::vector<Mask> flips = {};
  std::vector<NodeId> moves = {};  ///< CXs that come first, and only change where it reads scratch.
  std::vector<Step> steps = {};
  Mask needed = 0;  ///< Those of `registers` that the steps cannot do without.
};

/// A pass before it is encoded. Three layouts tell where the wires are: as the pass finds them, after the
/// stages' exchanges, and as the last stage writes them back.
struct PassPlan {
  Mask tile = 0;             ///< Wires.
  std::vector<Mask> slants;  ///< SlantedTile::flips, or empty.
  int bits_before = 0;
  int cost = 0;
  Layout before;
  Layout exchanged;
  Layout after;
  std::vector<StagePlan> stages;
};

/// Cuts the nodes of a pass into stages, and places any wires of `tile` that are new.
PassPlan plan_stages(const Graph& graph, std::span<Mask> cones, const Shape& shape, const Layout& layout,
                     Mask tile, std::vector<NodeId> nodes);

/// The same for a slanted tile. The pass is complete, and moves no wire.
PassPlan plan_stages(const Graph& graph, std::span<Mask> cones, const Shape& shape, const Layout& layout,
                     SlantedTile tile);

/// Adds a stage that only writes back, unless the last one can do that itself.
void ensure_write_back(PassPlan& pass, const Shape& shape);

/// Fills up `needed` to a tile that can follow `previous` (or nothing, if that is null), and has `previous`
/// write wires of that tile to the lowest bits.
Mask complete_tile(Mask needed, const Shape& shape, const Layout& layout, PassPlan* previous);

}  // namespace psifos::dense
