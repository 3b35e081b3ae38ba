#pragma once

#include <span>

#include "engines/mps/state.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"

namespace psifos::mps {

/// The cost of a region on a state whose bonds stay as they are.
Estimate estimate_from(const MpsState& state, const Region& region, const Pricing& pricing);

/// The cost of a region if each gate widens every bond that it spans, up to `pricing.caps.max_bond`.
Estimate estimate_at_cap(const Region& region, const Pricing& pricing);

/// See GrowingEngine::forecast_bytes.
double forecast_bytes(const MpsState& state, std::span<const Gate> all, std::span<const Gate> left);

}  // namespace psifos::mps
