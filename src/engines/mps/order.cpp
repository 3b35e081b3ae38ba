#include "engines/mps/order.hpp"

#include <algorithm>
#include <queue>
#include <utility>

namespace psifos::mps {
namespace {

/// Each start is the end of the line before, which soon finds an end of the graph.
constexpr int starts_tried = 4;

/// The order as written tends to suit the order of the gates, so another must be clearly better.
constexpr double required_gain = 0.9;

/// The qubit order is chosen from this many gates at most.
constexpr std::size_t gates_read_for_order = 1 << 18;

Graph interactions(std::uint32_t num_wires, std::span<const GateBlock> blocks) {
  Graph graph(num_wires);
  for (const GateBlock& block : blocks) {
    const std::size_t reach = block.wires.size() > widest_controlled_matrix ? 1 : 2;
    for (std::size_t i = 0; i < block.wires.size(); ++i) {
      for (std::size_t j = i + 1; j < std::min(i + 1 + reach, block.wires.size()); ++j) {
        join(graph, block.wires[i], block.wires[j], 1);
      }
    }
  }
  merge_links(graph);
  // A wire with many partners can be near few of them, and travels instead: its links count for less.
  for (std::vector<Link>& links : graph) {
    for (Link& link : links)
      link.weight /= static_cast<double>(std::max(links.size(), graph[link.to].size()));
  }
  return graph;
}

/// Squares, because one heavy gap costs more than several light ones.
double line_cost(const Graph& graph, std::span<const Wire> line) {
  double cost = 0;
  for (const double weight : cut_weights(graph, line)) cost += weight * weight;
  return cost;
}

}  // namespace

void merge_links(Graph& graph) {
  for (std::vector<Link>& links : graph) {
    std::ranges::sort(links, {}, &Link::to);
    std::vector<Link> merged;
    for (const Link& link : links) {
      if (merged.empty() || merged.back().to != link.to) merged.push_back({link.to, 0});
      merged.back().weight += link.weight;
    }
    links = std::move(merged);
  }
}

std::vector<Wire> grow_line(const Graph& graph, Wire start) {
  std::vector<double> growth(graph.size());  // What placing each wire would add to the crossing weight.
  for (std::size_t wire = 0; wire < graph.size(); ++wire) {
    for (const Link& link : graph[wire]) growth[wire] += link.weight;
  }
  using Entry = std::pair<double, Wire>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier;
  frontier.emplace(0, start);
  std::vector<bool> placed(graph.size());
  std::vector<Wire> line;
  for (Wire unreached = 0; line.size() < graph.size();) {
    if (frontier.empty()) frontier.emplace(0, unreached++);
    const Wire wire = frontier.top().second;
    frontier.pop();
    if (placed[wire]) continue;
    placed[wire] = true;
    line.push_back(wire);
    for (const Link& link : graph[wire]) {
      growth[link.to] -= 2 * link.weight;
      if (!placed[link.to]) frontier.emplace(growth[link.to], link.to);
    }
  }
  return line;
}

std::vector<double> cut_weights(const Graph& graph, std::span<const Wire> line) {
  std::vector<bool> placed(graph.size());
  std::vector<double> weights;
  double crossing = 0;
  for (const Wire wire : line) {
    for (const Link& link : graph[wire]) crossing += placed[link.to] ? -link.weight : link.weight;
    placed[wire] = true;
    weights.push_back(crossing);
  }
  return weights;
}

std::vector<std::uint32_t> choose_ranks(std::uint32_t num_wires, std::span<const GateBlock> blocks) {
  const Graph graph = interactions(num_wires, blocks);
  std::vector<Wire> best = straight_wires(num_wires);
  double best_cost = required_gain * line_cost(graph, best);
  Wire start = 0;
  for (int attempt = 0; attempt < starts_tried && best_cost > 0; ++attempt) {
    std::vector<Wire> line = grow_line(graph, start);
    start = *std::find_if(line.rbegin(), line.rend(), [&](Wire wire) { return !graph[wire].empty(); });
    const double cost = line_cost(graph, line);
    if (cost < best_cost) {
      best_cost = cost;
      best = std::move(line);
    }
  }
  std::vector<std::uint32_t> ranks(num_wires);
  for (std::uint32_t rank = 0; rank < num_wires; ++rank) ranks[best[rank]] = rank;
  return ranks;
}

std::vector<std::uint32_t> ranks_for(std::uint32_t num_qubits, std::span<const Gate> gates,
                                     std::span<const Gate> later_gates) {
  std::vector<Wire> wire_of = straight_wires(num_qubits);
  std::vector<GateBlock> blocks;
  for (const std::span<const Gate> run : {gates, later_gates}) {
    Fusion fusion(run.first(std::min(run.size(), gates_read_for_order)), wire_of);
    std::ranges::move(fusion.blocks(), std::back_inserter(blocks));
  }
  return choose_ranks(num_qubits, blocks);
}

}  // namespace psifos::mps
