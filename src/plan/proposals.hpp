#pragma once

#include <cmath>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "plan/branch_counts.hpp"
#include "plan/stage.hpp"

namespace psifos::plan {

/// For all of a part's trials together.
constexpr double max_trial_operations = 2e9;
/// Of the best known time: what a trial may spend while most of its work still lies ahead.
constexpr double trial_share = 0.2;

/// A contraction fits any memory, so only its time can rule it out. One that takes longer must be asked for.
constexpr double longest_unasked_contraction = 86400;

/// What no node could do for an engine that was refused.
enum class Hopeless : std::uint8_t { No, Growth, Branches };

/// A way of running a part, while the search is weighing it. Its times are what the search holds them to be
/// worth, and infinite where it cannot run.
struct Proposal {
  Stage stage;
  std::string after = {};
  double input_seconds = 0;
  std::optional<std::string> refusal = {};
  bool deferred = false;  ///< Not yet asked whether it accepts the part.
  Hopeless hopeless = Hopeless::No;
  bool follows_branches = true;
  bool needs_trial = false;  ///< It has no price until one is begun.

  double seconds = HUGE_VAL;          ///< What is still to do, on the best space.
  double seconds_at_caps = HUGE_VAL;  ///< The most that a cap on its size lets a trial's whole work take.
  SpaceKind best_space = SpaceKind::Cpu;
  /// For a trial: its budget so far, and by how much its last step raised the expected total.
  double budget = 0;
  double growth = 1;
  double least_growth_to_come = 1;  ///< That it is charged for, however its last step went.
  Proposal* hand_over = nullptr;

  bool in_trial() const { return stage.trial && !stage.trial->finished(); }
  /// Its trial compiles a sampler or searches for an order, in whole steps. Until it has, its price is only a
  /// guess.
  bool compiles() const {
    return stage.engine->kernel_family() == KernelFamily::Shots || stage.search() != nullptr;
  }
  bool awaits_compiling() const { return in_trial() && compiles() && !refusal; }
  double spent() const { return stage.trial ? stage.trial->operations() * seconds_per_operation : 0; }

  /// Its trial has ended, or has come so near its cap that more of it would tell little.
  bool has_price() const { return !in_trial() || (seconds < HUGE_VAL && seconds_at_caps <= 2 * seconds); }

  /// What it will not pass, as far as is known.
  double sure_seconds() const {
    if (!in_trial() || seconds == HUGE_VAL) return seconds;
    return std::max(seconds, seconds_at_caps);
  }

  /// The further a trial has to go, the longer its growth may last.
  double expected_seconds() const {
    if (!in_trial()) return seconds;
    const double lately = seconds > 4 * spent() ? growth * growth : growth;
    return std::min(seconds * std::max(lately, least_growth_to_come), sure_seconds());
  }

  bool is_overspent(double best_known) const {
    return spent() > trial_share * best_known && seconds > spent();
  }
};

/// The ways of running one part that have been found so far, and their prices.
class Proposals {
 public:
  /// `ceiling` is the time of an alternative, and counts as a known one.
  Proposals(std::shared_ptr<const Part> part, std::uint64_t host_memory, Spaces& spaces, double ceiling);

  const Part& part() const { return *part_; }
  const Region& region() const { return region_; }
  std::uint64_t host_memory() const { return host_memory_; }
  Spaces& spaces() const { return spaces_; }
  double ceiling() const { return ceiling_; }
  Purpose purpose() const { return purpose_; }
  const BranchCounts& branches() const { return branches_; }

  /// Null if the planner may choose.
  const Engine* named() const { return named_; }

  /// Of trials and rehearsals, which run on the host.
  StateContext trial_context() const { return spaces_.context({}, host_memory_, part_->tolerance); }
  double trial_bytes() const;

  /// See `longest_unasked_contraction`.
  bool must_be_asked_for(const Stage& stage, const Estimate& estimate) const;

  /// The engine's turn on the whole part.
  Stage stage_for(const Engine& engine) const;

  /// No proposal ever moves.
  Proposal& add(Proposal proposal) { return all_.emplace_back(std::move(proposal)); }
  auto begin() { return all_.begin(); }
  auto end() { return all_.end(); }

  void price(Proposal& proposal) const;
  void price_at_caps(Proposal& proposal) const;
  void price_all();

  /// Takes in what a rehearsal on one engine says of those that branch alike. They need new prices then.
  void learn(const Engine& engine, const Rehearsal& rehearsal);

  /// The one that looks cheapest of those that pass; null if none has a price.
  template <class Filter>
  Proposal* best(const Filter& filter) {
    return least([&](const Proposal& each) { return filter(each) ? each.expected_seconds() : HUGE_VAL; });
  }

  /// The best time that does not rest on how far a state has yet to grow, leaving out `except`.
  double best_known_seconds(const Proposal* except = nullptr) const;

  Proposal* winner();

  /// Whether the cutoff is meant for it, and another engine could take that over.
  bool owns_cutoff(const Proposal& proposal) const;

 private:
  template <class Seconds>
  Proposal* least(const Seconds& seconds_of) {
    Proposal* found = nullptr;
    double lowest = HUGE_VAL;
    for (Proposal& proposal : all_) {
      if (const double seconds = seconds_of(proposal); seconds < lowest) {
        found = &proposal;
        lowest = seconds;
      }
    }
    return found;
  }

  double start_seconds(SpaceKind kind) const;
  double weighed_seconds(const Stage& stage, const Quote& quoted, bool truncated) const;
  bool leaves_cutoff_to(const Stage& stage, const Proposal& other) const;

  std::shared_ptr<const Part> part_;
  Region region_;
  std::uint64_t host_memory_;
  Spaces& spaces_;
  double ceiling_;
  const Engine* named_;
  Purpose purpose_;
  BranchCounts branches_{*part_, spaces_.options()};
  std::deque<Proposal> all_;
};

}  // namespace psifos::plan
