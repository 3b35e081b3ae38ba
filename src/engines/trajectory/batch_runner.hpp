#pragma once

#include "engines/trajectory/batch_code.hpp"
#include "execute/ensemble.hpp"

namespace psifos::trajectory {

/// Finishes the ensemble's shots, many side by side, within `memory_limit` on the context's space.
void follow_in_batches(const BatchCode& batch, Ensemble& all, const StateContext& context,
                       std::uint64_t memory_limit);

}  // namespace psifos::trajectory
