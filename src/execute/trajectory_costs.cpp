#include "execute/trajectory_costs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "circuit/nesting.hpp"
#include "execute/unraveling.hpp"

namespace psifos {

NoiseLoad::NoiseLoad(const Region& region) {
  Unravelings unravelings;
  for_each_with_turns(region.dynamic, [&](const Operation& operation, double turns) {
    const auto* channel = std::get_if<Channel>(&operation);
    if (channel == nullptr) return;
    const Unraveling& unraveling = unravelings.of(*channel);
    events += turns * unraveling.hazard();
    queries += turns * unraveling.chance_of_query();
    if (!unraveling.usually_idle()) matrices += turns;
  });
  steps = region.num_dynamic_gates() + region.collapses + matrices;
}

std::string NoiseLoad::reason(std::uint64_t samples) const {
  return fmt::format(", and {} shots of which about {:.0f} leave the path without errors", samples,
                     static_cast<double>(samples) * leaving());
}

TrajectoryCosts::TrajectoryCosts(Region region, const NoiseLoad& noise, Pricing pricing)
    : region_(std::move(region)), noise_(noise), pricing_(std::move(pricing)) {}

Region TrajectoryCosts::as_paths() const {
  Region ideal = region_;
  ideal.demand.shots = pricing_.noise_samples;
  ideal.demand.probabilities = false;
  ideal.collapses += noise_.queries;
  ideal.paths = paths(samples());
  return ideal;
}

double TrajectoryCosts::paths(double samples) const {
  return std::min(region_.paths + samples * noise_.share_alone(), samples);
}

double TrajectoryCosts::endings(double branches) const {
  return std::min(branches + samples() * noise_.leaving(), samples());
}

Pricing TrajectoryCosts::on_one_thread() const {
  Pricing pricing = pricing_;
  pricing.threads = 1;
  return pricing;
}

Estimate TrajectoryCosts::side_by_side(Estimate estimate) const {
  estimate.seconds += samples() * seconds_to_draw_noise;
  if (pricing_.placement.kind == SpaceKind::Cpu) {
    // Half the memory is left for the states that wait.
    const double fitting =
        static_cast<double>(pricing_.memory_limit) / std::max(2 * estimate.bytes.host, 1.0);
    const double workers = std::max(
        std::floor(std::min({static_cast<double>(pricing_.threads), endings(region_.paths), fitting})), 1.0);
    estimate.seconds /= workers;
    estimate.bytes.host *= workers;
  }
  estimate.reason += noise_.reason(pricing_.noise_samples);
  estimate.samples_noise = true;
  return estimate;
}

}  // namespace psifos
