#include "engines/engine.hpp"

#include <array>

namespace psifos {
namespace {

struct Wanted {
  Output output;
  bool wanted;
  const char* refusal;
};

}  // namespace

std::optional<std::string> Engine::beyond_repertoire(const Region& region) const {
  const Repertoire known = repertoire();
  const Demand& demand = region.demand;
  if (region.noisy && !known.noise_channels) return "it takes no noise channels";
  if (!known.starts.contains(region.start)) {
    return region.start == Start::Given ? "it takes no initial state"
                                        : "it cannot take over another engine's state";
  }
  const SmallDemand* chosen = demand.small_outputs.get();
  const std::array outputs{
      Wanted{Output::Shots, demand.shots > 0, "it gives no shots"},
      Wanted{Output::Probabilities, demand.probabilities, "it gives no probabilities"},
      Wanted{Output::Expectations, demand.observables != nullptr, "it gives no expectations"},
      Wanted{Output::Gradients, demand.gradient != nullptr, "it gives gradients only by parameter shift"},
      Wanted{Output::StateVector, demand.amplitudes, "it has no state vector to write"},
      Wanted{Output::ChosenAmplitudes, chosen != nullptr && chosen->has_amplitudes(),
             "it gives no amplitudes, since it keeps no state with a global phase"},
      Wanted{Output::Subsystems, chosen != nullptr && chosen->has_subsystems(),
             "it gives no density matrices or entropies"}};
  for (const Wanted& each : outputs) {
    if (each.wanted && !known.outputs.contains(each.output)) return each.refusal;
  }
  if (region.compact && !known.compact_regions) return "it needs a long circuit unrolled";
  return std::nullopt;
}

std::optional<std::string> Engine::refusal(const Region& region) const {
  if (std::optional<std::string> lack = beyond_repertoire(region)) return lack;
  return obstacle(region);
}

}  // namespace psifos
