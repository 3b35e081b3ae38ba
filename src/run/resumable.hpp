#pragma once

#include <filesystem>
#include <functional>

#include "checkpoint/contents.hpp"
#include "checkpoint/pace.hpp"
#include "run/fingerprint.hpp"
#include "run/task.hpp"

/// How a run keeps to its time, and survives its end.
namespace psifos {

/// Seconds since 1970 at which the batch job ends, if that is known and still to come.
std::optional<double> read_job_end(const Callbacks& callbacks);

/// Throws LimitError if work of this estimate, or a shard's share of it, would outlast the task's job.
void require_time_in_job(const Task& task, double seconds);

/// The same for work that is all this process's.
void require_time_before(double job_end, double seconds);

/// What a checkpoint for these options is opened with.
std::filesystem::path checkpoint_file(const Options& options);
checkpoint::Records checkpoint_marks(const Options& options, std::vector<Mark> fingerprint);
checkpoint::Times checkpoint_times(const Options& options, std::optional<double> time_limit,
                                   std::optional<double> job_end);

/// Calls `perform` with the task tied to its checkpoint, and delivers the result. The task's seed gives way
/// to the checkpoint's unless it was demanded.
Result perform_resumably(Task task, bool seed_demanded, const Callbacks& callbacks,
                         const std::function<Result(const Task&)>& perform);

}  // namespace psifos
