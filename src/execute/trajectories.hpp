#pragma once

#include "execute/executor.hpp"

namespace psifos {

/// Up to this size, a state vector for each thread is faster than all threads on one.
constexpr std::uint64_t largest_spread_state = 32 << 20;

/// May be called from several threads at once.
using OpeningState = std::function<std::unique_ptr<State>(const StateContext&)>;

/// Runs a noisy region on an engine's pure states, drawing one operator of each channel for each shot.
///
/// Shots share a state up to their first event, and to the end where they have the same events. Where the
/// events fall depends on no angle and no outcome. A shot's row depends only on `request.random` and its
/// number, down to the rounding. Expectations are means over the shots; `request.probabilities` is not used.
Execution follow_trajectories(const Region& region, const OpeningState& opening_state, StateContext context,
                              const Request& request, const ExecutorSettings& settings = {});

/// The same on states that grow. They are given the gates between two looks at them in one call, and each
/// thread has a trajectory of its own for as long as the memory allows. Only this thread calls
/// `opening_state`.
Execution follow_growing_trajectories(const Region& region, const OpeningState& opening_state,
                                      StateContext context, const Request& request,
                                      const ExecutorSettings& settings = {});

/// Whether a checkpoint of growing trajectories holds what was dropped from them too.
inline bool may_truncate(const StateContext& context) {
  return context.tolerance > 0 || context.caps.any();
}

}  // namespace psifos
