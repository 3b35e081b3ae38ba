#pragma once

#include <cmath>
#include <memory>

#include "execute/branching.hpp"
#include "execute/region.hpp"
#include "execute/state.hpp"

namespace psifos {

struct NoiseLoad;

/// What one shot through a region's dynamic operations shows of the work of all.
struct Rehearsal {
  bool complete = true;   ///< False if it went over its budget; the rest are then those of the steps begun.
  double steps = 0;       ///< The shot's gates, measurements and resets.
  double paths = 1;       ///< See Region.
  double branches = 1;    ///< How many end, with no limit on their number.
  double operations = 0;  ///< Of all branches, as a state that grows counts them.
  double peak_bytes = 0;
};

struct RehearsalLimits {
  Budget budget = {HUGE_VAL, HUGE_VAL};
  double steps = HUGE_VAL;
};

/// `state` has had the region's gates, and is left as the shot leaves it. The shot is the same every time.
Rehearsal rehearse(const Region& region, const std::shared_ptr<State>& state, Branching branching,
                   const RehearsalLimits& limits);

/// How many trajectories the next function counts.
double rehearsed_samples(const Region& region);

/// The same for one trajectory through a noisy region. Each has a path of its own from its first event on,
/// but `branches` are those of measurements alone. Its `steps` are those that it finished.
Rehearsal rehearse_trajectory(const Region& region, const NoiseLoad& noise,
                              const std::shared_ptr<State>& state, const RehearsalLimits& limits);

}  // namespace psifos
