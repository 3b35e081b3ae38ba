#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "result/named_shard.hpp"
#include "result/tallies.hpp"
#include "run/callbacks.hpp"

namespace psifos::shard {

/// What one job with the shards' seed gives. They may come in any order. If their plans or builds differ, it
/// is an equally valid sample, and a warning and a note in the plan say so.
///
/// Shots keep their order if every shard still has it; shards from files give Outputs::counts. `memory`
/// limits the table of probabilities, by default to what is available.
///
/// Throws InputError, naming the shard, if one is missing, repeated, foreign or damaged.
Result merge(std::span<const NamedShard> shards, const Callbacks& callbacks = {},
             std::optional<std::uint64_t> memory = {});

/// The same for the tallies of `detect`.
TallyResult merge(std::span<const NamedTallies> shards, const Callbacks& callbacks = {});

}  // namespace psifos::shard
