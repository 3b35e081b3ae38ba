#pragma once

#include <exception>
#include <optional>
#include <utility>

#include "checkpoint/stream.hpp"
#include "engines/mps/costs.hpp"
#include "execute/state.hpp"

namespace psifos::mps {

/// Thrown in a trial by a step that the budget does not cover, before the step changes anything.
struct BudgetSpent : std::exception {};

/// Keeps a state's accounts of work and memory.
class Meter {
 public:
  explicit Meter(StateContext context) : context_(std::move(context)) {}

  const StateContext& context() const { return context_; }
  void move_to(const StateContext& context) { context_ = context; }
  double operations() const { return operations_; }

  /// While a budget is set, `charge` throws BudgetSpent in place of LimitError. Returns the one before.
  std::optional<Budget> set_budget(const std::optional<Budget>& budget) {
    return std::exchange(budget_, budget);
  }
  bool has_budget() const { return budget_.has_value(); }

  /// Whether `charge` would pass.
  bool covers(double operations, double bytes) const;

  /// Accounts for a step before it is taken, and ticks when one is due. `bytes` is the step's peak.
  void charge(double operations, double bytes);

  /// Gives back what a factoring of this price has saved, whose matrix had sectors.
  void refund(double operations, double density);

  /// What factorings have cost lately, as a share of their price.
  double density() const { return recent_price_ > 0 ? recent_cost_ / recent_price_ : 1; }

  /// The cost of loading LAPACK, if this is the first step that needs it.
  double price_loading(bool needs_lapack) const;

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);
  void load_released(double operations, bool lapack_paid);

 private:
  StateContext context_;
  std::optional<Budget> budget_;
  double operations_ = 0;
  double next_tick_ = 0;
  double recent_price_ = 0;
  double recent_cost_ = 0;
  bool lapack_paid_ = false;
};

}  // namespace psifos::mps
