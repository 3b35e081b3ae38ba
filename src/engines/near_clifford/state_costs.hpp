#pragma once

#include <cstdint>
#include <optional>

#include "engines/near_clifford/stabilizer_noise.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"
#include "execute/rehearsal.hpp"

namespace psifos::near_clifford {

/// What one shot expects of a region's noise.
struct NoiseCounts {
  double channels = 0;
  double errors = 0;
  double recognising =
      0;  ///< The operations to find which channels are mixtures of Clifford gates and resets.
};

/// It takes each channel as it is written, unless `mixtures` is given.
NoiseCounts count_noise(const Region& region, StabilizerNoise* mixtures = nullptr);

struct ActiveGuess {
  double operations = 0;  ///< That the active state adds to any way of running the region.
  bool is_far_from_clifford = false;
};

/// It is quick: it leaves out the noise, and stops once the circuit shows that it is far from Clifford.
ActiveGuess guess_active_work(const Region& region, double noisy_shots, const StateContext& context);

/// What a region costs on the host's states, from a dry run.
class StateCosts {
 public:
  StateCosts(const Region& region, StabilizerNoise& mixtures, const StateContext& context);

  /// Takes one shot, which shows how many branches there are, unless that needs more than the budget.
  void rehearse(const Region& region, StateContext context, const Budget& budget);

  const std::optional<Rehearsal>& rehearsal() const { return rehearsal_; }

  Estimate estimate(const Region& region, const Pricing& pricing) const;

 private:
  double opening_operations_ = 0;
  double dynamic_operations_ = 0;  ///< Of one shot.
  double bytes_ = 0;
  std::uint32_t peak_dimension_ = 0;
  std::uint32_t last_dimension_ = 0;
  double listed_outcomes_ = 0;  ///< At the end of a branch, at most.
  NoiseCounts noise_;
  std::optional<Rehearsal> rehearsal_;
};

}  // namespace psifos::near_clifford
