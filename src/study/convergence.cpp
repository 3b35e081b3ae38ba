#include "result/convergence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/final_limit_error.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "plan/caps.hpp"
#include "study/study.hpp"

namespace psifos {
namespace {

Task task_with_caps(const Task& task, std::size_t run) {
  Task own = task;
  const auto keep_own = [run](auto& list) {
    if (list.size() > 1) list = {list[run]};
  };
  keep_own(own.options.max_bond);
  keep_own(own.options.cutoff);
  keep_own(own.options.max_terms);
  own.checkpoint = task.checkpoint / fmt::format("caps {}", run);
  return own;
}

/// A resumed study makes a finished run again from its finished groups, in less than the time that it took.
void keep_seconds(const checkpoint::Scope& scope, Seconds& seconds) {
  const auto read = [&](checkpoint::Reader& in) {
    for (double* each : {&seconds.plan, &seconds.execute, &seconds.total}) *each = in.real();
  };
  if (scope.recall(read)) return;
  scope.keep([&](checkpoint::Writer& out) {
    for (const double each : {seconds.plan, seconds.execute, seconds.total}) out.real(each);
  });
}

}  // namespace

Result perform_convergence(const Task& task, const std::function<Result(const Task&)>& perform) {
  const Stopwatch stopwatch;
  const auto caps_at = [&](std::size_t run) { return caps_of(task.options, run); };
  std::vector<std::size_t> order(num_capped_runs(task.options));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, is_coarser, caps_at);

  std::vector<std::optional<Result>> results(order.size());
  double estimated_seconds = 0;
  for (std::size_t done = 0; done < order.size(); ++done) {
    const std::size_t run = order[done];
    Task own = task_with_caps(task, run);
    own.callbacks.progress = [&, done](double share) {
      task.callbacks.progress((static_cast<double>(done) + share) / static_cast<double>(order.size()));
    };
    std::optional<double>& limit = own.options.time_limit;
    if (limit && done > 0) *limit -= std::min(stopwatch.seconds() + estimated_seconds, *limit);
    try {
      const Stopwatch own_stopwatch;
      Result& result = results[run].emplace(perform(own));
      result.seconds.total = own_stopwatch.seconds();
      keep_seconds(own.checkpoint / "seconds", result.seconds);
      if (!task.executes) estimated_seconds += result.plan.estimated_seconds;
    } catch (const LimitError& error) {
      // Saved work that cannot be resumed here must stay in its file.
      const bool is_final = dynamic_cast<const FinalLimitError*>(&error) != nullptr;
      if (done == 0 || (task.checkpoint && is_final)) throw;
      task.callbacks.warning(fmt::format(
          "the run with {}{} is left out, so the result is that with {}: {}{}", flags_of(caps_at(run)),
          done + 1 < order.size() ? ", like every finer one," : "", flags_of(caps_at(order[done - 1])),
          limit ? fmt::format("it had {} of the time limit; ", format_seconds(*limit)) : "", error.what()));
      break;
    }
  }

  std::vector<Result> finished;
  std::vector<Caps> unfinished;
  for (std::size_t run = 0; run < results.size(); ++run) {
    if (std::optional<Result>& result = results[run]) {
      finished.push_back(*std::move(result));
    } else {
      unfinished.push_back(caps_at(run));
    }
  }
  return with_convergence(std::move(finished), std::move(unfinished));
}

}  // namespace psifos
