#include "execute/rehearsal.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "circuit/nesting.hpp"
#include "execute/executor.hpp"
#include "execute/trajectories.hpp"
#include "execute/trajectory_costs.hpp"
#include "execute/watched_state.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

struct OverBudget : std::exception {};
struct SeenEnough : std::exception {};

struct ShotProfile {
  double max_steps = HUGE_VAL;
  double enough_steps = HUGE_VAL;  ///< After these, a state that has stopped growing need not go on.
  double paths = 1;                ///< How many branches the shots have split into so far.
  double steps = 0;
  double steps_undone = 0;  ///< Of those that were begun.
  double repeated_steps = 0;
  double repeated_operations = 0;
  double peak_bytes = 0;
  double collapses = 0;
  double steps_at_growth = 0;  ///< When the state last became clearly larger, and how large.
  double bytes_at_growth = 0;
  double steps_between_looks = HUGE_VAL;
  /// If set, it gives `paths` after some steps, from the product of the outcomes' inverse probabilities.
  std::function<double(double steps, double branches)> paths_after = nullptr;
  double branches = 1;
};

class RehearsedState final : public WatchedState {
 public:
  RehearsedState(std::shared_ptr<State> state, Budget budget, ShotProfile& profile)
      : WatchedState(std::move(state)), budget_(budget), profile_(profile), counted_(inner().operations()) {}

  void apply(std::span<const Gate> gates) override {
    const auto most =
        static_cast<std::size_t>(std::min(profile_.steps_between_looks, static_cast<double>(gates.size())));
    while (!gates.empty()) {
      const auto some = gates.first(std::min(gates.size(), most));
      if (const std::size_t left = inner().advance(some, budget_).size(); left > 0) {
        profile_.steps += static_cast<double>(some.size());
        profile_.steps_undone = static_cast<double>(std::min(left, some.size()));
        throw OverBudget();
      }
      count(static_cast<double>(some.size()));
      gates = gates.subspan(some.size());
    }
  }

  void collapse(Qubit qubit, bool outcome, double probability) override {
    inner().collapse(qubit, outcome, probability);
    ++profile_.collapses;
    profile_.branches /= probability;
    count(1);
    if (counted_ > budget_.operations) throw OverBudget();
  }

  /// Only a merge asks, in place of a measurement and its feedback; or a channel, to draw its operator.
  std::vector<double> expectations(std::span<const PauliString> strings) override {
    ++profile_.collapses;
    count(3);
    return inner().expectations(strings);
  }

  std::unique_ptr<State> clone() override { throw std::logic_error("a single shot needs no copy"); }

 private:
  void count(double steps) {
    const double operations = inner().operations();
    profile_.steps += steps;
    if (profile_.paths_after) profile_.paths = profile_.paths_after(profile_.steps, profile_.branches);
    profile_.repeated_steps += steps * profile_.paths;
    profile_.repeated_operations += (operations - counted_) * profile_.paths;
    profile_.peak_bytes = std::max(profile_.peak_bytes, static_cast<double>(bytes()));
    counted_ = operations;
    if (profile_.steps > profile_.max_steps) throw OverBudget();
    constexpr double clear_growth = 1.25;
    if (profile_.peak_bytes > clear_growth * profile_.bytes_at_growth) {
      profile_.bytes_at_growth = profile_.peak_bytes;
      profile_.steps_at_growth = profile_.steps;
    }
    if (profile_.steps >= std::max(profile_.enough_steps, 2 * profile_.steps_at_growth)) throw SeenEnough();
  }

  Budget budget_;
  ShotProfile& profile_;
  double counted_;
};

/// Exact results follow the unlikely side of a split too, unless it soon becomes negligible.
bool both_sides_last(double probability) {
  constexpr double least_lasting_probability = 1e-3;
  return std::min(probability, 1 - probability) > least_lasting_probability;
}

/// Which shot is taken, and how it counts the branches. Along a typical path, the product of the inverse
/// probabilities is the number of typical paths. The other two count both sides of each split.
enum class Walk : std::uint8_t { Typical, TypicalCountingBoth, EvenOdds };

/// Has `take_shot` run the region's dynamic operations on the state, which it gets from a factory.
template <class TakeShot>
Rehearsal watch_shot(const Region& region, double all_steps, const std::shared_ptr<State>& state,
                     const RehearsalLimits& limits, ShotProfile& profile, const TakeShot& take_shot) {
  const double before = state->operations();
  profile.max_steps = limits.steps;
  // A rehearsal's work is not kept, so that of a long circuit is cut short, and the rest taken to be alike.
  if (region.compact) {
    profile.enough_steps = std::min(all_steps / 16, 0x1p16);
    profile.steps_between_looks = std::min(profile.steps_between_looks, 0x1p12);
  }
  Rehearsal rehearsal;
  try {
    const Budget budget{.operations = before + limits.budget.operations, .bytes = limits.budget.bytes};
    take_shot([&] { return std::make_unique<RehearsedState>(state, budget, profile); });
  } catch (const OverBudget&) {
    rehearsal.complete = false;
  } catch (const SeenEnough&) {
    const double more_steps = std::max(all_steps - profile.steps, 0.0);
    double paths = profile.collapses > 0 ? profile.paths : region.paths;
    if (profile.paths_after) paths = profile.paths_after(profile.steps + more_steps / 2, paths);
    profile.repeated_operations += more_steps * paths * (state->operations() - before) / profile.steps;
    profile.repeated_steps += more_steps * paths;
    profile.steps += more_steps;
  } catch (const InputError&) {
    // The fault lies on this shot's path. The run reports it if one of its own shots goes that way.
  }
  rehearsal.steps = profile.steps;
  rehearsal.paths = std::max(profile.repeated_steps / std::max(profile.steps, 1.0), 1.0);
  rehearsal.operations = profile.repeated_operations;
  rehearsal.peak_bytes = profile.peak_bytes;
  return rehearsal;
}

Region dynamic_alone(Region region) {
  region.gates = {};
  region.measurements = {};
  return region;
}

Rehearsal walk(const Region& region, const std::shared_ptr<State>& state, Branching branching,
               const RehearsalLimits& limits, Walk kind) {
  const FollowedRegion followed(region, branching);
  ShotProfile profile;
  double branches = 1;
  ExecutorSettings settings{.merge_resolution = followed.merge_resolution()};
  settings.on_split = [&](double probability) {
    branches *= kind != Walk::Typical && both_sides_last(probability) ? 2 : 1 / probability;
    profile.paths = std::min(branches, max_paths(region.demand));
  };
  if (kind == Walk::EvenOdds) settings.odds = [](double one) { return both_sides_last(one) ? 0.5 : one; };
  Rehearsal rehearsal =
      watch_shot(region, region.num_dynamic_gates() + region.collapses, state, limits, profile,
                 [&](const StateFactory& make_state) {
                   execute(dynamic_alone(followed.region()), make_state, {.shots = 1}, settings);
                 });
  rehearsal.branches = branches;
  return rehearsal;
}

}  // namespace

Rehearsal rehearse(const Region& region, const std::shared_ptr<State>& state, Branching branching,
                   const RehearsalLimits& limits) {
  // One side of a split in a Loop as a rule leads out of it.
  if (!region.demand.needs_every_branch() || count_of<Loop>(region.dynamic) > 0)
    return walk(region, state, branching, limits, Walk::Typical);
  const std::shared_ptr<State> copy = clone_if_possible(*state);
  if (!copy) return walk(region, state, branching, limits, Walk::Typical);
  const double before = state->operations();
  Rehearsal rehearsal = walk(region, state, branching, limits, Walk::TypicalCountingBoth);
  constexpr double few = 16;
  if (!rehearsal.complete || rehearsal.branches <= few) return rehearsal;

  // The other sides may never split again, as after a flag or a decay. A walk at even odds soon takes one.
  const Rehearsal even = walk(region, copy, branching, limits, Walk::EvenOdds);
  if (!even.complete) return rehearsal;
  constexpr double most_splits = 1 << 10;
  const double most = even.branches * std::min(std::log2(rehearsal.branches), most_splits);
  rehearsal.branches = std::min(rehearsal.branches, most);
  rehearsal.paths = std::min(rehearsal.paths, most);
  rehearsal.operations = std::min(rehearsal.operations, most * (state->operations() - before));
  return rehearsal;
}

double rehearsed_samples(const Region& region) {
  return static_cast<double>(region.demand.shots > 0 ? region.demand.shots : Pricing().noise_samples);
}

Rehearsal rehearse_trajectory(const Region& region, const NoiseLoad& noise,
                              const std::shared_ptr<State>& state, const RehearsalLimits& limits) {
  // Shots leave the shared path all along it, and late gates often cost the most.
  constexpr double looks = 8;
  const double all_steps = noise.steps;
  const double samples = rehearsed_samples(region);
  ShotProfile profile{.steps_between_looks = std::max(all_steps / looks, 64.0)};
  profile.paths_after = [&](double steps, double branches) {
    return std::min(branches + samples * noise.leaving(std::min(steps / all_steps, 1.0)), samples);
  };
  Rehearsal rehearsal =
      watch_shot(region, all_steps, state, limits, profile, [&](const StateFactory& make_state) {
        follow_growing_trajectories(dynamic_alone(region), [&](const StateContext&) { return make_state(); },
                                    {}, {.shots = 1});
      });
  rehearsal.steps -= profile.steps_undone;
  rehearsal.branches = std::min(profile.branches, samples);
  return rehearsal;
}

}  // namespace psifos
