#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engines/near_clifford/state_costs.hpp"
#include "execute/sampler.hpp"
#include "execute/trial.hpp"

namespace psifos::near_clifford {

/// Finds how a region is best run, once for all the planner's quotes and for the run. Its first step looks at
/// the first gates, and its second compiles. Until then its price is a guess. The budget of a step is the
/// work, on one core, that a sampler has to beat.
class CompilingTrial final : public Trial {
 public:
  CompilingTrial(const Region& region, StateContext context, double max_bytes);

  bool finished() const override { return sampler_ != nullptr || state_costs_.has_value(); }
  std::span<const Gate> gates_left() const override { return region_.gates; }
  double operations() const override { return operations_; }
  std::uint64_t bytes() const override { return bytes_; }
  std::optional<Rehearsal> rehearsal() const override {
    return state_costs_ ? state_costs_->rehearsal() : std::nullopt;
  }
  Estimate estimate(const Region& region, const Pricing& pricing) const override;

  /// Null if the region is to run on states.
  const Sampler* sampler() const { return sampler_.get(); }

  /// What pricing the states has found of the region's channels.
  const StabilizerNoise& mixtures() const { return mixtures_; }

 private:
  void work(const Budget& budget) override;
  void compile(double seconds_to_beat);
  void price_states(const Budget& budget);
  Estimate guess(const Pricing& pricing) const;

  StateContext context_;
  double shots_;
  NoiseCounts noise_;
  StabilizerNoise mixtures_;
  std::optional<ActiveGuess> active_;  ///< Set by the first step.
  std::unique_ptr<Sampler> sampler_;
  std::string why_no_sampler_;
  std::optional<StateCosts> state_costs_;
  double operations_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace psifos::near_clifford
