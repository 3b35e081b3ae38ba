#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/mps/fusion.hpp"

namespace psifos::mps {

struct Link {
  Wire to = 0;
  double weight = 0;
};

/// How strongly wires interact: each wire's links, one for each neighbour.
using Graph = std::vector<std::vector<Link>>;

inline void join(Graph& graph, Wire a, Wire b, double weight) {
  graph[a].push_back({b, weight});
  graph[b].push_back({a, weight});
}

/// Adds up the links that join the same two wires.
void merge_links(Graph& graph);

/// Lines up all wires from `start`, each time taking the neighbour of those placed that leaves the least
/// weight between placed and unplaced wires. Ties go to the lowest wire.
std::vector<Wire> grow_line(const Graph& graph, Wire start);

/// The weight that crosses the gap after each wire of a line that holds them all.
std::vector<double> cut_weights(const Graph& graph, std::span<const Wire> line);

/// Each wire's place in a line along which few blocks cross any one gap.
std::vector<std::uint32_t> choose_ranks(std::uint32_t num_wires, std::span<const GateBlock> blocks);

/// The same from the first gates of a circuit, which are `gates` and then `later_gates`.
std::vector<std::uint32_t> ranks_for(std::uint32_t num_qubits, std::span<const Gate> gates,
                                     std::span<const Gate> later_gates);

}  // namespace psifos::mps
