#pragma once

#include "plan/hand_overs.hpp"
#include "plan/proposals.hpp"

namespace psifos::plan {

/// Finds the prices that show only by running, and shares one budget among the trials.
class Trials {
 public:
  Trials(Proposals& proposals, HandOvers& hand_overs) : proposals_(proposals), hand_overs_(hand_overs) {}

  /// Begins those that are missing, and takes them as far as pays. A later call goes on from there.
  void run();

 private:
  void start();
  void advance();
  double best_capped_seconds() const;
  void compile_what_is_left();
  void step(Proposal& proposal);
  void step_compiling(Proposal& proposal);
  bool refuse_runaway(Proposal& proposal) const;
  bool has_outgrown_host(const Proposal& proposal) const;

  Proposals& proposals_;
  HandOvers& hand_overs_;
  int growing_ = 0;  ///< How many share the budget.
  double budgets_ = 0;
};

}  // namespace psifos::plan
