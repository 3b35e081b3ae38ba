#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "shard/membership.hpp"

/// Probabilities and expectations from the shards of a run that is not a sweep.
///
/// What a shard computed without sampling is taken as it is. The tallies of shards that were planned alike
/// add up to the one job's. Other shards' own estimates are averaged by their numbers of samples.
namespace psifos::shard {

/// Sets `probabilities` and `sampling_error`, where the job has them. The shots must have been joined.
void join_probabilities(const Members& members, Outputs& outputs, std::uint64_t memory,
                        const std::function<void()>& tick);

/// With their gradients.
std::vector<Expectation> join_expectations(const Members& members);

}  // namespace psifos::shard
