#include "engines/near_clifford/faults/draws.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace psifos::near_clifford::faults {
namespace {

std::uint64_t share_of_words(double share) {
  return share >= 1 ? UINT64_MAX : static_cast<std::uint64_t>(std::max(share, 0.0) * 0x1p64);
}

}  // namespace

std::vector<kernels::AliasSlot> alias_slots(std::span<const double> weights) {
  const double scale =
      static_cast<double>(weights.size()) / std::accumulate(weights.begin(), weights.end(), 0.0);
  const std::uint64_t alias_bits = (std::uint64_t{1} << std::bit_width(weights.size())) - 1;
  std::vector<kernels::AliasSlot> slots(weights.size());
  std::vector<double> left(weights.size());
  std::vector<std::uint32_t> light;
  std::vector<std::uint32_t> heavy;
  for (std::uint32_t slot = 0; slot < weights.size(); ++slot) {
    slots[slot] = slot;  // One that nothing fills is its own alias.
    left[slot] = weights[slot] * scale;
    (left[slot] < 1 ? light : heavy).push_back(slot);
  }
  while (!light.empty() && !heavy.empty()) {
    const std::uint32_t slot = light.back();
    const std::uint32_t alias = heavy.back();
    light.pop_back();
    slots[slot] = (share_of_words(left[slot]) & ~alias_bits) | alias;
    left[alias] -= 1 - left[slot];
    if (left[alias] >= 1) continue;
    heavy.pop_back();
    light.push_back(alias);
  }
  return slots;
}

PoissonTable poisson_table(double mean) {
  // What lies further out has a chance far below 2^-64.
  const double reach = 11 * std::sqrt(mean) + 30;
  PoissonTable table{static_cast<std::uint64_t>(std::max(mean - reach, 0.0)), {}};
  std::vector<double> weights(static_cast<std::uint64_t>(mean + reach) - table.fewest, 1);
  for (std::size_t i = 1; i < weights.size(); ++i)
    weights[i] = weights[i - 1] * mean / static_cast<double>(table.fewest + i);
  // Sums from the far end keep the precision of rare counts.
  std::partial_sum(weights.rbegin(), weights.rend(), weights.rbegin());
  for (std::size_t i = 1; i < weights.size(); ++i) {
    const std::uint64_t reaching = share_of_words(weights[i] / weights[0]);
    if (reaching != 0) table.thresholds.push_back(0 - reaching);
  }
  return table;
}

std::vector<kernels::TrialRun> trial_runs(std::span<const double> chances, std::uint32_t block_bits) {
  // A GPU's threads share out the runs.
  constexpr double hits_in_run = 16;
  std::vector<kernels::TrialRun> runs;
  for (std::size_t first = 0, end = 0; first < chances.size(); first = end) {
    const double chance = chances[first];
    while (end < chances.size() && chances[end] >= chance / 2) ++end;
    const std::uint64_t last = end << block_bits;
    const auto length = static_cast<std::uint64_t>(std::min(hits_in_run / chance, static_cast<double>(last)));
    for (std::uint64_t trial = first << block_bits; trial < last; trial += length)
      runs.push_back(
          {trial, std::min(trial + length, last), chance, chance < 1 ? 1 / std::log1p(-chance) : 0});
  }
  return runs;
}

}  // namespace psifos::near_clifford::faults
