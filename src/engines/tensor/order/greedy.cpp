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
/// nothing to forbid the pair. No merge changes the result of another pair, so a tensor waits with only its
/// best partner, and looks again if that one is taken.
template <class Score>
class PairQueue {
 public:
  PairQueue(Merger& merger, Score score)
      : merger_(merger),
        score_(std::move(score)),
        holders_(merger.graph().bits.size()),
        marked_in_(merger.graph().bits.size()),
        seen_in_(2 * merger.graph().tensors.size()) {}

  double run(std::size_t tensors_left) {
    for (const std::uint32_t tensor : merger_.live()) enter(tensor);
    while (!pairs_.empty() && merger_.num_live() > tensors_left) {
      const auto [score, partner, tensor] = pairs_.top();
      pairs_.pop();
      if (!merger_.is_live(tensor)) continue;
      if (merger_.is_live(partner)) {
        merger_.merge({partner, tensor});
        enter(merger_.num_tensors() - 1);
      } else {
        look_for_partner(tensor);
      }
    }
    return operations_;
  }

 private:
  /// The score, the partner and the tensor that chose it.
  using Pair = std::tuple<double, std::uint32_t, std::uint32_t>;

  /// On an index with more holders, only the latest count as neighbours.
  static constexpr std::size_t most_neighbours = 12;

  void enter(std::uint32_t tensor) {
    look_for_partner(tensor);
    for (const std::uint32_t index : merger_.legs(tensor)) holders_[index].push_back(tensor);
  }

  void look_for_partner(std::uint32_t tensor) {
    seen_in_[tensor] = ++look_;
    Extent kept;
    for (const std::uint32_t index : merger_.legs(tensor)) {
      marked_in_[index] = look_;
      if (merger_.holders(index) > 1) kept = kept + merger_.extent_of_index(index);
    }
    std::optional<Pair> best;
    for (const std::uint32_t index : merger_.legs(tensor)) {
      std::vector<std::uint32_t>& holders = holders_[index];
      for (std::size_t at = holders.size(), met = 0; at-- > 0 && met < most_neighbours;) {
        const std::uint32_t other = holders[at];
        if (!merger_.is_live(other)) {
          holders.erase(holders.begin() + static_cast<std::ptrdiff_t>(at));
          continue;
        }
        ++met;
        // A later tensor looks after its own pairs.
        if (other > tensor || std::exchange(seen_in_[other], look_) == look_) continue;
        const std::optional<double> score = score_(other, tensor, joined_with(other, kept));
        if (score && (!best || Pair(*score, other, tensor) < *best)) best = {*score, other, tensor};
      }
    }
    if (best) pairs_.push(*best);
    operations_ += 150 + 20 * static_cast<double>(merger_.legs(tensor).size());
  }

  /// The extent of a merge with the marked tensor, which alone would keep `result`.
  Extent joined_with(std::uint32_t other, Extent result) {
    for (const std::uint32_t index : merger_.legs(other)) {
      if (marked_in_[index] != look_) {
        if (merger_.holders(index) > 1) result = result + merger_.extent_of_index(index);
      } else if (merger_.holders(index) == 2) {
        result = result - merger_.extent_of_index(index);
      }
    }
    operations_ += 30 + 3 * static_cast<double>(merger_.legs(other).size());
    return result;
  }

  Merger& merger_;
  Score score_;
  std::vector<std::vector<std::uint32_t>> holders_;
  std::uint64_t look_ = 0;
  std::vector<std::uint64_t> marked_in_;
  std::vector<std::uint64_t> seen_in_;
  LeastFirst<Pair> pairs_;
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
