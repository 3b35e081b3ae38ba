#include "run/sampling/whole_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/deadline.hpp"
#include "checkpoint/checkpoint.hpp"
#include "plan/caps.hpp"
#include "plan/spaces.hpp"
#include "result/saved_results.hpp"
#include "run/long_jobs.hpp"
#include "run/resumable.hpp"
#include "run/sampling/progress.hpp"
#include "run/shard_tally.hpp"

namespace psifos {
namespace {

/// A stop loses the step in hand, and output waits for its end.
constexpr double seconds_in_step = 0.25;

std::uint64_t whole_shots(const Options& options) {
  return options.shots.value_or(1);
}

std::string postselection_mark(const SamplingJob& job) {
  const std::vector<std::uint64_t>& mask = job.postselected();
  if (mask.empty()) return "none";
  const std::string_view bytes(reinterpret_cast<const char*>(mask.data()),
                               mask.size() * sizeof(std::uint64_t));
  return "the detectors of digest " + checkpoint::digest(bytes);
}

std::vector<Mark> marks_of_job(const SamplingJob& job, const ShotSink& sink) {
  const SamplingTask& task = job.task();
  const auto* program = std::get_if<stim::Program>(&task.source);
  std::vector<Mark> marks = fingerprint_of_sampling(
      program != nullptr ? fingerprint(*program)
                         : fingerprint(*std::get<std::shared_ptr<const Circuit>>(task.source)),
      task.options, task.noise);
  marks.push_back({"command", job.has_detectors() ? "detect" : "sample"});
  marks.push_back({"--shots", std::to_string(whole_shots(task.options))});
  marks.push_back({"--postselect", postselection_mark(job)});
  if (task.gives_flips) marks.push_back({"--skip_reference_sample", "on"});
  for (Mark& mark : sink.marks()) marks.push_back(std::move(mark));
  return marks;
}

/// The shots that are left of a job, which a checkpoint holds between two steps.
class Steps final : public checkpoint::ResumableWork {
 public:
  Steps(shard::Range shots, ShotSink& sink, bool capped) : shots_(shots), sink_(sink), capped_(capped) {}

  const Outputs& truncated() const { return truncated_; }

  shard::Range left() const { return {shots_.first + done_, shots_.count - done_}; }

  /// `watch` may be called in the middle of a step, which has then left no trace.
  void take_all(SamplingJob& job, const ShotWatch& watch) {
    const std::uint64_t most = std::max(sink_.most_shots_in_step(job), sink_.unit());
    std::uint64_t step = sink_.unit();
    while (step < std::min(most, left().count) && job.seconds_for(2 * step) < seconds_in_step) step *= 2;
    while (left().count > 0) {
      // Kernels draw whole blocks, which begin at multiples of their size.
      const shard::Range next{left().first, std::min(left().count, step - left().first % step)};
      const Stopwatch stopwatch;
      sink_.take(job, next, watch);
      keep_worse_truncation(truncated_, job.truncated());
      done_ += next.count;
      // Fewer shots than keep the space busy would take as long, so such a step grows whatever it took.
      const bool is_short =
          stopwatch.seconds() < (step < job.shots_side_by_side() ? 40 : 1) * seconds_in_step;
      if (step < most && next.count == step && is_short) step *= 2;
      if (left().count > 0) watch.reached(static_cast<double>(left().first));
    }
  }

  bool can_save() const override { return true; }
  bool has_advanced() const override { return done_ > loaded_; }
  double bytes_to_save() const override { return 0; }

  void save(checkpoint::Writer& out) override {
    out.number(done_);
    if (capped_) write_outputs(out, truncated_);
    sink_.save(out);
  }

  bool load(checkpoint::Reader& in) override {
    loaded_ = done_ = in.below(shots_.count + 1);
    in.require(done_ % sink_.unit() == 0, "it ends within a group of shots");
    if (capped_) truncated_ = read_outputs(in, {});
    sink_.load(in, done_);
    return true;
  }

 private:
  shard::Range shots_;
  ShotSink& sink_;
  bool capped_;  ///< The job has caps, and so its checkpoint has `truncated_`.
  Outputs truncated_;
  std::uint64_t done_ = 0;
  std::uint64_t loaded_ = 0;
};

/// Post-selection ends many shots early, by how much no estimate knows, so such a job is given its chance.
void require_time(const SamplingJob& job, std::uint64_t shots, std::optional<double> time_limit,
                  std::optional<double> job_end) {
  const double seconds = job.seconds_for(shots);
  if (!(seconds < plan::hopeless_seconds))
    throw LimitError(fmt::format("no plan fits: {} shots would take years", shots));
  if (!job.postselected().empty()) return;
  if (time_limit && seconds > *time_limit) {
    throw LimitError(fmt::format("no plan fits: the fastest needs about {}, and --time-limit is {}",
                                 format_seconds(seconds), format_seconds(*time_limit)));
  }
  if (job_end) require_time_before(*job_end, seconds);
}

shard::Range own_shots_of(const Options& options, std::uint64_t unit) {
  const shard::Range units = shard::range_of(whole_shots(options) / unit, options.shard);
  return {units.first * unit, units.count * unit};
}

}  // namespace

Result sample_whole_job(SamplingTask task, bool seed_demanded, double seconds_spent, ShotSink& sink,
                        const Callbacks& callbacks) {
  const Stopwatch stopwatch;
  const Options options = task.options;
  const bool resumable = !options.checkpoint_path.empty();
  const std::optional<double> job_end = read_job_end(callbacks);
  const Deadline deadline(resumable ? std::nullopt : options.time_limit, seconds_spent);
  const shard::Range own = own_shots_of(options, sink.unit());

  std::optional<checkpoint::Checkpoint> saved;
  ShotProgress progress(own, deadline);
  const auto reached = [&](double shot) {
    progress.report(shot, callbacks);
    if (saved) saved->poll(callbacks.stop_requested && callbacks.stop_requested());
  };
  const ShotWatch watch{reached, callbacks.warning};

  SamplingJob job(std::move(task), watch);
  if (resumable) {
    std::optional<double> limit = options.time_limit;
    // Every attempt reads the circuit again, and must still get on with the work.
    if (limit) *limit -= std::min(seconds_spent + stopwatch.seconds(), *limit / 2);
    saved.emplace(checkpoint_file(options), checkpoint_marks(options, marks_of_job(job, sink)),
                  seed_demanded ? options.seed : std::nullopt, options.seed.value_or(0),
                  checkpoint_times(options, limit, job_end), callbacks.warning);
    job.set_seed(saved->seed());
  }
  sink.open(job, own.count);
  Steps steps(own, sink, caps_of(options).any());
  const checkpoint::Attachment attachment(saved ? checkpoint::Scope(*saved) / "shots" : checkpoint::Scope(),
                                          steps);
  // The time left is judged from this run's pace, so what earlier runs drew does not count.
  progress = ShotProgress(steps.left(), deadline);

  job.compile({.shots = std::max<std::uint64_t>(whole_shots(options), 1), .tallied = sink.is_tally()}, watch);
  job.expect(steps.left(), sink.is_tally(), watch);
  require_time(job, steps.left().count, resumable ? std::nullopt : options.time_limit,
               resumable ? std::nullopt : job_end);
  if (job.postselected().empty()) tell_long_estimate(callbacks, job.seconds_for(whole_shots(options)));
  if (steps.left().count > 0) job.find_reference(watch);
  Result result;
  result.seconds.parse = seconds_spent;
  result.seconds.plan = stopwatch.seconds();
  steps.take_all(job, watch);
  keep_worse_truncation(result.only_row(), steps.truncated());
  warn_if_truncated(steps.truncated(), watch);
  result.seconds.execute = stopwatch.seconds() - result.seconds.plan;
  result.seconds.total = seconds_spent + stopwatch.seconds();

  result.seed = job.options().seed.value_or(0);
  result.plan = job.report(std::max<std::uint64_t>(whole_shots(options), 1));
  if (saved && saved->resumed())
    result.plan.notes.emplace_back("resumed from a checkpoint; the times are this run's alone");
  if (options.shard && sink.is_tally()) {
    label_shard(result, *options.shard, marks_of_job(job, sink), job.task().hardware);
    result.shard->shots = whole_shots(options);
  }
  if (saved) {
    saved->conclude([&] { sink.finish(result); });
  } else {
    sink.finish(result);
  }
  return result;
}

Result plan_whole_job(SamplingTask task, bool tallied, const ShotWatch& watch) {
  const Stopwatch stopwatch;
  const Options options = task.options;
  const std::uint64_t shots = std::max<std::uint64_t>(whole_shots(options), 1);
  const shard::Range own = own_shots_of(options, 1);
  SamplingJob job(std::move(task), watch);
  job.compile({.shots = shots, .tallied = tallied}, watch);
  job.expect(own, tallied, watch);
  require_time(job, own.count, options.checkpoint_path.empty() ? options.time_limit : std::nullopt, {});
  Result result;
  result.plan = job.report(shots);
  result.seconds.plan = stopwatch.seconds();
  return result;
}

}  // namespace psifos
