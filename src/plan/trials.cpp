#include "plan/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "plan/capped_cost.hpp"
#include "psifos/errors.hpp"

namespace psifos::plan {
namespace {

/// A state that has just grown may have reached its size, which is worth a short step to find out.
bool deserves_step(const Proposal& proposal, double best_known) {
  constexpr double short_step_share = 0.05;
  const bool short_step = 2 * proposal.budget * seconds_per_operation < short_step_share * best_known;
  return !proposal.has_price() && !proposal.is_overspent(best_known) &&
         (short_step ? proposal.seconds : proposal.expected_seconds()) < best_known;
}

}  // namespace

void Trials::run() {
  start();
  advance();
  compile_what_is_left();
}

void Trials::start() {
  for (Proposal& proposal : proposals_) {
    if (!proposal.needs_trial) continue;
    try {
      proposal.stage.trial = proposal.stage.engine->begin_trial(
          proposals_.region(), proposals_.trial_context(), proposals_.trial_bytes());
      if (!proposal.compiles()) ++growing_;
    } catch (const LimitError& error) {
      proposal.refusal = error.what();
    }
    proposals_.price(proposal);
    proposals_.price_at_caps(proposal);
  }
}

/// Always steps the trial that looks cheapest, until none looks cheaper than a way whose cost is known.
void Trials::advance() {
  const Part& part = proposals_.part();
  const double time_share =
      0.25 * proposals_.spaces().time_for_plan().value_or(HUGE_VAL) / seconds_per_operation;
  const double total = std::min(max_trial_operations, time_share);
  const double share = total / std::max(growing_, 1);
  while (true) {
    Proposal* next = proposals_.best(
        [&](const Proposal& each) { return deserves_step(each, proposals_.best_known_seconds(&each)); });
    if (next == nullptr || has_outgrown_host(*next)) return;
    if (next->compiles()) {
      step_compiling(*next);
      continue;
    }
    // Each is sure of its share. One that grows within reason may then have what the others have left.
    if (next->budget >= share && refuse_runaway(*next)) continue;
    const double max_budget = next->budget < share ? share : next->budget + total - budgets_;
    if (next->budget >= share && max_budget < 1.01 * next->budget) return;
    // A step looks through all the gates that are left, so it is never much shorter than that takes.
    const double least =
        std::max(1e3 * static_cast<double>(part.gates.size() + part.dynamic_gates.size()),
                 std::clamp(proposals_.best_known_seconds() / seconds_per_operation / 128, 1e4, 2e6));
    const double budget = std::min(std::max(2 * next->budget, least), max_budget);
    budgets_ += budget - std::exchange(next->budget, budget);
    step(*next);
  }
}

/// A trial runs on the host. Where the GPU is far faster and the choice is made, more of it only delays the
/// run. An exact one goes on unless it is named, since it may yet have to be refused.
bool Trials::has_outgrown_host(const Proposal& proposal) const {
  constexpr double share_on_host = 0.05;
  constexpr double least_gain = 2;
  if (proposal.best_space != SpaceKind::Gpu || proposal.compiles()) return false;
  const Spaces& spaces = proposals_.spaces();
  // For a node that is only described, the estimate is all that is wanted.
  if (spaces.described()) return false;
  if (proposals_.named() == nullptr && !is_capped(*proposal.stage.engine, spaces.caps())) return false;
  if (proposals_.best_known_seconds(&proposal) < proposal.sure_seconds()) return false;
  const auto seconds_on = [&](SpaceKind kind) {
    return quote(proposal.stage, kind, proposals_.purpose(), spaces).value().estimate.seconds;
  };
  const double on_gpu = seconds_on(SpaceKind::Gpu);
  // While the GPU may yet be left off, it is worth a few more steps to see how the state grows.
  const double start = spaces.demanded() ? 0 : spaces.start_seconds(SpaceKind::Gpu, proposals_.purpose());
  return proposal.spent() > share_on_host * (start + on_gpu) &&
         seconds_on(SpaceKind::Cpu) > least_gain * on_gpu;
}

/// The sampler has to beat the best known way on the CPU, so that whether it is made does not follow the GPU.
/// Beside a capped state that is still in its trial, compiling gets only a small share of that way's time.
void Trials::step_compiling(Proposal& proposal) {
  constexpr double share_of_capped = 0.05;
  const Spaces& spaces = proposals_.spaces();
  const Purpose purpose = proposals_.purpose();
  const Proposal* rival = proposals_.best([&](const Proposal& other) {
    return !other.in_trial() || is_capped(*other.stage.engine, spaces.caps());
  });
  double seconds = rival != nullptr ? rival->seconds : HUGE_VAL;
  if (rival != nullptr && rival->best_space != SpaceKind::Cpu)
    seconds =
        std::max(seconds, quote(rival->stage, SpaceKind::Cpu, purpose, spaces).value().estimate.seconds);
  if (rival != nullptr && rival->in_trial()) seconds *= share_of_capped;
  const int threads = spaces.pricing({}, purpose, proposals_.host_memory(), 0).threads;
  proposal.budget = threads * std::min(seconds, proposals_.ceiling()) / seconds_per_operation;
  step(proposal);
  proposal.budget = 0;
  proposal.growth = 1;
}

double Trials::best_capped_seconds() const {
  const Proposal* capped = proposals_.best(
      [&](const Proposal& each) { return is_capped(*each.stage.engine, proposals_.spaces().caps()); });
  return capped != nullptr ? capped->expected_seconds() : HUGE_VAL;
}

/// The other trials may have used their budget while they still looked cheaper.
void Trials::compile_what_is_left() {
  for (Proposal& proposal : proposals_) {
    while (proposal.awaits_compiling()) {
      const double best_known = proposals_.best_known_seconds();
      if (proposal.seconds >= best_known && best_known < HUGE_VAL) break;
      if (proposal.stage.search() != nullptr && proposal.seconds >= best_capped_seconds()) break;
      step_compiling(proposal);
    }
  }
}

void Trials::step(Proposal& proposal) {
  const double total_before = proposal.spent() + proposal.seconds;
  const bool was_truncated = is_truncated(proposal.stage, proposals_.spaces().caps());
  try {
    proposal.stage.trial->step(proposal.budget);
  } catch (const LimitError& error) {
    for (Proposal* failed : {&proposal, proposal.hand_over}) {
      if (failed == nullptr) continue;
      *failed = {.stage = proposals_.stage_for(*failed->stage.engine),
                 .after = failed->after,
                 .refusal = error.what()};
    }
    // A cutoff that was meant for it now falls to another.
    if (proposals_.spaces().caps().cutoff > 0) proposals_.price_all();
    return;
  }
  proposal.stage.gates = proposal.stage.trial->gates_left();
  if (const std::optional<Rehearsal> rehearsal = proposal.stage.trial->rehearsal()) {
    proposals_.learn(*proposal.stage.engine, *rehearsal);
    hand_overs_.offer_after(proposal);
    proposals_.price_all();
  } else {
    proposals_.price(proposal);
    hand_overs_.offer_after(proposal);
  }
  // What a first truncation adds to the price is no growth.
  const bool is_comparable = proposal.seconds < HUGE_VAL &&
                             was_truncated == is_truncated(proposal.stage, proposals_.spaces().caps());
  proposal.growth =
      is_comparable ? std::clamp((proposal.spent() + proposal.seconds) / total_before, 1.0, 4.0) : 1;
  // Its rival starts a minute behind, which a lower bound from a short trial would seldom reach.
  proposal.least_growth_to_come =
      proposals_.owns_cutoff(proposal) ? proposal.stage.trial->growth_to_come() : 1;
}

/// Asked only of a trial that has had its share of the budget, since early growth often levels off.
bool Trials::refuse_runaway(Proposal& proposal) const {
  if (proposals_.named() != nullptr || caps_stop_growth(proposal.stage, proposals_.spaces())) return false;
  const auto growth = proposal.stage.trial->runaway_growth(static_cast<double>(proposals_.host_memory()));
  if (!growth) return false;
  proposal.hopeless = Hopeless::Growth;
  proposal.refusal = fmt::format("{}, far too fast for the memory; --engine {} runs it regardless", *growth,
                                 proposal.stage.engine->name());
  proposals_.price(proposal);
  return true;
}

}  // namespace psifos::plan
