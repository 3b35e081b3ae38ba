#pragma once

#include <cstddef>
#include <functional>

#include "plan/spaces.hpp"
#include "run/monitor.hpp"
#include "run/task.hpp"

namespace psifos {

/// Makes many runs that are alike, under one task's progress, time limit and memory. Whether a run is made
/// beside others never depends on the number of threads, so neither does its result.
class Series {
 public:
  /// How to make one run.
  struct Turn {
    std::size_t index = 0;
    const Callbacks& callbacks;
    bool beside_others = false;
  };

  /// It may be called again for an index, whose earlier result is then to be replaced.
  using Body = std::function<void(const Turn&)>;

  /// Is told the share of the work that is done, and throws to stop it.
  using Tick = std::function<void(double)>;

  /// How to make many runs at a time.
  struct Together {
    double seconds = 0;  ///< For the whole job's.
    std::size_t most_at_once = 1;
    std::function<void(std::size_t first, std::size_t count, const Tick&)> make;
    /// One run in a checkpoint, as it would be saved if it were made alone.
    std::function<void(std::size_t index, checkpoint::Reader&)> read = nullptr;
    std::function<void(std::size_t index, checkpoint::Writer&)> write = nullptr;
  };

  /// The time limit counts from here. `task` must outlive the series. A shard makes `count` of the
  /// `whole_count` runs that its plan is for.
  Series(const Task& task, std::size_t count, std::size_t whole_count);

  /// The series's task on another circuit, or on its own, with the callbacks and limits of a turn, and no
  /// shard.
  Task task_for(const Turn& turn, const Circuit& circuit) const;

  /// As checkpoint::Scope's, for any run but the first, which is made again from its finished groups.
  bool recall(const Turn& turn, const std::function<void(checkpoint::Reader&)>& read) const;
  void keep(const Turn& turn, const std::function<void(checkpoint::Writer&)>& write) const;

  std::uint64_t host_memory() const { return spaces_.host_memory(); }

  /// Makes the first run, with every thread.
  void run_first(const Body& body);

  /// Makes the others: spread over the cores if `first`, the plan of one, is small, and otherwise in turn.
  /// Throws LimitError at once if they cannot end within the time limit.
  void run_rest(const plan::Report& first, const Body& body);

  /// Makes the runs from `first` on in stretches, whose results must not depend on where those are cut.
  /// Throws LimitError at once if they cannot end within the time limit.
  void run_together(std::size_t first, const Together& together);

  /// Turns the report of one run into that of all.
  void complete(plan::Report& report) const;

 private:
  checkpoint::Scope scope_of(const Turn& turn) const;
  void require_time(double seconds_each) const;
  void run_in_turn(std::size_t index, const Body& body);

  /// Returns the first index that failed, or the count.
  std::size_t spread(const Body& body);

  const Task& task_;
  std::size_t count_;
  std::size_t whole_count_;
  Stopwatch stopwatch_;
  Monitor monitor_;
  plan::Spaces spaces_;
  std::uint64_t memory_each_;
  std::size_t spread_ = 0;  ///< How many runs were made beside others.
  int workers_ = 1;
  bool spreads_ = false;
};

}  // namespace psifos
