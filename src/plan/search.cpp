#include "plan/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "engines/registry.hpp"
#include "plan/capped_cost.hpp"
#include "plan/hand_overs.hpp"
#include "plan/trials.hpp"
#include "plan/upper_estimate.hpp"

namespace psifos::plan {
namespace {

/// Looking further costs about this much, so a faster plan than that ends the search.
constexpr double search_seconds = 1e-3;
constexpr double search_seconds_per_gate = 4e-6;

/// A rehearsal this short is always made.
constexpr double free_rehearsal_seconds = 5e-3;

class Search {
 public:
  Search(std::shared_ptr<const Part> part, std::uint64_t host_memory, const Exclusions& excluded,
         Spaces& spaces, double ceiling)
      : excluded_(excluded), spaces_(spaces), proposals_(std::move(part), host_memory, spaces, ceiling) {}

  Choice run() {
    if (const Engine* named = proposals_.named()) {
      examine(proposals_.add({.stage = proposals_.stage_for(*named)}));
    } else {
      for (const Engine* engine : engines()) add_direct(*engine);
    }
    rehearse_branches();
    explore();
    // Until now the GPU was taken on trust. If it lets the winner down, other ways have more to gain.
    if (const Proposal* proposal = proposals_.winner();
        proposal != nullptr && proposal->best_space == SpaceKind::Gpu && !spaces_.gpu_probed()) {
      spaces_.probe_gpu();
      proposals_.price_all();
      explore();
    }
    return conclude();
  }

 private:
  void add_direct(const Engine& engine) {
    const Candidacy candidacy = engine.candidacy(region_);
    if (candidacy == Candidacy::Never) return;
    Proposal& proposal = proposals_.add({.stage = proposals_.stage_for(engine)});
    proposal.deferred = candidacy == Candidacy::IfOthersAreSlow && !excluded_.contains(&engine) &&
                        !engine.beyond_repertoire(region_);
    if (!proposal.deferred) examine(proposal);
  }

  void examine(Proposal& proposal) {
    const Engine& engine = *proposal.stage.engine;
    const auto excluded = excluded_.find(&engine);
    proposal.refusal = excluded != excluded_.end() ? excluded->second : engine.refusal(region_);
    proposals_.price(proposal);
  }

  void examine_deferred() {
    for (Proposal& proposal : proposals_) {
      if (std::exchange(proposal.deferred, false)) examine(proposal);
    }
  }

  /// Adds the ways that take work to find, if that may pay. A later call adds those that are still missing.
  void explore() {
    const auto gates = static_cast<double>(part_.num_gates());
    if (proposals_.best_known_seconds() <= search_seconds + search_seconds_per_gate * gates) return;
    examine_deferred();
    hand_overs_.add_prefixes();
    trials_.run();
  }

  /// Takes one shot on each engine whose price depends much on the branches, if that costs little beside what
  /// is at stake.
  void rehearse_branches() {
    const BranchCounts& branches = proposals_.branches();
    if (!branches.may_be_rehearsed()) return;
    for (Proposal& proposal : proposals_) {
      const auto* engine = dynamic_cast<const StateEngine*>(proposal.stage.engine);
      const bool priced = !proposal.refusal && !proposal.deferred && !proposal.needs_trial;
      if (engine == nullptr || !priced || !proposal.follows_branches || !branches.are_guessed(*engine))
        continue;
      const auto estimate_for = [&](const BranchCount& count) {
        return estimate_with(proposal.stage, count, proposals_.purpose(), spaces_);
      };
      const Estimate one_path = estimate_for({1, part_.usual.turns});
      const double most = estimate_for(part_.most).seconds;
      if (most <= 2 * one_path.seconds || one_path.bytes.host > proposals_.trial_bytes()) continue;
      if (one_path.seconds > free_rehearsal_seconds) examine_deferred();
      const Proposal* rival = proposals_.best([&](const Proposal& other) { return &other != &proposal; });
      const double rival_seconds = rival != nullptr ? rival->seconds : HUGE_VAL;
      const double at_stake = most > rival_seconds ? rival_seconds : estimate_for(part_.usual).seconds;
      const double allowed = std::clamp(trial_share * at_stake, free_rehearsal_seconds,
                                        max_trial_operations * seconds_per_operation);
      if (one_path.seconds >= std::min(allowed, rival_seconds)) continue;
      const double patience = allowed / one_path.seconds;
      if (const auto rehearsal = rehearse_on(*engine, region_, proposals_.trial_context(), patience)) {
        proposals_.learn(*engine, *rehearsal);
        proposals_.price_all();
      }
    }
  }

  Candidate describe(Proposal& proposal) const {
    Candidate candidate{.engine = proposal.stage.engine,
                        .after = proposal.after,
                        .refusal = proposal.refusal,
                        .hopeless = proposal.hopeless};
    if (proposal.refusal) return candidate;
    proposal.stage.predicted = quotes(proposal.stage, Purpose::Predict, spaces_);
    foresee_growth(proposal.stage, spaces_);
    double input_seconds = 0;
    for (const Stage& input : proposal.stage.inputs)
      for_each_stage(input,
                     [&](const Stage& stage) { input_seconds += stage.predicted.front().estimate.seconds; });
    for (Quote& each : proposal.stage.predicted) {
      if (proposal.in_trial()) {
        each.estimate.reason += each.growth_seconds > 0
                                    ? "; the trial stopped early, so the time is a guess"
                                    : "; the trial stopped early, so the time is a lower bound";
      }
      candidate.quotes.emplace_back(each).estimate.seconds += input_seconds;
    }
    return candidate;
  }

  std::optional<UpperEstimate> upper_estimate(const Proposal& chosen) {
    const Stage& stage = chosen.stage;
    if (chosen.in_trial()) {
      const Proposal* successor = proposals_.best([&](const Proposal& other) {
        return other.stage.engine == stage.successor && other.after.empty();
      });
      return upper_for_growth(stage, successor != nullptr ? &successor->stage : nullptr, spaces_);
    }
    if (stage.part->dynamic.empty() || !chosen.follows_branches) return std::nullopt;
    const bool is_whole = stage.part.get() == &part_;
    return upper_for_branches(stage, is_whole ? proposals_.branches().most(*stage.engine) : stage.part->most,
                              spaces_);
  }

  /// Unless it has a price to show.
  void refuse_search(Proposal& proposal) const {
    if (proposal.seconds < HUGE_VAL) {
      if (proposal.in_trial())
        proposal.refusal = "no order was searched for, since it looks slower than another way";
      return;
    }
    const Estimate estimate =
        quote(proposal.stage, SpaceKind::Cpu, Purpose::Predict, spaces_).value().estimate;
    if (!proposals_.must_be_asked_for(proposal.stage, estimate) || estimate.seconds >= hopeless_seconds)
      return;
    proposal.hopeless = Hopeless::Growth;
    proposal.refusal = fmt::format(
        "it looks like {} of work; --engine {} searches for a better order, and runs it regardless",
        format_seconds(estimate.seconds), proposal.stage.engine->name());
  }

  Choice conclude() {
    Choice choice;
    Proposal* chosen = proposals_.winner();
    for (Proposal& proposal : proposals_) {
      if (proposal.needs_trial)
        proposal.refusal = "not tried, since a trial would cost more than it could save";
      if (proposal.stage.search() != nullptr && !proposal.refusal) {
        refuse_search(proposal);
      } else if (proposal.awaits_compiling()) {
        proposal.refusal = "not compiled, since it looks slower than another way";
      }
      if (proposal.deferred) proposal.refusal = "not priced, since that would cost more than it could save";
      choice.candidates.emplace_back(describe(proposal)).chosen = &proposal == chosen;
    }
    if (chosen == nullptr) return choice;
    const Proposal* other = proposals_.best([&](const Proposal& proposal) {
      return !proposal.in_trial() && proposal.stage.engine != chosen->stage.engine;
    });
    if (other != nullptr) choice.runner_up_seconds = other->seconds;
    chosen->stage.successor = hand_overs_.successor_of(*chosen);
    chosen->stage.upper = upper_estimate(*chosen);
    choice.seconds = chosen->seconds;
    choice.sure_seconds = chosen->sure_seconds();
    choice.stage = std::move(chosen->stage);
    return choice;
  }

  const Exclusions& excluded_;
  Spaces& spaces_;
  Proposals proposals_;
  const Part& part_ = proposals_.part();
  const Region& region_ = proposals_.region();
  HandOvers hand_overs_{proposals_, excluded_};
  Trials trials_{proposals_, hand_overs_};
};

}  // namespace

Choice choose(const std::shared_ptr<const Part>& part, std::uint64_t host_memory, const Exclusions& excluded,
              Spaces& spaces, double ceiling) {
  return Search(part, host_memory, excluded, spaces, ceiling).run();
}

}  // namespace psifos::plan
