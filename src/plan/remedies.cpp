#include "plan/remedies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "engines/registry.hpp"
#include "plan/fitting_caps.hpp"
#include "psifos/errors.hpp"

namespace psifos::plan {
namespace {

/// The most that any node, and any card, is taken to have.
constexpr double largest_node_bytes = 0x1p43;
constexpr double largest_card_bytes = 0x1p38;

struct Remedies {
  bool other_engines = false;
  bool other_backend = false;
  bool more_time = false;
  bool more_memory = false;
  bool tolerance = false;
  bool shots_alone = false;
};

/// Whether a little more tolerance would round the gates that keep some engine out.
bool rounding_would_help(const Group& group) {
  Part lenient = *group.part;
  lenient.tolerance += 1e-3;
  const std::optional<RoundedPart> rounded = round_gates(lenient);
  return rounded && std::ranges::any_of(group.choice.candidates, [&](const Candidate& each) {
           return each.engine->refusal(lenient.region()) && !each.engine->refusal(rounded->part.region());
         });
}

void add_for_quote(const Quote& quote, const Group& group, const Spaces& spaces, Remedies& remedies) {
  const auto& [placement, estimate, host_only, growth_seconds] = quote;
  if (placement.kind == SpaceKind::Gpu && !estimate.obstacle.empty()) return;
  if (!(estimate.seconds < hopeless_seconds) || estimate.bytes.host > largest_node_bytes) return;
  const bool on_card = placement.kind == SpaceKind::Gpu;
  const double seconds = estimate.seconds + spaces.start_seconds(placement.kind, Purpose::Predict);
  const bool too_slow = spaces.time_for_plan() && seconds > *spaces.time_for_plan();
  const bool too_large = estimate.bytes.host > static_cast<double>(group.host_memory);
  if (on_card &&
      (estimate.bytes.device > largest_card_bytes || spaces.device_obstacle(estimate.bytes.device))) {
    const machine::Card* card = spaces.card();
    if (card != nullptr && estimate.bytes.device < static_cast<double>(card->free_bytes) &&
        spaces.options().memory_limit)
      remedies.more_memory = true;
    return;
  }
  if (spaces.demanded().value_or(placement.kind) != placement.kind && !host_only) {
    remedies.other_backend = remedies.other_backend || (!too_slow && !too_large);
    return;
  }
  remedies.more_time = remedies.more_time || too_slow;
  remedies.more_memory = remedies.more_memory || too_large;
}

bool could_draw_shots(const Engine& engine, const Group& group, const Spaces& spaces) {
  const Region asked = group.part->region();
  Region region = asked;
  region.demand = {.shots = spaces.noise_samples()};
  if (engine.refusal(region)) return false;
  const Pricing pricing = spaces.pricing({}, Purpose::Predict, group.host_memory, 0);
  std::optional<Estimate> estimate = engine.estimate(region, pricing);
  if (!estimate && engine.kernel_family() == KernelFamily::Shots) {
    const auto trial = engine.begin_trial(region, spaces.context({}, group.host_memory, 0), 0);
    try {
      while (!trial->finished()) trial->step(hopeless_seconds / seconds_per_operation);
    } catch (const LimitError&) {
      return false;
    }
    estimate = trial->estimate(region, pricing);
  }
  if (!estimate && engine.candidacy(region) == Candidacy::IfOthersAreSlow) return false;
  // What a trial would find is unknown, unless it has already failed on the same gates.
  return estimate ? !spaces.obstacle(engine, *estimate, {}, group.host_memory,
                                     engine.kernel_family() == KernelFamily::Shots)
                  : engine.refusal(asked).has_value();
}

Remedies remedies_for(const Group& group, const Spaces& spaces) {
  Remedies remedies;
  const Region region = group.part->region();
  const Engine* named = find_engine(spaces.options().engine);
  remedies.other_engines =
      named != nullptr && std::ranges::any_of(engines(), [&](const Engine* engine) {
        return engine != named && engine->candidacy(region) != Candidacy::Never && !engine->refusal(region);
      });
  for (const Candidate& candidate : group.choice.candidates) {
    const Engine& engine = *candidate.engine;
    if (region.demand.probabilities || region.demand.amplitudes)
      remedies.shots_alone = remedies.shots_alone || could_draw_shots(engine, group, spaces);
    if (engine.refusal(region) || candidate.hopeless == Hopeless::Branches) continue;
    remedies.tolerance = remedies.tolerance || engine.repertoire().truncation;
    // Its state reached the memory limit.
    if (candidate.quotes.empty() && candidate.hopeless == Hopeless::No) remedies.more_memory = true;
    for (const Quote& quote : candidate.quotes) add_for_quote(quote, group, spaces, remedies);
  }
  return remedies;
}

std::string offered_caps(const Group& group, std::span<const Group> all, const Spaces& spaces) {
  std::string text;
  for (const FittingCap& cap : fitting_caps(group, all, spaces)) {
    text += fmt::format("{}{} {}, for an approximate result within about {}", text.empty() ? "" : "; ",
                        cap.flag, cap.value, format_seconds(cap.seconds));
  }
  return text;
}

}  // namespace

std::string advice_after_stop(const Group& group, std::span<const Group> all, const Spaces& spaces) {
  if (!group.choice.stage || !group.stage().engine->repertoire().truncation) return {};
  const std::string caps = offered_caps(group, all, spaces);
  return caps.empty() ? "" : ". What may help: " + caps + ".";
}

std::string advice(const Group& group, std::span<const Group> all, const Spaces& spaces) {
  const Options& options = spaces.options();
  const Remedies remedies = remedies_for(group, spaces);
  std::string text;
  const auto add_if = [&](bool helps, std::string_view remedy) {
    if (helps) text += fmt::format("{}{}", text.empty() ? "" : "; ", remedy);
  };
  add_if(remedies.other_engines, "--engine auto, which tries the other engines");
  add_if(remedies.other_backend, "--backend auto");
  const std::string caps = offered_caps(group, all, spaces);
  add_if(!caps.empty(), caps);
  add_if(remedies.more_time, "a higher --time-limit");
  add_if(remedies.tolerance || rounding_would_help(group),
         options.tolerance == 0 ? "--tolerance, for an approximate result" : "a higher --tolerance");
  add_if(remedies.shots_alone, "asking for shots alone");
  add_if(remedies.more_memory, options.memory_limit == spaces.host_memory() ? "a higher --memory-limit"
                                                                            : "a node with more memory");
  return text.empty() ? "No option or larger node would change this." : "What may help: " + text + ".";
}

}  // namespace psifos::plan
