#pragma once

#include <cmath>
#include <string>

#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"

namespace psifos {

/// For each shot, whatever holds its state.
constexpr double seconds_to_draw_noise = 3e-7;

/// What one shot expects of a region's channels. See Unraveling.
struct NoiseLoad {
  explicit NoiseLoad(const Region& region);

  /// The share of the shots that meet an event within this share of the region, if events are evenly spread.
  double leaving(double share = 1) const { return -std::expm1(-events * share); }

  /// The share of the region that an average shot has a state of its own for.
  double share_alone() const { return events > 0 ? 1 - leaving() / events : 0; }

  /// To follow an estimate's own reason.
  std::string reason(std::uint64_t samples) const;

  double events = 0;
  double queries = 0;
  double matrices = 0;  ///< Applied where there is no event.
  double steps = 0;     ///< Those, and the region's dynamic gates, measurements and resets.
};

/// Prices trajectories on a state that grows, for an engine whose estimates count no channels.
class TrajectoryCosts {
 public:
  TrajectoryCosts(Region region, const NoiseLoad& noise, Pricing pricing);

  /// The region with as many paths as the trajectories make, and with what is asked of them.
  Region as_paths() const;

  /// How many times so many trajectories repeat an average operation.
  double paths(double samples) const;

  /// How many states are read at the end.
  double endings(double branches) const;

  /// What one trajectory has.
  Pricing on_one_thread() const;

  /// From an estimate of all trajectories `on_one_thread()`.
  Estimate side_by_side(Estimate estimate) const;

 private:
  double samples() const { return static_cast<double>(pricing_.noise_samples); }

  Region region_;
  NoiseLoad noise_;
  Pricing pricing_;
};

}  // namespace psifos
