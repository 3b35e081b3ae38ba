#include "plan/capped_cost.hpp"

#include <algorithm>
#include <utility>

#include "execute/trajectory_costs.hpp"

namespace psifos::plan {
namespace {

bool has_cutoff(const Engine& engine, const Caps& caps) {
  return caps.cutoff > 0 && engine.repertoire().caps.contains(Cap::Cutoff);
}

bool has_size_cap(const Engine& engine, const Caps& caps) {
  const EnumSet<Cap> known = engine.repertoire().caps;
  return (caps.max_bond > 0 && known.contains(Cap::MaxBond)) ||
         (caps.max_terms > 0 && known.contains(Cap::MaxTerms));
}

std::optional<Estimate> cost_at_caps(const Engine& engine, const Region& region, const Pricing& pricing) {
  if (!region.noisy || dynamic_cast<const GrowingEngine*>(&engine) == nullptr)
    return engine.estimate_at_caps(region, pricing);
  const TrajectoryCosts costs(region, NoiseLoad(region), pricing);
  std::optional<Estimate> estimate = engine.estimate_at_caps(costs.without_noise(), costs.on_one_thread());
  return estimate ? std::optional(costs.side_by_side(*std::move(estimate))) : std::nullopt;
}

}  // namespace

bool is_capped(const Engine& engine, const Caps& caps) {
  return has_cutoff(engine, caps) || has_size_cap(engine, caps);
}

Quotes quotes_at_caps(const Stage& stage, const Caps& caps, Purpose purpose, const Spaces& spaces) {
  const Engine& engine = *stage.engine;
  if (!has_size_cap(engine, caps)) return {};
  const Region region = stage.part->region(stage.count.value_or(stage.part->usual));
  Quotes all;
  for (const SpaceKind kind : spaces_of(engine)) {
    if (kind == SpaceKind::Gpu && !spaces.gpu_possible()) continue;
    Pricing pricing =
        spaces.pricing(spaces.placement(kind), purpose, stage.host_memory, stage.part->tolerance);
    pricing.caps = caps;
    std::optional<Estimate> estimate = cost_at_caps(engine, region, pricing);
    if (!estimate) return {};
    if (kind == SpaceKind::Cpu) estimate->seconds *= spaces.correction(engine, purpose);
    all.push_back({std::move(pricing.placement), *std::move(estimate)});
  }
  all.front().host_only =
      spaces_of(engine).size() == 1 || (all.size() > 1 && !all.back().estimate.obstacle.empty());
  return all;
}

bool caps_stop_growth(const Stage& stage, const Spaces& spaces) {
  if (has_cutoff(*stage.engine, spaces.caps())) return true;
  return std::ranges::any_of(
      quotes_at_caps(stage, spaces.caps(), Purpose::ChooseEngine, spaces), [&](const Quote& quoted) {
        if (quoted.placement.kind == SpaceKind::Gpu && spaces.card() == nullptr) return false;
        const auto memory = static_cast<double>(spaces.memory_for_state(quoted.placement, stage.host_memory));
        return quoted.estimate.bytes[quoted.placement.state_pool()] <= memory;
      });
}

}  // namespace psifos::plan
