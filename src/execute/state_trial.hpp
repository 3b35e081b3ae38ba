#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "execute/trajectory_costs.hpp"
#include "execute/trial.hpp"

namespace psifos {

/// What a trial needs of an engine whose states grow. See GrowingEngine.
struct GrowthModel {
  Branching branching = Branching::ByOutcome;
  std::function<std::unique_ptr<State>()> make_state;
  std::function<Estimate(const State&, const Region&, const Pricing&)> estimate_from;
  std::function<double(const State&, std::span<const Gate> all, std::span<const Gate> left)> forecast_bytes;
};

/// A trial on a state that grows. The opening gates are applied for good. The dynamic operations are then
/// rehearsed with one shot, on a copy. Its state is on the host, whatever placement is priced.
class StateTrial final : public Trial {
 public:
  StateTrial(Region region, double max_bytes, GrowthModel model);

  bool finished() const override {
    return gates_left().empty() && (region_.dynamic.empty() || rehearsal_.has_value());
  }
  std::span<const Gate> gates_left() const override { return left_ ? *left_ : region_.gates; }
  double operations() const override { return operations_; }
  std::uint64_t bytes() const override { return state_ ? state_->bytes() : 0; }
  void release_memory() override;
  std::optional<Rehearsal> rehearsal() const override { return noise_ ? std::nullopt : rehearsal_; }
  Estimate estimate(const Region& region, const Pricing& pricing) const override;

  bool has_truncated() const { return has_truncated_; }

  /// The state, to which `gates_left()` are still to be applied. Later calls make it anew, step by step.
  std::unique_ptr<State> take_state();

 private:
  double all_steps() const override { return Trial::all_steps() + noisy_steps(); }
  double noisy_steps() const { return noise_ ? noise_->steps : 0; }
  double forecast_bytes() const override;
  void work(const Budget& budget) override;
  void rehearse_dynamic(const Budget& allowed);
  void rehearse_noise(const NoiseLoad& noise, const Budget& allowed);
  Estimate estimate_trajectories(const NoiseLoad& noise, const Region& region, const Pricing& pricing) const;
  double least_seconds_of_trajectory(const Region& region, const Pricing& pricing) const;
  std::span<const Gate> gates_ahead() const;
  const State* latest_state() const { return rehearsed_ ? rehearsed_.get() : state_.get(); }
  double seconds_for(double operations, const Pricing& pricing) const;
  Estimate estimate_on(const State* state, const Region& region, const Pricing& pricing) const;

  GrowthModel model_;
  std::optional<NoiseLoad> noise_;
  std::unique_ptr<State> state_;
  std::vector<Budget> opening_budgets_;  ///< Of the steps that made the state.
  std::optional<std::vector<Gate>> left_;
  std::optional<Rehearsal> rehearsal_;
  /// Where the rehearsal ended, or where that of a compact or noisy region went over its budget.
  std::shared_ptr<State> rehearsed_;
  double operations_ = 0;
  bool has_truncated_ = false;
  double least_operations_left_ = 0;  ///< Known from a budget that was not enough.
};

}  // namespace psifos
