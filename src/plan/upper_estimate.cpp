#include "plan/upper_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "plan/capped_cost.hpp"

namespace psifos::plan {

UpperEstimate upper_for_growth(const Stage& stage, const Stage* successor, const Spaces& spaces) {
  constexpr double margin = 4;
  const Estimate& estimate = stage.predicted.front().estimate;
  const auto memory = static_cast<double>(stage.host_memory);
  const double growth = std::max(
      std::min(margin * stage.trial->growth_to_come(), memory / std::max(estimate.bytes.host, 1.0)), 1.0);
  UpperEstimate upper{.time_factor = std::max(work_for_growth(growth), margin),
                      .host_bytes = growth * estimate.bytes.host,
                      .doubt =
                          "a trial stopped early, so the estimated time and memory are lower bounds: the "
                          "state may still grow"};
  if (const Quotes capped = quotes_at_caps(stage, spaces.caps(), Purpose::Predict, spaces); !capped.empty()) {
    const Estimate& most = capped.front().estimate;
    upper.time_factor = std::clamp(most.seconds / estimate.seconds, 1.0, upper.time_factor);
    upper.host_bytes = std::clamp(most.bytes.host, estimate.bytes.host, upper.host_bytes);
    upper.doubt = "a trial stopped early, so the estimate guesses how near its cap the state will come";
  }
  if (successor == nullptr) return upper;
  // The state is handed over once it has cost what its successor would have, or a quarter of its memory.
  const Estimate& taking_over = successor->predicted.front().estimate;
  upper.time_factor = std::min(upper.time_factor, 1 + 2 * taking_over.seconds / estimate.seconds);
  upper.host_bytes = std::min(1.25 * taking_over.bytes.host + estimate.bytes.host, memory);
  return upper;
}

std::optional<UpperEstimate> upper_for_branches(const Stage& stage, const BranchCount& most,
                                                const Spaces& spaces) {
  constexpr double least_factor = 2;
  const BranchCount usual = stage.count.value_or(stage.part->usual);
  if (most.paths * most.turns < least_factor * usual.paths * usual.turns) return std::nullopt;
  const double factor = stage.trial ? most.turns / usual.turns
                                    : estimate_with(stage, most, Purpose::Predict, spaces).seconds /
                                          stage.predicted.front().estimate.seconds;
  if (!(factor > least_factor)) return std::nullopt;
  return UpperEstimate{
      .time_factor = factor,
      .doubt = most.turns > usual.turns
                   ? "outcomes decide when a loop ends, so the estimate guesses its turns"
                   : "the estimate takes each reset to find its qubit in a known state; each one "
                     "that does not may double the branches"};
}

}  // namespace psifos::plan
