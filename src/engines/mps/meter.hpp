#pragma once

#include <exception>
#include <optional>
#include <utility>

#include "checkpoint/stream.hpp"
#include "engines/mps/split.hpp"
#include "execute/state.hpp"

namespace psifos::mps {

/// Thrown in a trial by a step that the budget does not cover, before the step changes anything.
struct BudgetSpent : std::exception {};

/// Keeps a state's accounts: work, memory, and the error that truncation has caused.
class Meter {
 public:
  explicit Meter(StateContext context) : context_(std::move(context)) {}

  const StateContext& context() const { return context_; }
  void set_context(StateContext context) { context_ = std::move(context); }
  double operations() const { return operations_; }
  bool truncating() const { return context_.tolerance > 0; }

  /// While a budget is set, `charge` throws BudgetSpent in place of LimitError. Returns the one before.
  std::optional<Budget> set_budget(const std::optional<Budget>& budget) {
    return std::exchange(budget_, budget);
  }

  /// Throws as `charge` would, but charges nothing.
  void require_budget(double operations, double bytes) const;

  /// Accounts for a step before it is taken, and ticks when one is due. `bytes` is the step's peak.
  void charge(double operations, double bytes);

  /// The cost of splitting an array of this shape, with that of loading LAPACK if it is the first to need it.
  double price_split(double rows, double columns, bool may_truncate) const;

  /// Lets each of the following splits spend this share of the tolerance that is left.
  void allow_share(double share) { share_ = share; }

  /// A split that may truncate, and that leaves the norm as it was. The array must hold the whole norm of
  /// the state: only then is the dropped weight the distance that the state moves.
  Split truncating_split(Array array, Side heavy);

  /// A bound on the 2-norm distance that truncation has moved the state.
  double error() const { return error_; }

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  StateContext context_;
  std::optional<Budget> budget_;
  double operations_ = 0;
  double next_tick_ = 0;
  double share_ = 0;
  double error_ = 0;
  bool lapack_paid_ = false;
};

/// The work between two ticks.
constexpr double operations_per_tick = 2e7;

}  // namespace psifos::mps
