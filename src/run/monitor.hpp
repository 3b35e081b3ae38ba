#pragma once

#include <functional>
#include <optional>

#include "base/final_limit_error.hpp"
#include "base/stopwatch.hpp"

namespace psifos {

/// A group is far behind its estimate, and another way could still finish in time.
class Overrun : public LimitError {
 public:
  using LimitError::LimitError;
};

/// Turns the engines' ticks into progress, and holds the run to its time limit.
class Monitor {
 public:
  Monitor(std::function<void(double)> progress, std::optional<double> time_limit)
      : progress_(std::move(progress)), time_limit_(time_limit) {}

  /// `later_seconds` is the estimate for all other groups to come, and `rival_seconds` that of another way
  /// to run this one.
  void begin_group(double seconds, double later_seconds, std::optional<double> rival_seconds);

  /// While a group is planned again, it cannot overrun.
  void drop_rival() { rival_seconds_.reset(); }

  /// Progress within a stage follows the `gates` that all shots share, and then its branches, whose work is
  /// that of `branch_gates`.
  void begin_stage(double seconds, double gates, double branch_gates = 0);

  void gates_done(double gates);
  void branches_done(double share);

  bool is_out_of_time() const { return time_limit_ && clock_.seconds() > *time_limit_; }

 private:
  void check_time(double group_share) const;
  void report();

  std::function<void(double)> progress_;
  std::optional<double> time_limit_;
  Stopwatch clock_;

  double shown_ = 0;  ///< Never goes back, even if a group is planned again.
  double shown_at_group_ = 0;
  double group_began_ = 0;
  double group_seconds_ = 0;
  double later_seconds_ = 0;
  std::optional<double> rival_seconds_;
  double earlier_stage_seconds_ = 0;
  double stage_seconds_ = 0;
  double share_per_gate_ = 0;
  double branch_share_ = 0;
  double stage_share_ = 0;
};

}  // namespace psifos
