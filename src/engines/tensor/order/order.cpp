#include "engines/tensor/order/order.hpp"

#include <algorithm>

#include "checkpoint/lists.hpp"
#include "engines/tensor/order/merger.hpp"

namespace psifos::tensor::order {

Cost cost_of(const Hypergraph& graph, const Order& order) {
  Cost cost;
  for (const std::uint32_t index : order.sliced) cost.slices *= two_to(graph.bits[index]);
  const std::size_t leaves = graph.tensors.size();
  double held = 0;
  {
    const Merger whole(graph);
    for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) held += whole.size(leaf);
  }
  Merger merger(graph, order.sliced);
  double most_held = held;
  double result = merger.size(0);
  cost.largest = result;
  for (const Step step : order.steps) {
    const bool is_shared = merger.steps().size() < order.shared_steps;
    const double runs = is_shared ? 1 : cost.slices;
    cost.multiply_adds += runs * merger.elements(merger.merge(step));
    result = merger.size(merger.num_tensors() - 1);
    const double moved = merger.size(step.left) + merger.size(step.right) + result;
    cost.traffic += runs * moved;
    cost.steps += runs;
    cost.largest = std::max({cost.largest, merger.size(step.left), merger.size(step.right), result});
    most_held = std::max(most_held, held + moved);
    held += result;
    for (const std::uint32_t operand : {step.left, step.right}) {
      if (operand >= leaves + (is_shared ? 0 : order.shared_steps)) held -= merger.size(operand);
    }
  }
  cost.peak = most_held + (order.sliced.empty() ? 0 : result);
  return cost;
}

void write_order(checkpoint::Writer& out, const Order& order) {
  out.number(order.steps.size());
  for (const Step step : order.steps) {
    out.number(step.left);
    out.number(step.right);
  }
  out.number(order.shared_steps);
  out.numbers(order.sliced);
}

Order read_order(checkpoint::Reader& in, const Hypergraph& graph) {
  const std::size_t leaves = graph.tensors.size();
  in.require(in.number() == leaves - 1, "an order of contraction has the wrong number of steps");
  Order order;
  std::vector<bool> is_used(2 * leaves);
  const auto operand = [&] {
    const std::uint64_t tensor = in.below(leaves + order.steps.size());
    in.require(!is_used[tensor], "an order of contraction uses a tensor twice");
    is_used[tensor] = true;
    return static_cast<std::uint32_t>(tensor);
  };
  while (order.steps.size() + 1 < leaves) order.steps.push_back({operand(), operand()});
  order.shared_steps = static_cast<std::uint32_t>(in.below(leaves));
  order.sliced = checkpoint::read_distinct(in, static_cast<std::uint32_t>(graph.bits.size()));
  in.require(std::ranges::is_sorted(order.sliced), "the sliced indices are out of order");

  const auto is_sliced = [&](std::uint32_t index) { return std::ranges::binary_search(order.sliced, index); };
  in.require(std::ranges::none_of(graph.open, is_sliced) && std::ranges::none_of(graph.chosen, is_sliced),
             "an index of the result is sliced");
  const auto varies = [&](std::uint32_t tensor) {
    return tensor < leaves && (order.sliced.empty() || std::ranges::any_of(graph.tensors[tensor], is_sliced));
  };
  for (const Step step : std::span(order.steps).first(order.shared_steps))
    in.require(!varies(step.left) && !varies(step.right), "a shared step differs between slices");
  std::vector<bool> is_held(graph.bits.size());
  for (const std::vector<std::uint32_t>& indices : graph.tensors) {
    for (const std::uint32_t index : indices) is_held[index] = true;
  }
  for (const std::uint32_t index : order.sliced) in.require(is_held[index], "a sliced index is on no tensor");
  return order;
}

}  // namespace psifos::tensor::order
