#include "plan/proposals.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "engines/registry.hpp"
#include "plan/capped_cost.hpp"
#include "plan/rough_cost.hpp"

namespace psifos::plan {
namespace {

/// An adopted state starts in no favourable layout, so a close call goes to a plan without a hand-over.
constexpr double hand_over_caution = 1.2;
/// An engine that cannot run on the space that `--backend` demands must gain more than this.
constexpr double backend_preference_seconds = 0.01;
/// A way that a cap truncates must be this many times as fast as an exact one, and gain these seconds more.
constexpr double truncation_caution = 2;
constexpr double truncation_caution_seconds = 0.02;
/// What an engine must gain to be truncated by a cutoff that is meant for another.
constexpr double cutoff_preference_seconds = 60;

}  // namespace

Proposals::Proposals(std::shared_ptr<const Part> part, std::uint64_t host_memory, Spaces& spaces,
                     double ceiling)
    : part_(std::move(part)),
      region_(part_->region()),
      host_memory_(host_memory),
      spaces_(spaces),
      ceiling_(ceiling),
      named_(find_engine(spaces.options().engine)),
      purpose_(spaces.options().time_limit ? Purpose::Predict : Purpose::ChooseEngine) {}

/// Rounded, so that where a trial stops does not follow every change in the free memory.
double Proposals::trial_bytes() const {
  constexpr double share = 0.25;
  return share * static_cast<double>(std::bit_floor(host_memory_));
}

Stage Proposals::stage_for(const Engine& engine) const {
  return {
      .part = part_, .engine = &engine, .host_memory = host_memory_, .count = branches_.rehearsed(engine)};
}

bool Proposals::must_be_asked_for(const Stage& stage, const Estimate& estimate) const {
  const Options& options = spaces_.options();
  return stage.search() != nullptr && named_ == nullptr && !options.time_limit &&
         estimate.seconds > longest_unasked_contraction * (options.shard ? options.shard->count : 1);
}

double Proposals::start_seconds(SpaceKind kind) const {
  return spaces_.gpu_probed() ? 0 : spaces_.start_seconds(kind, purpose_);
}

/// What the search holds a quote to be worth, which is more than its time where users want something else.
double Proposals::weighed_seconds(const Stage& stage, const Quote& quoted, bool truncated) const {
  if (obstacle(stage, quoted, spaces_) || must_be_asked_for(stage, quoted.estimate)) return HUGE_VAL;
  double seconds = seconds_preferring_exact(quoted.estimate, part_->demand);
  if (spaces_.demanded().value_or(quoted.placement.kind) != quoted.placement.kind)
    seconds += backend_preference_seconds;
  if (named_ != nullptr || !truncated) return seconds;
  if (std::ranges::any_of(all_, [&](const Proposal& other) { return leaves_cutoff_to(stage, other); }))
    seconds += cutoff_preference_seconds;
  return seconds + (truncation_caution - 1) * quoted.estimate.seconds + truncation_caution_seconds;
}

bool Proposals::leaves_cutoff_to(const Stage& stage, const Proposal& other) const {
  return !other.refusal && plan::leaves_cutoff_to(*stage.engine, *other.stage.engine, spaces_.caps());
}

bool Proposals::owns_cutoff(const Proposal& proposal) const {
  return std::ranges::any_of(
      all_, [&](const Proposal& other) { return !other.refusal && leaves_cutoff_to(other.stage, proposal); });
}

void Proposals::price(Proposal& proposal) const {
  proposal.seconds = HUGE_VAL;
  proposal.best_space = SpaceKind::Cpu;
  proposal.needs_trial = false;
  if (proposal.refusal || proposal.deferred) return;
  const bool truncated = is_truncated(proposal.stage, spaces_.caps());
  for (const SpaceKind kind : spaces_of(*proposal.stage.engine)) {
    const double start = start_seconds(kind);
    if (proposal.seconds <= start || (kind == SpaceKind::Gpu && !spaces_.gpu_possible())) continue;
    const std::optional<Quote> quoted = quote(proposal.stage, kind, purpose_, spaces_);
    proposal.needs_trial = !quoted;
    if (!quoted) return;
    proposal.follows_branches = quoted->estimate.follows_branches;
    if (const double seconds = start + weighed_seconds(proposal.stage, *quoted, truncated);
        seconds < proposal.seconds) {
      proposal.seconds = seconds;
      proposal.best_space = kind;
    }
  }
  proposal.seconds =
      (proposal.seconds + proposal.input_seconds) * (proposal.stage.inputs.empty() ? 1 : hand_over_caution);
}

void Proposals::price_at_caps(Proposal& proposal) const {
  proposal.seconds_at_caps = HUGE_VAL;
  if (!proposal.in_trial()) return;
  for (const Quote& quoted : quotes_at_caps(proposal.stage, spaces_.caps(), purpose_, spaces_)) {
    proposal.seconds_at_caps =
        std::min(proposal.seconds_at_caps,
                 start_seconds(quoted.placement.kind) + weighed_seconds(proposal.stage, quoted, true));
  }
}

void Proposals::price_all() {
  for (Proposal& proposal : all_) {
    if (proposal.stage.part == part_) proposal.stage.count = branches_.rehearsed(*proposal.stage.engine);
    price(proposal);
    price_at_caps(proposal);
  }
}

void Proposals::learn(const Engine& engine, const Rehearsal& rehearsal) {
  const std::optional<std::string> excess = branches_.learn(engine, rehearsal);
  if (!excess) return;
  for (Proposal& proposal : all_) {
    if (proposal.refusal || !branches_.are_alike(*proposal.stage.engine, engine)) continue;
    proposal.hopeless = Hopeless::Branches;
    proposal.deferred = false;
    proposal.refusal = excess;
  }
}

double Proposals::best_known_seconds(const Proposal* except) const {
  double seconds = ceiling_;
  for (const Proposal& proposal : all_) {
    if (&proposal != except) seconds = std::min(seconds, proposal.sure_seconds());
  }
  return seconds;
}

Proposal* Proposals::winner() {
  const auto obeys_cap = [&](const Proposal& each) { return is_capped(*each.stage.engine, spaces_.caps()); };
  const bool has_capped_way = best(obeys_cap) != nullptr;
  const bool has_contraction = best([](const Proposal& each) {
                                 return each.stage.search() != nullptr && !each.in_trial();
                               }) != nullptr;
  return least([&](const Proposal& proposal) {
    // A trial that was called off for costing too much does not win on its own word.
    if (!proposal.in_trial() || proposal.compiles() || proposal.is_overspent(best_known_seconds(&proposal)))
      return proposal.sure_seconds();
    // A cap is set to bound the cost, so a state that has none is charged for the growth to come.
    // So it is beside a contraction, which cannot take it over.
    const bool may_run_away = (has_capped_way || has_contraction) && !obeys_cap(proposal);
    return proposal.expected_seconds() * (may_run_away ? proposal.stage.trial->growth_to_come() : 1);
  });
}

}  // namespace psifos::plan
