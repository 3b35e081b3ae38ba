#pragma once

#include "run/callbacks.hpp"
#include "run/sampling/shot_sink.hpp"

namespace psifos {

/// Draws Options::shots, or a shard's share of them, into the sink, and keeps to the time limit and the
/// checkpoint. The task's seed gives way to the checkpoint's unless it was demanded. The result has the seed,
/// the plan, the times and a shard's record.
Result sample_whole_job(SamplingTask task, bool seed_demanded, double seconds_spent, ShotSink& sink,
                        const Callbacks& callbacks);

/// The plan alone.
Result plan_whole_job(SamplingTask task, bool tallied, const ShotWatch& watch);

}  // namespace psifos
