#pragma once

#include <optional>
#include <string>

#include "checkpoint/scope.hpp"
#include "execute/trial.hpp"
#include "psifos/options.hpp"

namespace psifos {

/// Where and how a region is going to run.
struct Commitment {
  StateContext context;  ///< The host's, but with the memory of `space`.
  SpaceKind space = SpaceKind::Cpu;
  double runs = 1;                  ///< How many regions like it the job has, as a sweep does.
  bool executes = true;             ///< False if the plan is only explained.
  std::optional<Shard> shard = {};  ///< Set if the region is to give only a share of each amplitude's sum.
  checkpoint::Scope checkpoint = {};
};

/// A trial that runs nothing, but searches for a good way to run. It takes whole steps, whose budget is the
/// work of the best other way, and until it is finished its price is only a guess.
class SearchTrial : public Trial {
 public:
  /// For one that has been chosen: searches as long as that pays, and changes its estimate. Throws LimitError
  /// if no way fits the memory.
  virtual void commit(const Commitment& commitment) = 0;

  /// Names the way in which its sums are cut for shards, which must all agree. Empty if they are whole.
  virtual std::string sharing() const = 0;

 protected:
  using Trial::Trial;
};

}  // namespace psifos
