#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engines/dense/graph.hpp"

namespace psifos::dense {

/// The rules for a set of wires that is held together: a tile, or a stage's registers and lanes.
struct SetLimits {
  int size = 0;
  Mask required = 0;
  Mask excluded = 0;
  Mask at_hand = ~Mask{0};  ///< At most `most_fetched` wires may be outside these.
  int most_fetched = max_wires;

  bool allow(Mask set) const {
    return (set & excluded) == 0 && std::popcount(set) <= size &&
           std::popcount(set & ~at_hand) <= most_fetched;
  }
};

struct SetChoice {
  Mask wires = 0;
  int cost = 0;  ///< Of the nodes that they let run.
};

/// How hard to look for a good set. Planning must stay cheaper than the work that it saves.
struct Effort {
  std::size_t window = 0;  ///< Nodes looked at.
  std::size_t beam = 0;    ///< Sets kept of each size.
};

/// The nodes that a set of wires does not let run, although it has their targets.
struct Bars {
  bool rotations = false;  ///< Those that flip a wire.
  Mask moves = 0;          ///< The CXs within these wires that addressing can do.
};

/// Nodes that have yet to run, in an order in which they could.
///
/// A node's *cone* is the wires that a set needs for the node to run: its targets, and the cones of its
/// inputs that have not run. Frontiers over parts of one graph share an array of cones.
///
/// A CX can *overtake* those that write its control, if they wait for nothing else: it then takes the parity
/// that they would have left there. So the CX that closes a ring need not wait for a sweep of the whole ring.
class Frontier {
 public:
  Frontier(const Graph& graph, std::span<Mask> cones, std::vector<NodeId> nodes)
      : graph_(graph), cones_(cones), nodes_(std::move(nodes)) {
    for (const NodeId id : nodes_) targets_ |= graph.nodes()[id].targets;
  }

  std::span<const NodeId> nodes() const { return std::span(nodes_).subspan(first_); }
  bool empty() const { return first_ == nodes_.size(); }

  /// The different cones within the window that `limits` allow, each with the cost of its nodes.
  std::vector<SetChoice> cones(const SetLimits& limits, std::size_t window, Bars bars = {});

  /// Searches for the set that lets the most work run.
  SetChoice best_set(const SetLimits& limits, Effort effort, Bars bars = {});

  /// The nodes in the window that can run, in order, if Terms and those that it accepts do. It asks about a
  /// node only once all its inputs can run. It accepts no target outside `wires`, and the search ends when
  /// each of those has a node that must wait.
  template <class Accept>
  std::vector<NodeId> ready_if(Mask wires, std::size_t window, const Accept& accept) {
    std::vector<NodeId> found;
    found.reserve(32);
    Mask open = wires & targets_;
    for (const NodeId id : first_nodes(window)) {
      const Node& node = graph_.nodes()[id];
      const bool runs = cone_of_inputs(node) == 0 && (node.kind == Node::Kind::Term || accept(node));
      cones_[id] = runs ? 0 : barred;
      if (runs) {
        found.push_back(id);
      } else if ((open &= ~node.targets) == 0 && !found.empty()) {
        break;
      }
    }
    return found;
  }

  /// Those that `wires` let run.
  std::vector<NodeId> ready(Mask wires, std::size_t window, Bars bars = {});

  /// Removes nodes that are ready, and returns them.
  std::vector<NodeId> take(std::vector<NodeId> ids);

  /// Whether addressing within `wires` can do the node.
  bool only_moves(const Node& node, Mask wires) const {
    return node.only_moves && ((node.targets | node.where.mask) & ~wires) == 0 &&
           (node.control_writer == no_node || cones_[node.control_writer] != overtaken);
  }

  /// Counts the last node on each wire as `bonus` more work in a set, since no later set needs that wire.
  void favour_finishing(int bonus);

  /// For the frontier of a whole graph, before it looks for a pass: finds the CXs that may be overtaken.
  void find_overtakable(std::size_t window);

  /// The same, after it has taken a pass: tells the frontiers of that pass not to wait for those left out.
  void mark_overtaken(std::size_t window);

 private:
  /// In a cone: no set of wires is enough.
  static constexpr Mask barred = bit(63);
  /// In place of a cone.
  static constexpr Mask overtaken = bit(62);
  static constexpr std::uint8_t too_many = UINT8_MAX;

  std::span<const NodeId> first_nodes(std::size_t window) const {
    return nodes().first(std::min(window, nodes().size()));
  }

  bool is_barred(const Node& node, Bars bars) const {
    return node.kind == Node::Kind::Pauli ? bars.rotations && node.targets != 0
                                          : only_moves(node, bars.moves);
  }

  Mask cone_of_inputs(const Node& node) const {
    Mask cone = 0;
    for (const NodeId input : graph_.inputs(node)) cone |= cones_[input];
    const NodeId writer = node.control_writer;
    if (writer == no_node || (!cxs_ahead_.empty() && cxs_ahead_[writer] != too_many)) return cone;
    return cone | (cones_[writer] & ~overtaken);
  }

  const Graph& graph_;
  std::span<Mask> cones_;
  std::vector<NodeId> nodes_;
  std::size_t first_ = 0;
  Mask targets_ = 0;
  std::vector<std::uint8_t> bonuses_;  ///< By node, or empty.
  /// By node, if any may be overtaken: 0 if it has run, and else how many CXs its target's value waits for.
  std::vector<std::uint8_t> cxs_ahead_;
};

}  // namespace psifos::dense
