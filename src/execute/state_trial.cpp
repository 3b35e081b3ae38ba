#include "execute/state_trial.hpp"

#include <algorithm>
#include <utility>

namespace psifos {
namespace {

Region without_dynamic(Region region) {
  region.dynamic = {};
  region.dynamic_gates = {};
  region.collapses = 0;
  return region;
}

void allow_for_peak(const Rehearsal& rehearsal, const Pricing& pricing, Estimate& estimate) {
  double& bytes = estimate.bytes[pricing.placement.state_pool()];
  bytes = std::max(bytes, rehearsal.peak_bytes);
}

}  // namespace

StateTrial::StateTrial(Region region, double max_bytes, GrowthModel model)
    : Trial(std::move(region), max_bytes), model_(std::move(model)), state_(model_.make_state()) {
  if (region_.noisy) noise_.emplace(region_);
}

void StateTrial::work(const Budget& budget) {
  if (!gates_left().empty()) {
    const double before = state_->operations();
    left_ = state_->advance(gates_left(), budget);
    operations_ = state_->operations();
    const bool stuck = !left_->empty() && operations_ - before < (budget.operations - before) / 16;
    least_operations_left_ = stuck ? budget.operations - operations_ : 0;
    has_truncated_ = state_->truncation_error() > 0;
    opening_budgets_.push_back(budget);
    milestones_.push_back(
        {budget, static_cast<double>(left_->size()) + noisy_steps(), static_cast<double>(state_->bytes())});
  }
  if (!gates_left().empty() || finished()) return;
  if (noise_) return rehearse_noise(*noise_, budget);
  rehearse_dynamic(budget);
}

void StateTrial::rehearse_dynamic(const Budget& allowed) {
  const std::shared_ptr<State> copy = state_->clone();
  const double before = copy->operations();
  const Rehearsal rehearsal = rehearse(region_, copy, model_.branching, {.budget = allowed});
  operations_ += copy->operations() - before;
  has_truncated_ = has_truncated_ || copy->truncation_error() > 0;
  // Later steps are taken to cost half as much as those so far, since conditions may skip some.
  const double all_steps = region_.num_dynamic_gates() + region_.collapses;
  const double times = std::max(all_steps / (2 * std::max(rehearsal.steps, 1.0)), 1.0);
  least_operations_left_ = rehearsal.complete ? 0
                                              : times * allowed.operations *
                                                    std::min(rehearsal.branches, max_paths(region_.demand));
  rehearsed_ = rehearsal.complete || region_.compact ? copy : nullptr;
  if (rehearsal.complete) rehearsal_ = rehearsal;
}

void StateTrial::rehearse_noise(const NoiseLoad& noise, const Budget& allowed) {
  rehearsed_.reset();
  rehearsed_ = state_->clone();
  const double before = rehearsed_->operations();
  const Rehearsal rehearsal = rehearse_trajectory(region_, noise, rehearsed_, {.budget = allowed});
  operations_ += rehearsed_->operations() - before;
  has_truncated_ = has_truncated_ || rehearsed_->truncation_error() > 0;
  if (rehearsal.complete) rehearsal_ = rehearsal;
  // Later steps cost no less than those so far, but conditions may skip some.
  const double times = std::max(noise.steps / (2 * std::max(rehearsal.steps, 1.0)), 1.0);
  least_operations_left_ = rehearsal.complete ? 0 : times * allowed.operations;
  const double steps_left = rehearsal.complete ? 0 : std::max(noise.steps - rehearsal.steps, 1.0);
  milestones_.push_back({allowed, steps_left, static_cast<double>(rehearsed_->bytes())});
}

/// Of a noisy region's dynamic gates: about those that the last rehearsal did not reach.
std::span<const Gate> StateTrial::gates_ahead() const {
  const std::span<const Gate> all = region_.dynamic_gates;
  if (!rehearsed_) return all;
  const double share = std::min(milestones_.back().gates_left / std::max(noisy_steps(), 1.0), 1.0);
  return all.last(static_cast<std::size_t>(share * static_cast<double>(all.size())));
}

double StateTrial::forecast_bytes() const {
  if (noise_ && rehearsed_ && !region_.compact)
    return model_.forecast_bytes(*rehearsed_, region_.dynamic_gates, gates_ahead());
  return state_ ? model_.forecast_bytes(*state_, region_.gates, gates_left()) : 0;
}

/// A state that was released is priced as a new one.
Estimate StateTrial::estimate_on(const State* state, const Region& region, const Pricing& pricing) const {
  return state != nullptr ? model_.estimate_from(*state, region, pricing)
                          : model_.estimate_from(*model_.make_state(), region, pricing);
}

/// A state counts its operations as one core would do them. The engine's prices for the region's gates show
/// how much faster they are at a placement.
double StateTrial::seconds_for(double operations, const Pricing& pricing) const {
  const double on_one_core = operations * seconds_per_operation;
  if (operations == 0 || (pricing.placement.kind == SpaceKind::Cpu && pricing.threads == 1))
    return on_one_core;
  Pricing one_core = pricing;
  one_core.space = pricing.host;
  one_core.placement = {};
  one_core.threads = 1;
  const State* state = latest_state();
  Region work{.num_qubits = region_.num_qubits, .gates = gates_left(), .noisy = region_.noisy};
  if (work.gates.empty()) work.gates = region_.dynamic_gates;
  const double alone = estimate_on(state, work, one_core).seconds;
  return alone > 0 ? on_one_core * estimate_on(state, work, pricing).seconds / alone : on_one_core;
}

/// On one thread, if the state grows no further than it has in the trial.
double StateTrial::least_seconds_of_trajectory(const Region& region, const Pricing& pricing) const {
  const Region gates{.num_qubits = region.num_qubits, .gates = gates_ahead(), .noisy = true};
  const double at_this_size = region.gate_weight * estimate_on(latest_state(), gates, pricing).seconds;
  return std::max(at_this_size, rehearsed_ ? seconds_for(least_operations_left_, pricing) : 0);
}

Estimate StateTrial::estimate_trajectories(const NoiseLoad& noise, const Region& region,
                                           const Pricing& pricing) const {
  const TrajectoryCosts costs(region, noise, pricing);
  const Pricing each = costs.on_one_thread();
  Region endings = without_dynamic(costs.as_paths());
  const double paths = std::exchange(endings.paths, costs.endings(rehearsal_ ? rehearsal_->branches : 1));
  Estimate estimate = estimate_on(latest_state(), endings, each);
  if (rehearsal_) {
    estimate.seconds +=
        seconds_for(rehearsal_->operations * paths / costs.paths(rehearsed_samples(region_)), each);
    allow_for_peak(*rehearsal_, pricing, estimate);
  } else {
    // The measurements may all be certain, so only the noise is sure to make paths.
    const double least_paths = 1 + static_cast<double>(pricing.noise_samples) * noise.share_alone();
    estimate.seconds = std::max(estimate.seconds + least_paths * least_seconds_of_trajectory(region, each),
                                seconds_for(least_operations_left_, each));
  }
  return costs.side_by_side(std::move(estimate));
}

Estimate StateTrial::estimate(const Region& region, const Pricing& pricing) const {
  if (noise_ && region.noisy) return estimate_trajectories(*noise_, region, pricing);
  if (rehearsal_ && !region.dynamic.empty()) {
    Estimate estimate = estimate_on(rehearsed_.get(), without_dynamic(region), pricing);
    estimate.seconds += seconds_for(rehearsal_->operations, pricing);
    allow_for_peak(*rehearsal_, pricing, estimate);
    return estimate;
  }
  const State* state = rehearsed_ && !region.dynamic.empty() ? rehearsed_.get() : state_.get();
  Estimate estimate = estimate_on(state, region, pricing);
  if (!region.gates.empty() || !region.dynamic.empty()) {
    estimate.seconds = std::max(estimate.seconds, seconds_for(least_operations_left_, pricing));
  }
  return estimate;
}

void StateTrial::release_memory() {
  rehearsed_.reset();
  state_.reset();
}

std::unique_ptr<State> StateTrial::take_state() {
  std::unique_ptr<State> state = std::exchange(state_, nullptr);
  release_memory();
  if (state) return state;
  state = model_.make_state();
  std::optional<std::vector<Gate>> left;
  for (const Budget& budget : opening_budgets_) left = state->advance(left ? *left : region_.gates, budget);
  return state;
}

}  // namespace psifos
