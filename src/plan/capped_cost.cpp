#include "plan/capped_cost.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "execute/state_trial.hpp"
#include "execute/trajectory_costs.hpp"
#include "plan/upper_estimate.hpp"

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
  std::optional<Estimate> estimate = engine.estimate_at_caps(costs.as_paths(), costs.on_one_thread());
  return estimate ? std::optional(costs.side_by_side(*std::move(estimate))) : std::nullopt;
}

}  // namespace

bool is_capped(const Engine& engine, const Caps& caps) {
  return has_cutoff(engine, caps) || has_size_cap(engine, caps);
}

bool is_truncated(const Stage& stage, const Caps& caps) {
  const auto* trial = dynamic_cast<const StateTrial*>(stage.trial.get());
  return is_capped(*stage.engine, caps) && (trial == nullptr || trial->has_truncated());
}

bool leaves_cutoff_to(const Engine& engine, const Engine& other, const Caps& caps) {
  if (!has_cutoff(engine, caps) || !has_cutoff(other, caps) || has_size_cap(engine, caps)) return false;
  const auto drops_terms = [](const Engine& each) { return each.repertoire().caps.contains(Cap::MaxTerms); };
  return has_size_cap(other, caps) || (drops_terms(other) && !drops_terms(engine));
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

void foresee_growth(Stage& stage, const Spaces& spaces) {
  if (!stage.trial || stage.trial->finished()) return;
  const Quotes capped = quotes_at_caps(stage, spaces.caps(), Purpose::Predict, spaces);
  stage.is_bounded = !capped.empty();
  if (capped.empty()) return;
  // How far towards the cap it will get shows on the CPU, where the time follows the size.
  const double least = stage.predicted.front().estimate.seconds;
  const double room = capped.front().estimate.seconds - least;
  if (!(room > 0)) return;
  const double share = std::min(least * (work_for_growth(stage.trial->growth_to_come()) - 1) / room, 1.0);
  for (Quote& each : stage.predicted) {
    if (const Quote* most = quote_on(capped, each.placement.kind))
      each.growth_seconds = std::max(share * (most->estimate.seconds - each.estimate.seconds), 0.0);
  }
}

}  // namespace psifos::plan
