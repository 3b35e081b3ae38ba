#include "engines/tensor/order/bisection.hpp"

#include <array>
#include <numeric>

#include "engines/tensor/order/partition.hpp"

namespace psifos::tensor::order {
namespace {

Netlist netlist_of(const Hypergraph& graph) {
  std::vector<std::vector<std::uint32_t>> holders(graph.bits.size());
  for (std::uint32_t tensor = 0; tensor < graph.tensors.size(); ++tensor) {
    for (const std::uint32_t index : graph.tensors[tensor]) holders[index].push_back(tensor);
  }
  Netlist netlist;
  netlist.vertex_weights.assign(graph.tensors.size(), 1);
  for (std::size_t index = 0; index < holders.size(); ++index) {
    if (holders[index].size() < 2) continue;
    netlist.net_weights.push_back(graph.bits[index]);
    netlist.pins.insert(netlist.pins.end(), holders[index].begin(), holders[index].end());
    netlist.net_starts.push_back(static_cast<std::uint32_t>(netlist.pins.size()));
  }
  return netlist;
}

struct Bisector {
  /// Returns the tensor that all of `tensors` become.
  std::uint32_t divide(const Netlist& netlist, const std::vector<std::uint32_t>& tensors, double imbalance) {
    if (tensors.size() == 1) return tensors.front();
    const std::vector<std::uint8_t> sides =
        tensors.size() == 2 ? std::vector<std::uint8_t>{0, 1} : bisect(netlist, imbalance, dice, operations);
    std::array<std::uint32_t, 2> halves{};
    for (const int side : {0, 1}) {
      std::vector<std::uint32_t> part;
      std::vector<std::uint32_t> images(tensors.size(), Netlist::dropped);
      for (std::size_t vertex = 0; vertex < tensors.size(); ++vertex) {
        if (sides[vertex] != side) continue;
        images[vertex] = static_cast<std::uint32_t>(part.size());
        part.push_back(tensors[vertex]);
      }
      halves[side] =
          divide(netlist.mapped(images, static_cast<std::uint32_t>(part.size())), part, inner_imbalance);
    }
    steps.push_back({halves[0], halves[1]});
    return num_leaves + static_cast<std::uint32_t>(steps.size() - 1);
  }

  Dice& dice;
  double& operations;
  std::uint32_t num_leaves;
  double inner_imbalance;
  std::vector<Step> steps = {};
};

}  // namespace

std::vector<Step> steps_by_bisection(const Hypergraph& graph, Dice& dice, double& operations) {
  std::vector<std::uint32_t> tensors(graph.tensors.size());
  std::iota(tensors.begin(), tensors.end(), 0);
  Bisector bisector{dice, operations, static_cast<std::uint32_t>(tensors.size()), dice.between(0.2, 0.9)};
  bisector.divide(netlist_of(graph), tensors, dice.between(0, 0.5));
  return std::move(bisector.steps);
}

}  // namespace psifos::tensor::order
