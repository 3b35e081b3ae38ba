#pragma once

#include <cmath>

#include "fault_columns.hpp"
#include "random.hpp"

namespace psifos::kernels {

/// Draws the noise of a whole block, at a cost for each fault and none for a shot without any.
struct FaultNoise {
  const AliasSlot* faults;
  const ShiftedFaults* families;  ///< Null if there are none.
  const std::uint32_t* shifts;
  const std::uint64_t* count_thresholds;
  const TrialRun* trial_runs;
  const std::uint32_t* site_starts;
  const SiteOutcome* site_outcomes;
  std::uint64_t fewest_faults;
  std::uint32_t num_faults;
  std::uint32_t num_thresholds;
  std::uint32_t num_runs;
  std::uint32_t block_bits;

  template <class Team, class Columns>
  KOKKOS_FORCEINLINE_FUNCTION void strike(const Team& team, DrawStream random, const Columns columns,
                                          std::uint64_t* rows, std::uint64_t words) const {
    const std::uint64_t last_shot = (std::uint64_t{1} << block_bits) - 1;
    const std::uint64_t count = count_for(random.bits(0));
    const DrawStream each = random.branch(1);
    const AliasSlot* const slots = faults;
    const std::uint32_t size = num_faults;
    // A core takes each stage for a batch of faults, so that their waits for memory overlap.
    constexpr int batch = Columns::gpu ? 1 : 64;
    for (std::uint64_t first = team.team_rank(); first < count; first += batch * team.team_size()) {
      const int some = batch == 1 || count - first >= batch ? batch : static_cast<int>(count - first);
      std::uint64_t bits[batch];
      std::uint32_t drawn[batch];
      for (int i = 0; i < batch; ++i) bits[i] = each.bits(first + i);
      for (int i = 0; i < some; ++i) drawn[i] = draw_alias(slots, size, bits[i]);
      const auto row_of = [&](int i) PSIFOS_INLINED { return rows + (bits[i] & last_shot) * words; };
      if (Columns::is_wide && families != nullptr) {
        std::uint64_t members[batch];
        for (int i = 0; i < batch; ++i) members[i] = each.bits(count + first + i);
        for (int i = 0; i < some; ++i) {
          const ShiftedFaults family = families[drawn[i]];
          members[i] = family.first_shift + high_product(members[i], family.shifts);
          prefetch(shifts + members[i]);
        }
        for (int i = 0; i < some; ++i) members[i] = shifts[members[i]];
        for (int i = 0; i < some; ++i)
          columns.template apply<true>(row_of(i), drawn[i], static_cast<std::uint32_t>(members[i]));
      } else {
        for (int i = 0; i < some; ++i) columns.template apply<true>(row_of(i), drawn[i]);
      }
    }
    for (std::uint32_t number = team.team_rank(); number < num_runs; number += team.team_size()) {
      const TrialRun run = trial_runs[number];
      const DrawStream own = random.branch(2 + number);
      std::uint64_t draw = 0;
      for (std::uint64_t trial = run.first; trial < run.end; ++trial) {
        if (run.chance < 1) {
          const double misses = log(1 - own.uniform(draw++)) * run.trials_per_log;
          if (!(misses < static_cast<double>(run.end - trial))) break;
          trial += static_cast<std::uint64_t>(misses);
        }
        const double choice = own.uniform(draw++) * run.chance;
        const SiteOutcome* outcome = site_outcomes + site_starts[trial >> block_bits];
        const SiteOutcome* const end = site_outcomes + site_starts[(trial >> block_bits) + 1];
        while (outcome != end && outcome->below <= choice) ++outcome;
        if (outcome != end) columns.template apply<true>(rows + (trial & last_shot) * words, outcome->column);
      }
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t count_for(std::uint64_t bits) const {
    std::uint32_t reached = 0;
    for (std::uint32_t left = num_thresholds; left > 0;) {
      const std::uint32_t half = left / 2;
      const bool above = bits >= count_thresholds[reached + half];
      reached += above ? half + 1 : 0;
      left = above ? left - half - 1 : half;
    }
    return fewest_faults + reached;
  }
};

}  // namespace psifos::kernels
