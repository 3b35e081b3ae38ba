#pragma once

#include <fmt/core.h>

#include "base/units.hpp"
#include "run/callbacks.hpp"

namespace psifos {

/// A longer job, on any engine, tells its estimate before it starts.
constexpr double longest_untold_seconds = 600;

inline void tell_long_estimate(const Callbacks& callbacks, double seconds) {
  if (seconds <= longest_untold_seconds) return;
  callbacks.warning(fmt::format("the whole job is estimated to take {}", format_seconds(seconds)));
}

/// The search for an order of contraction lasts in proportion to the job, so it is told of too.
inline void tell_long_search(const Callbacks& callbacks, double seconds) {
  if (seconds <= longest_untold_seconds) return;
  callbacks.warning(fmt::format(
      "the whole job looks like {} of work; a search for a faster order of contraction comes first",
      format_seconds(seconds)));
}

}  // namespace psifos
