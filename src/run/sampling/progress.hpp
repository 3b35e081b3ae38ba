#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "base/deadline.hpp"
#include "result/shard_range.hpp"
#include "run/callbacks.hpp"

namespace psifos {

/// Turns what ShotWatch::reached is told into a share of some shots that never falls.
class ShotProgress {
 public:
  ShotProgress(shard::Range shots, const Deadline& deadline) : shots_(shots), deadline_(deadline) {}

  /// Throws LimitError at the deadline.
  void report(double shot, const Callbacks& callbacks) {
    const double drawn = shot - static_cast<double>(shots_.first);
    if (shots_.count > 0) done_ = std::clamp(drawn / static_cast<double>(shots_.count), done_, 1.0);
    callbacks.progress(done_);
    if (deadline_.has_passed())
      deadline_.check(fmt::format("with about {:.0f}% of the shots drawn", 100 * done_));
  }

 private:
  shard::Range shots_;
  Deadline deadline_;
  double done_ = 0;
};

}  // namespace psifos
