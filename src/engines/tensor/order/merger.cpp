#include "engines/tensor/order/merger.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace psifos::tensor::order {

Merger::Merger(const Hypergraph& graph, std::span<const std::uint32_t> sliced)
    : graph_(&graph), holders_(graph.bits.size()) {
  index_extents_.reserve(graph.bits.size());
  for (const std::uint8_t bits : graph.bits) index_extents_.push_back({bits, 0});
  for (const std::uint32_t index : graph.open) holders_[index] = 1;
  for (const std::uint32_t index : graph.chosen) {
    holders_[index] = 1;
    index_extents_[index] = {0, graph.bits[index]};
  }
  for (const std::uint32_t index : sliced) index_extents_[index] = {};
  tensors_.reserve(2 * graph.tensors.size());
  for (const std::vector<std::uint32_t>& indices : graph.tensors) {
    const std::size_t first = legs_.size();
    legs_.insert(legs_.end(), indices.begin(), indices.end());
    std::ranges::sort(std::span(legs_).subspan(first));
    for (const std::uint32_t index : indices) ++holders_[index];
    add_tensor(first);
  }
  most_legs_ = 3 * legs_.size() + graph.tensors.size();
}

/// The live tensors never have more legs than the leaves had.
void Merger::drop_dead_legs() {
  std::size_t end = 0;
  for (Tensor& tensor : tensors_) {
    if (!tensor.is_live) tensor.num_legs = 0;
    const std::size_t first = std::exchange(tensor.first_leg, end);
    for (std::size_t leg = first; leg < first + tensor.num_legs; ++leg) legs_[end++] = legs_[leg];
  }
  legs_.resize(end);
}

void Merger::add_tensor(std::size_t first_leg) {
  Tensor tensor{first_leg, static_cast<std::uint32_t>(legs_.size() - first_leg)};
  for (std::size_t leg = first_leg; leg < legs_.size(); ++leg)
    tensor.extent = tensor.extent + index_extents_[legs_[leg]];
  tensors_.push_back(tensor);
}

Extent Merger::merge(Step step) {
  constexpr std::uint32_t past_all = UINT32_MAX;
  if (legs_.size() > most_legs_) drop_dead_legs();
  const std::size_t first = legs_.size();
  std::size_t left = tensors_[step.left].first_leg;
  std::size_t right = tensors_[step.right].first_leg;
  const std::size_t left_end = left + tensors_[step.left].num_legs;
  const std::size_t right_end = right + tensors_[step.right].num_legs;
  Extent all;
  while (left < left_end || right < right_end) {
    const std::uint32_t of_left = left < left_end ? legs_[left] : past_all;
    const std::uint32_t of_right = right < right_end ? legs_[right] : past_all;
    const std::uint32_t index = std::min(of_left, of_right);
    left += of_left == index ? 1 : 0;
    right += of_right == index ? 1 : 0;
    all = all + index_extents_[index];
    if (of_left == of_right) --holders_[index];
    if (holders_[index] > 1) legs_.push_back(index);
  }
  tensors_[step.left].is_live = tensors_[step.right].is_live = false;
  add_tensor(first);
  steps_.push_back(step);
  return all;
}

std::vector<std::uint32_t> Merger::live() const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t tensor = 0; tensor < num_tensors(); ++tensor) {
    if (is_live(tensor)) found.push_back(tensor);
  }
  return found;
}

Hypergraph Merger::remainder() const {
  Hypergraph rest{{}, graph_->bits, graph_->open, graph_->chosen, graph_->strings};
  for (const std::uint32_t tensor : live())
    rest.tensors.emplace_back(legs(tensor).begin(), legs(tensor).end());
  return rest;
}

Order scheduled(const Hypergraph& graph, std::span<const Step> steps, std::vector<std::uint32_t> sliced) {
  std::ranges::sort(sliced);
  const auto leaves = static_cast<std::uint32_t>(graph.tensors.size());
  Merger merger(graph, sliced);
  struct Subtree {
    bool varies = false;  ///< From slice to slice.
    double peak = 0;
    double held = 0;  ///< Once it is done.
    Step sequence = {};
  };
  std::vector<Subtree> subtrees(leaves);
  for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
    subtrees[leaf].varies =
        sliced.empty() || std::ranges::any_of(graph.tensors[leaf], [&](std::uint32_t index) {
          return std::ranges::binary_search(sliced, index);
        });
  }
  for (const Step step : steps) {
    merger.merge(step);
    const bool varies = subtrees[step.left].varies || subtrees[step.right].varies;
    Subtree first = subtrees[step.left].varies == varies ? subtrees[step.left] : Subtree{};
    Subtree second = subtrees[step.right].varies == varies ? subtrees[step.right] : Subtree{};
    Step sequence = step;
    if (second.held + first.peak < first.held + second.peak) {
      std::swap(first, second);
      sequence = {step.right, step.left};
    }
    const double size = merger.size(merger.num_tensors() - 1);
    const double own = first.held + second.held + size + merger.size(step.left) + merger.size(step.right);
    subtrees.push_back({varies, std::max({first.peak, first.held + second.peak, own}), size, sequence});
  }

  // Parents before children and second children first, which is the running order reversed.
  std::vector<std::uint32_t> reversed;
  for (std::vector pending{merger.num_tensors() - 1}; !pending.empty();) {
    const std::uint32_t tensor = pending.back();
    pending.pop_back();
    if (tensor < leaves) continue;
    reversed.push_back(tensor);
    pending.insert(pending.end(), {subtrees[tensor].sequence.left, subtrees[tensor].sequence.right});
  }
  Order order{.steps = {}, .sliced = std::move(sliced)};
  std::vector<std::uint32_t> names(merger.num_tensors());
  std::iota(names.begin(), names.end(), 0);
  for (const bool varies : {false, true}) {
    order.shared_steps = static_cast<std::uint32_t>(order.steps.size());
    for (auto tensor = reversed.rbegin(); tensor != reversed.rend(); ++tensor) {
      if (subtrees[*tensor].varies != varies) continue;
      const Step step = steps[*tensor - leaves];
      names[*tensor] = leaves + static_cast<std::uint32_t>(order.steps.size());
      order.steps.push_back({names[step.left], names[step.right]});
    }
  }
  return order;
}

}  // namespace psifos::tensor::order
