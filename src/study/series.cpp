#include "study/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "base/units.hpp"
#include "plan/row_work.hpp"
#include "run/long_jobs.hpp"
#include "run/resumable.hpp"

namespace psifos {
namespace {

/// Hands out runs in order to the threads that ask, and keeps the callbacks to the thread that made it.
class Queue {
 public:
  Queue(std::size_t first, std::size_t end, std::function<void(std::size_t)> progress,
        plan::Spaces::Warn warn)
      : progress_(std::move(progress)), warn_(std::move(warn)), next_(first), end_(end), finished_(first) {}

  void run_next(const Series::Body& body) {
    if (const std::optional<std::size_t> index = take()) {
      const auto poll = [&](double) {
        report();
        if (*index >= end_) throw Cancelled();
      };
      const auto warn = [&](const std::string& message) {
        const std::scoped_lock lock(mutex_);
        warnings_.push_back(message);
      };
      bool failed = false;
      try {
        body({*index, {poll, warn}, true});
      } catch (...) {
        failed = true;  // It is made again in turn, where its error is in order, if it has one there.
      }
      finish(*index, failed);
      report();
    }
    if (std::this_thread::get_id() == owner_ && !has_more()) wait_for_others();
  }

  /// The first run that failed, or the end. Throws what a callback threw.
  std::size_t conclude() {
    report();
    if (stop_) std::rethrow_exception(stop_);
    return end_;
  }

 private:
  bool has_more() {
    const std::scoped_lock lock(mutex_);
    return next_ < end_;
  }

  std::optional<std::size_t> take() {
    const std::scoped_lock lock(mutex_);
    if (next_ >= end_) return std::nullopt;
    ++running_;
    return next_++;
  }

  void finish(std::size_t index, bool failed) {
    const std::scoped_lock lock(mutex_);
    if (failed) end_ = std::min<std::size_t>(end_, index);
    ++finished_;
    if (--running_ == 0) idle_.notify_one();
  }

  void wait_for_others() {
    while (true) {
      report();
      std::unique_lock lock(mutex_);
      if (idle_.wait_for(lock, std::chrono::milliseconds(50), [&] { return running_ == 0; })) return;
    }
  }

  void report() {
    if (std::this_thread::get_id() != owner_ || stop_) return;
    std::unique_lock lock(mutex_);
    const std::vector<std::string> warnings = std::exchange(warnings_, {});
    const std::size_t finished = finished_;
    lock.unlock();
    try {
      for (const std::string& message : warnings) warn_(message);
      progress_(finished);
    } catch (...) {
      stop_ = std::current_exception();
      lock.lock();
      end_ = 0;
    }
  }

  std::function<void(std::size_t)> progress_;
  plan::Spaces::Warn warn_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::exception_ptr stop_;  ///< Only the owner touches it.

  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t next_;
  std::atomic<std::size_t> end_;
  std::size_t finished_;
  int running_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

Series::Series(const Task& task, std::size_t count, std::size_t whole_count)
    : task_(task),
      count_(count),
      whole_count_(whole_count),
      monitor_(task.callbacks.progress, task.options.time_limit),
      spaces_(task.options, task.hardware, nullptr, task.callbacks.warning),
      memory_each_(std::min(plan::most_memory_beside_others, spaces_.host_memory())) {
  monitor_.begin_group(1, 0, std::nullopt);
  monitor_.begin_stage(1, 0, 1);
}

Task Series::task_for(const Turn& turn, const Circuit& circuit) const {
  Task task{.hardware = task_.hardware,
            .circuit = circuit,
            .options = task_.options,
            .inputs = task_.inputs,
            .callbacks = turn.callbacks,
            .executes = task_.executes,
            .beside_others = task_.beside_others || turn.beside_others,
            .repeats = task_.repeats * static_cast<double>(whole_count_),
            .long_circuits = task_.long_circuits,
            .may_round_gates = task_.may_round_gates,
            .tells_estimate = task_.tells_estimate && turn.index == 0};
  task.options.shard.reset();
  task.is_in_series = true;
  if (turn.beside_others) task.options.memory_limit = memory_each_;
  if (!turn.beside_others) task.checkpoint = scope_of(turn);
  if (turn.index == 0 && !task_.options.shard) task.job_end = task_.job_end;
  return task;
}

checkpoint::Scope Series::scope_of(const Turn& turn) const {
  return task_.checkpoint ? task_.checkpoint / fmt::format("run {} of {}", turn.index, count_)
                          : checkpoint::Scope();
}

// Runs go in turn from the first that fails beside others. A resumed series changes over at the same run.
bool Series::recall(const Turn& turn, const std::function<void(checkpoint::Reader&)>& read) const {
  bool was_beside_others = false;
  const auto read_all = [&](checkpoint::Reader& in) {
    was_beside_others = in.flag();
    read(in);
  };
  if (turn.index == 0 || !scope_of(turn).recall(read_all)) return false;
  if (turn.beside_others && !was_beside_others) throw LimitError("this run was made in turn");
  return turn.beside_others || !was_beside_others || !spreads_;
}

void Series::keep(const Turn& turn, const std::function<void(checkpoint::Writer&)>& write) const {
  if (turn.index == 0) return;
  scope_of(turn).keep([&](checkpoint::Writer& out) {
    out.flag(turn.beside_others);
    write(out);
  });
}

void Series::run_in_turn(std::size_t index, const Body& body) {
  const auto progress = [&](double done) {
    monitor_.branches_done((static_cast<double>(index) + done) / static_cast<double>(count_));
  };
  body({index, {progress, task_.callbacks.warning}, false});
}

void Series::run_first(const Body& body) {
  run_in_turn(0, body);
  scope_of({0, task_.callbacks}).leave();
}

std::size_t Series::spread(const Body& body) {
  const auto progress = [&](std::size_t finished) {
    monitor_.branches_done(static_cast<double>(finished) / static_cast<double>(count_));
  };
  Queue queue(1, count_, progress, task_.callbacks.warning);
  spaces_.context({}, 0, 0).host->parallel_for(static_cast<std::int64_t>(count_ - 1), workers_,
                                               [&](std::int64_t) { queue.run_next(body); });
  return queue.conclude();
}

void Series::require_time(double seconds_each) const {
  const double seconds = seconds_each * static_cast<double>(count_);
  if (const std::optional<double> limit = task_.options.time_limit; limit && seconds > *limit) {
    throw LimitError(fmt::format("no plan fits: {} runs need about {}, and --time-limit is {}", count_,
                                 format_seconds(seconds), format_seconds(*limit)));
  }
  require_time_in_job(task_, seconds_each * static_cast<double>(whole_count_));
}

void Series::run_rest(const plan::Report& first, const Body& body) {
  spreads_ = first.device_bytes == 0 && 4 * first.host_bytes <= static_cast<double>(memory_each_);
  if (spreads_ && count_ > 1) {
    workers_ = static_cast<int>(std::min<std::uint64_t>(
        {static_cast<std::uint64_t>(spaces_.threads()), spaces_.host_memory() / memory_each_, count_ - 1}));
  }
  // Small runs go side by side, and a refusal must allow for that.
  const int at_once = first.estimated_seconds <= plan::most_seconds_of_small_job ? workers_ : 1;
  require_time(first.estimated_seconds / at_once);
  if (!task_.executes || count_ <= 1) return;
  std::size_t next = spreads_ ? spread(body) : 1;
  spread_ = next - 1;
  for (; next < count_; ++next) run_in_turn(next, body);
}

void Series::run_together(std::size_t first, const Together& together) {
  require_time(together.seconds / static_cast<double>(whole_count_));
  if (!task_.executes) return;
  if (first == 0 && task_.tells_estimate) tell_long_estimate(task_.callbacks, together.seconds);
  const auto recalled = [&](std::size_t index) {
    return index > 0 && scope_of({index, task_.callbacks}).recall([&](checkpoint::Reader& in) {
      in.flag();
      together.read(index, in);
    });
  };
  // A stop loses the stretch that is under way, so under a checkpoint they grow only while they are short.
  constexpr double short_seconds = 0.1;
  std::size_t at_once = task_.checkpoint ? 1 : together.most_at_once;
  while (first < count_) {
    const std::size_t limit = std::min(first + at_once, count_);
    std::size_t end = task_.checkpoint ? first : limit;
    while (end < limit && !recalled(end)) ++end;
    const Tick tick = [&](double share) {
      monitor_.branches_done((static_cast<double>(first) + share * static_cast<double>(end - first)) /
                             static_cast<double>(count_));
    };
    const Stopwatch stopwatch;
    if (end > first) together.make(first, end - first, tick);
    if (end == limit && stopwatch.seconds() < short_seconds)
      at_once = std::min(2 * at_once, together.most_at_once);
    for (std::size_t index = first; task_.checkpoint && index < end; ++index) {
      keep({index, task_.callbacks, true}, [&](checkpoint::Writer& out) { together.write(index, out); });
      scope_of({index, task_.callbacks}).leave();
    }
    tick(1);
    first = end < limit ? end + 1 : end;
  }
}

void Series::complete(plan::Report& report) const {
  plan::repeat(report, static_cast<double>(whole_count_));
  if (!task_.executes) return;
  report.actual_seconds = stopwatch_.seconds();
  if (spread_ > 0 && workers_ > 1 && !task_.beside_others && !task_.options.shard)
    report.notes.push_back(
        fmt::format("{} of {} runs were spread over {} threads", spread_, count_, workers_));
}

}  // namespace psifos
