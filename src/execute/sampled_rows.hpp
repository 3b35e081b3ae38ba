#pragma once

#include <cstdint>

#include "base/random.hpp"
#include "execute/program.hpp"
#include "execute/sampler.hpp"

namespace psifos {

/// The ShotRange::key of a seed, sweep row and region.
std::uint64_t shot_key(const RandomStream& random);

/// Draws the request's shots on `run.context.space`, with progress and checkpoints. The sampler's rows are
/// the region's whole memory, as `record::lower(source_of(region))` records it.
Execution sample_rows(const RowRun& run, const Sampler& sampler);

}  // namespace psifos
