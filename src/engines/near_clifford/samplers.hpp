#pragma once

#include <memory>

#include "execute/sampler.hpp"

namespace psifos::near_clifford {

/// One core at fixed rates. Choices that a seed's shots depend on are made at this price.
Pricing fixed_pricing();

/// The cheaper of a table of faults and a tableau for each shot. Throws LimitError, with the reasons of both,
/// if neither is within the request's limits.
std::unique_ptr<Sampler> cheapest_sampler(const record::Circuit& circuit, SamplerRequest request);

}  // namespace psifos::near_clifford
