#include "run/resumable.hpp"

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>
#include <utility>

#include "base/units.hpp"
#include "checkpoint/checkpoint.hpp"
#include "machine/slurm.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

constexpr double default_interval = 15 * 60;
constexpr const char* compact_mark = "long circuits";

double seconds_until(double time) {
  return time - std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

std::filesystem::path checkpoint_file(const Options& options) {
  const std::optional<Shard>& shard = options.shard;
  return std::filesystem::path(options.checkpoint_path) /
         (shard ? fmt::format("shard-{}-of-{}.checkpoint", shard->index, shard->count) : "job.checkpoint");
}

/// A mark that a checkpoint lacks counts as "none", so a later option can be added with that as its default.
checkpoint::Records checkpoint_marks(const Options& options, std::vector<Mark> fingerprint) {
  checkpoint::Records marks{
      {"--engine", options.engine},
      {"--shard", options.shard ? fmt::format("{}/{}", options.shard->index, options.shard->count) : "none"}};
  for (Mark& mark : fingerprint) marks.emplace(std::move(mark.name), std::move(mark.value));
  return marks;
}

checkpoint::Times checkpoint_times(const Options& options, std::optional<double> time_limit,
                                   std::optional<double> job_end) {
  checkpoint::Times times{options.checkpoint_interval.value_or(default_interval), time_limit};
  if (job_end) times.job_end = seconds_until(*job_end);
  return times;
}

std::optional<double> read_job_end(const Callbacks& callbacks) {
  const std::optional<std::uint64_t> end = machine::read_slurm_end_time();
  if (!end) return std::nullopt;
  if (seconds_until(static_cast<double>(*end)) > 0) return static_cast<double>(*end);
  callbacks.warning("SLURM_JOB_END_TIME has passed, so the job is taken to have been given more time");
  return std::nullopt;
}

void require_time_in_job(const Task& task, double seconds) {
  if (!task.job_end || !task.executes) return;
  require_time_before(*task.job_end, seconds / task.options.shard.value_or(Shard()).count);
}

void require_time_before(double job_end, double seconds) {
  const double left = seconds_until(job_end);
  // A job that has outlived its end has been given more time.
  if (seconds <= left || left <= 0) return;
  throw LimitError(fmt::format(
      "no plan fits: the fastest needs about {}, and the job ends in {} (SLURM_JOB_END_TIME); ask "
      "for more time, or use --checkpoint DIR and run it again until it is done",
      format_seconds(seconds), format_seconds(left)));
}

Result perform_resumably(Task task, bool seed_demanded, const Callbacks& callbacks,
                         const std::function<Result(const Task&)>& perform) {
  if (task.inputs.initial_state)
    throw InputError("--checkpoint cannot be used with an initial state, which it could not be tied to");
  Options& options = task.options;
  // The plan must be that of an unbroken run, which has no deadline.
  const checkpoint::Times times = checkpoint_times(options, std::exchange(options.time_limit, std::nullopt),
                                                   std::exchange(task.job_end, std::nullopt));
  checkpoint::Records marks = checkpoint_marks(options, fingerprint(task.circuit, options, task.inputs));
  marks.emplace("--state", wants_state(options, task.inputs) ? "on" : "off");

  checkpoint::Checkpoint saved(checkpoint_file(options), std::move(marks),
                               seed_demanded ? options.seed : std::nullopt, options.seed.value_or(0), times,
                               task.callbacks.warning, {{compact_mark, "compact"}});
  // Saved work holds for one form of the circuit. The first release unrolled every loop, and rounded no gate.
  if (!saved.has_mark(compact_mark)) {
    task.long_circuits = LongCircuits::Unrolled;
    task.may_round_gates = false;
  }
  options.seed = saved.seed();
  task.checkpoint = checkpoint::Scope(saved);
  task.callbacks.progress = [&](double done) {
    callbacks.progress(done);
    saved.poll(callbacks.stop_requested && callbacks.stop_requested());
  };
  Result result;
  try {
    result = perform(task);
  } catch (const std::invalid_argument& error) {
    // A loader checks sizes and places, but amplitudes that make no state show only when they are used.
    if (!saved.resumed()) throw;
    throw InputError(fmt::format("the checkpoint '{}' holds no valid state: {}. Remove it to start again",
                                 saved.name(), error.what()));
  }
  if (saved.resumed())
    result.plan.notes.emplace_back("resumed from a checkpoint; the times are this run's alone");
  saved.conclude([&] {
    if (callbacks.deliver) callbacks.deliver(result);
  });
  return result;
}

}  // namespace psifos
