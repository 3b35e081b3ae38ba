#include "engines/tensor/order/greedy.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

namespace psifos::tensor::order {
namespace {

template <class Value>
using LeastFirst = std::priority_queue<Value, std::vector<Value>, std::greater<>>;

/// Merges the pair with the lowest score. `Score` gives one from the operands and the result's extent, or
/// nothing to forbid the pair. No merge changes the result of another pair, so scores stay valid.
template <class Score>
class PairQueue {
 public:
  PairQueue(Merger& merger, Score score)
      : merger_(merger),
        score_(std::move(score)),
        holders_(merger.graph().bits.size()),
        marked_by_(merger.graph().bits.size(), UINT32_MAX),
        seen_by_(2 * merger.graph().tensors.size(), UINT32_MAX) {}

  double run(std::size_t tensors_left) {
    for (const std::uint32_t tensor : merger_.live()) enter(tensor);
    while (!pairs_.empty() && merger_.num_live() > tensors_left) {
      const auto [score, left, right] = pairs_.top();
      pairs_.pop();
      if (!merger_.is_live(left) || !merger_.is_live(right)) continue;
      merger_.merge({left, right});
      enter(merger_.num_tensors() - 1);
    }
    return operations_;
  }

 private:
  /// On an index with more holders, only the latest count as neighbours.
  static constexpr std::size_t most_neighbours = 12;

  void enter(std::uint32_t tensor) {
    Extent kept;
    for (const std::uint32_t index : merger_.legs(tensor)) {
      marked_by_[index] = tensor;
      if (merger_.holders(index) > 1) kept = kept + merger_.extent_of_index(index);
    }
    for (const std::uint32_t index : merger_.legs(tensor)) {
      std::vector<std::uint32_t>& holders = holders_[index];
      for (std::size_t at = holders.size(), met = 0; at-- > 0 && met < most_neighbours;) {
        if (merger_.is_live(holders[at])) {
          ++met;
          offer(holders[at], tensor, kept);
        } else {
          holders.erase(holders.begin() + static_cast<std::ptrdiff_t>(at));
        }
      }
      holders.push_back(tensor);
      operations_ += 40;
    }
  }

  void offer(std::uint32_t other, std::uint32_t tensor, Extent result) {
    if (std::exchange(seen_by_[other], tensor) == tensor) return;
    for (const std::uint32_t index : merger_.legs(other)) {
      if (marked_by_[index] != tensor) {
        if (merger_.holders(index) > 1) result = result + merger_.extent_of_index(index);
      } else if (merger_.holders(index) == 2) {
        result = result - merger_.extent_of_index(index);
      }
    }
    operations_ += 100 + 3 * static_cast<double>(merger_.legs(other).size());
    if (const std::optional<double> score = score_(other, tensor, result))
      pairs_.emplace(*score, other, tensor);
  }

  Merger& merger_;
  Score score_;
  std::vector<std::vector<std::uint32_t>> holders_;
  std::vector<std::uint32_t> marked_by_;
  std::vector<std::uint32_t> seen_by_;
  LeastFirst<std::tuple<double, std::uint32_t, std::uint32_t>> pairs_;
  double operations_ = 0;
};

}  // namespace

double absorb_small_tensors(Merger& merger) {
  const auto score = [&](std::uint32_t left, std::uint32_t right, Extent result) -> std::optional<double> {
    const std::int64_t larger = std::max(merger.extent(left).bits(), merger.extent(right).bits());
    if (result.bits() > larger) return std::nullopt;
    return static_cast<double>(result.bits() + larger);
  };
  return PairQueue(merger, score).run(1);
}

double merge_greedily(Merger& merger, const Greed& greed, Dice& dice) {
  const auto score = [&](std::uint32_t left, std::uint32_t right, Extent result) -> std::optional<double> {
    if (result.plain > greed.most_bits) return std::nullopt;
    const double growth = merger.elements(result) - greed.reward * (merger.size(left) + merger.size(right));
    const double bits = growth < 0 ? -rough_log2(1 - growth) : rough_log2(1 + growth);
    return bits + greed.temperature * rough_log2(dice.between(0, 1));
  };
  return PairQueue(merger, score).run(greed.tensors_left);
}

double merge_the_rest(Merger& merger) {
  LeastFirst<std::pair<std::int64_t, std::uint32_t>> tensors;
  const auto add = [&](std::uint32_t tensor) { tensors.emplace(merger.extent(tensor).bits(), tensor); };
  const auto take = [&] {
    const std::uint32_t tensor = tensors.top().second;
    tensors.pop();
    return tensor;
  };
  for (const std::uint32_t tensor : merger.live()) add(tensor);
  const double operations = 200 * static_cast<double>(tensors.size());
  while (tensors.size() > 1) {
    merger.merge({take(), take()});
    add(merger.num_tensors() - 1);
  }
  return operations;
}

}  // namespace psifos::tensor::order
