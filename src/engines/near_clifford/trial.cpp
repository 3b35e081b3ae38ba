#include "engines/near_clifford/trial.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/final_limit_error.hpp"
#include "circuit/record/lower.hpp"
#include "engines/near_clifford/samplers.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::near_clifford {
namespace {

/// With noise, probabilities are the frequencies of shots.
bool needs_only_shots(const Region& region) {
  return !region.demand.observables && !region.demand.small_outputs &&
         (region.noisy || !region.demand.probabilities);
}

double frame_bytes(const Region& region) {
  return 0.5 * region.num_qubits * region.num_qubits;
}

}  // namespace

CompilingTrial::CompilingTrial(const Region& region, StateContext context, double max_bytes)
    : Trial(region, max_bytes),
      context_(std::move(context)),
      shots_(static_cast<double>(region.demand.shots > 0 ? region.demand.shots : Pricing().noise_samples)) {}

void CompilingTrial::work(const Budget& budget) {
  if (!active_) {
    require_memory(context_, frame_bytes(region_), "the Clifford frame");
    noise_ = count_noise(region_);
    active_ = guess_active_work(region_, shots_ * std::min(noise_.errors, 1.0), context_);
    return;
  }
  // A close call on such a circuit is within the error of the prices, and goes to the engines made for it.
  constexpr double clear_gain = 4;
  double seconds_to_beat =
      budget.operations * seconds_per_operation / (active_->is_far_from_clifford ? clear_gain : 1);
  if (!needs_only_shots(region_)) return price_states(budget);
  // Without noise or collapses, all shots come from one state, which may well be quicker.
  if (!region_.noisy && region_.collapses == 0) {
    price_states(budget);
    seconds_to_beat = std::min(seconds_to_beat, state_costs_->estimate(region_, fixed_pricing()).seconds);
  }
  compile(seconds_to_beat);
  if (sampler_) {
    state_costs_.reset();
  } else if (!state_costs_) {
    price_states(budget);
  } else {
    why_no_sampler_.clear();
  }
}

void CompilingTrial::compile(double seconds_to_beat) try {
  record::Lowered lowered = record::lower(record::source_of(region_));
  why_no_sampler_ = std::move(lowered.refusal);
  if (!lowered.circuit) return;
  // The limit is rounded, so that the sampler does not follow every change in the free memory.
  sampler_ = cheapest_sampler(*lowered.circuit, {.shots = shots_,
                                                 .memory_limit = std::bit_floor(context_.memory_limit),
                                                 .seconds_to_beat = seconds_to_beat,
                                                 .tick = [this] { context_.tick(0); }});
  const Estimate compiling = sampler_->estimate(0, false, fixed_pricing());
  operations_ = compiling.seconds / seconds_per_operation;
  bytes_ = static_cast<std::uint64_t>(compiling.bytes.host);
} catch (const FinalLimitError&) {
  throw;
} catch (const LimitError& error) {
  why_no_sampler_ = error.what();
}

void CompilingTrial::price_states(const Budget& budget) {
  constexpr double share_for_rehearsal = 0.05;
  constexpr double most_for_rehearsal = 5e8;
  state_costs_.emplace(region_, mixtures_, context_)
      .rehearse(region_, context_,
                {std::min(share_for_rehearsal * budget.operations, most_for_rehearsal), budget.bytes});
}

/// However far from Clifford a circuit looks, measuring early may still help, so the guess for its active
/// state stays within what is worth a try where every other way is slow.
Estimate CompilingTrial::guess(const Pricing& pricing) const {
  constexpr double most_active_operations = 4e9;
  const auto words = static_cast<double>(words_for(region_.num_qubits));
  const double readings = region_.collapses + static_cast<double>(region_.measurements.size());
  const double compiling = 2e5 + frame_bytes(region_) + region_.num_gates() * (300 + 8 * words) +
                           readings * (500 + region_.num_qubits * words / 4) + 1000 * noise_.channels +
                           noise_.recognising;
  const double drawing =
      needs_only_shots(region_) ? shots_ * (2 + region_.num_bits / 32.0 + 10 * noise_.errors) : 0;
  const double shared =
      std::min(active_.value_or(ActiveGuess()).operations, most_active_operations) + compiling;
  const double at_once = pricing.placement.kind == SpaceKind::Gpu ? 100 : pricing.threads;
  return {.seconds = seconds_per_operation * (shared + drawing / at_once),
          .reason = "not compiled",
          .samples_noise = region_.noisy};
}

Estimate CompilingTrial::estimate(const Region& region, const Pricing& pricing) const {
  if (sampler_) {
    Estimate estimate = sampler_->estimate(shots_, false, pricing);
    estimate.seconds =
        std::max(estimate.seconds - operations_ * seconds_per_operation, pricing.space.pass_seconds);
    estimate.samples_noise = region.noisy;
    estimate.follows_branches = false;
    return estimate;
  }
  Estimate estimate = state_costs_ ? state_costs_->estimate(region, pricing) : guess(pricing);
  if (!why_no_sampler_.empty()) estimate.reason += ", and no compiled sampler: " + why_no_sampler_;
  if (pricing.placement.kind == SpaceKind::Gpu && (state_costs_ || !needs_only_shots(region)))
    estimate.obstacle = "this engine runs only compiled samplers on a GPU";
  return estimate;
}

}  // namespace psifos::near_clifford
