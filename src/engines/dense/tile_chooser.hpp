#pragma once

#include <optional>
#include <vector>

#include "engines/dense/frontier.hpp"
#include "engines/dense/layout.hpp"
#include "kernels/amplitudes/pass.hpp"

namespace psifos::dense {

/// A kernel's geometry, and the tile size chosen for one state.
struct Shape : kernels::Geometry {
  int tile_bits = 0;
  bool hasty = false;  ///< Plan with the least effort, for an estimate.

  /// The planning that is worth its time for a state of 2^bits amplitudes.
  Effort effort(int bits) const;

  /// A trip through scratch, in multiply-adds for each amplitude.
  int stage_cost() const { return coalesced ? 16 : 8; }

  /// The same for a CX that addressing does not do.
  int flip_cost() const { return coalesced ? 9 : 4; }
};

/// Never depends on the thread count, since the tile size decides the order of rounding.
Shape shape_for(const kernels::Geometry& geometry, int num_qubits, std::uint64_t amplitude_bytes,
                std::uint64_t cache_bytes);

/// A tile for Pauli rotations that flip more wires than a tile has bits. Each of its bits flips a wire of
/// `wires`, and with it some that are not.
struct SlantedTile {
  Mask wires = 0;
  std::vector<Mask> flips;  ///< A Basis, whose pivots are `wires`.
  std::vector<NodeId> nodes;
};

/// Decides which wires each pass holds in its tiles, and so which nodes it runs.
class TileChooser {
 public:
  /// `placed` are the wires that have a bit in memory. Placing another doubles the state.
  TileChooser(const Graph& graph, std::span<Mask> cones, const Shape& shape, Mask placed);

  bool done() const { return frontier_.empty(); }

  /// The wires that the next pass needs: all of `lanes`, and leaving room for shape.low_bits wires of
  /// `previous`, since the lowest bits are in every tile and only the previous pass can refill them.
  SetChoice choose(Mask previous, Mask lanes);

  /// Takes a pass of nothing but Pauli rotations, if that does more than `rival`, a choice of wires.
  std::optional<SlantedTile> take_slanted(const Layout& layout, const SetChoice& rival);

  /// The nodes of a pass over `tile`, which holds at least what choose asked for.
  std::vector<NodeId> take(Mask tile);

 private:
  void plan_growth();

  const Graph& graph_;
  Frontier frontier_;
  const Shape& shape_;
  Mask placed_;
  Effort effort_;
  std::vector<Wire> held_back_;  ///< Wires to place as late as possible; the first is the last placed.
};

}  // namespace psifos::dense
