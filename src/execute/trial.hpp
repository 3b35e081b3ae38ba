#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"
#include "execute/rehearsal.hpp"
#include "execute/state.hpp"

namespace psifos {

/// The beginning of a region's run, on an engine whose cost shows only by running. The planner advances it in
/// steps that are bounded in operations, never by a clock, so that plans repeat. Its work is kept.
class Trial {
 public:
  virtual ~Trial() = default;

  /// Works until `operations` have been spent in all. Throws LimitError if the engine gives up.
  void step(double operations);

  /// Whether the whole cost is known.
  virtual bool finished() const = 0;

  virtual std::span<const Gate> gates_left() const = 0;

  /// Spent in its steps, like `clock_seconds`.
  virtual double operations() const = 0;
  double clock_seconds() const { return clock_seconds_; }

  /// What it holds now.
  virtual std::uint64_t bytes() const = 0;

  /// Frees what it can make again if it is run.
  virtual void release_memory() {}

  /// Set once it has rehearsed the dynamic operations to their end.
  virtual std::optional<Rehearsal> rehearsal() const { return std::nullopt; }

  /// The rest of `region`, whose gates are `gates_left()` or none. Unless finished, it is a lower bound.
  virtual Estimate estimate(const Region& region, const Pricing& pricing) const = 0;

  /// Says how it has grown, if going on like that would take it far past `memory` bytes.
  std::optional<std::string> runaway_growth(double memory) const;

  /// How many times its present size it would end at, if it went on growing as it has lately.
  double growth_to_come() const;

 protected:
  /// Where a step ended.
  struct Milestone {
    Budget budget;
    double gates_left = 0;  ///< Of `all_steps()`.
    double bytes = 0;
  };

  /// `max_bytes` bounds the memory during the trial.
  Trial(Region region, double max_bytes) : region_(std::move(region)), max_bytes_(max_bytes) {}

  /// The gates, or steps of its own, that it has in all.
  virtual double all_steps() const { return static_cast<double>(region_.gates.size()); }

  /// What the engine itself expects the state to grow to; zero if it cannot tell.
  virtual double forecast_bytes() const { return 0; }

  virtual void work(const Budget& budget) = 0;

  Region region_;
  std::vector<Milestone> milestones_;

 private:
  /// The last milestone at which it was clearly smaller; null if there is none, or no gate is left.
  const Milestone* before_growth() const;

  double max_bytes_;
  double clock_seconds_ = 0;
};

}  // namespace psifos
