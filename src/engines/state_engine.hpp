#pragma once

#include <memory>
#include <optional>

#include "engines/engine.hpp"
#include "execute/methods.hpp"

namespace psifos {

/// An engine that keeps a State. That is all it need supply: dynamic circuits, every output and checkpoints
/// follow from it.
class StateEngine : public Engine {
 public:
  /// The state that the region starts from, with no gate applied. It may look ahead in the region, for a
  /// qubit order or a cut.
  virtual std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const = 0;

  virtual Branching branching() const { return Branching::Merging; }

  /// In single precision, rounding would hide a difference between branches that adds up over many merges.
  Branching branching_in(Precision precision) const {
    const bool is_coarse = kernel_family() == KernelFamily::Amplitudes && precision == Precision::Single;
    return is_coarse && branching() == Branching::Merging ? Branching::ByOutcome : branching();
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override;

 protected:
  /// `make_state`, or the state of the region's trial, which it moves to where the region runs.
  StateMaker state_maker() const;
};

/// One whose state grows as gates are applied, so that its cost is found by a trial, through State::advance.
/// With `noise_channels` in its repertoire it draws trajectories, and its states are given Kraus operators.
class GrowingEngine : public StateEngine {
 public:
  /// The cost of the region on one of its states, if that stays the size it is now.
  virtual Estimate estimate_from(const State& state, const Region& region, const Pricing& pricing) const = 0;

  /// The bytes that a state will grow to, which has had `all` gates but those `left`. Zero if its own growth
  /// so far tells as much as the gates do.
  virtual double forecast_bytes(const State& /*state*/, std::span<const Gate> /*all*/,
                                std::span<const Gate> /*left*/) const {
    return 0;
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const final;
  std::unique_ptr<Trial> begin_trial(const Region& region, const StateContext& context,
                                     double max_bytes) const final;
  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override;
};

}  // namespace psifos
