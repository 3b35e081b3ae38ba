#pragma once

#include <cstdint>
#include <optional>

#include "engines/near_clifford/tableaus/state.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"
#include "execute/rehearsal.hpp"

namespace psifos::near_clifford {

/// What one shot expects of a region's noise.
struct NoiseCounts {
  double channels = 0;
  double errors = 0;
};

NoiseCounts count_noise(const Region& region);

/// A quick guess at the operations that the active state adds to any way of running the region. It looks no
/// further than the first measurement, and stops once the circuit shows that it is far from Clifford.
double guess_active_operations(const Region& region, double noisy_shots);

/// What a region costs on the host's states, from a dry run of its gates.
class StateCosts {
 public:
  explicit StateCosts(const Region& region);

  /// Takes one shot, which shows what the measurements and resets do, unless that needs more than the budget.
  void rehearse(const Region& region, StateContext context, const Budget& budget);

  const std::optional<Rehearsal>& rehearsal() const { return rehearsal_; }

  Estimate estimate(const Region& region, const Pricing& pricing) const;

 private:
  Forecast opening_;
  Forecast whole_;         ///< With the dynamic gates, or the first of them, and no collapse.
  double gates_seen_ = 0;  ///< How many dynamic gates that is.
  double coin_flips_ = 0;  ///< A bound on the random bits that those add to an outcome.
  NoiseCounts noise_;
  std::optional<Rehearsal> rehearsal_;
};

}  // namespace psifos::near_clifford
