#pragma once

#include <functional>

#include "run/task.hpp"

/// How a run keeps to its time, and survives its end.
namespace psifos {

/// Seconds since 1970 at which the batch job ends, if that is known and still to come.
std::optional<double> read_job_end(const Callbacks& callbacks);

/// Throws LimitError if work of this estimate, or a shard's share of it, would outlast the task's job.
void require_time_in_job(const Task& task, double seconds);

/// Calls `perform` with the task tied to its checkpoint, and delivers the result. The task's seed gives way
/// to the checkpoint's unless it was demanded.
Result perform_resumably(Task task, bool seed_demanded, const Callbacks& callbacks,
                         const std::function<Result(const Task&)>& perform);

}  // namespace psifos
