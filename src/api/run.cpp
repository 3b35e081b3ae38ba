#include "api/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "api/option_table.hpp"
#include "circuit/noise.hpp"
#include "circuit/parameters.hpp"
#include "machine/hardware.hpp"
#include "plan/caps.hpp"
#include "psifos/errors.hpp"
#include "result/finite.hpp"
#include "run/resumable.hpp"
#include "run/shard_tally.hpp"
#include "run/task.hpp"
#include "study/study.hpp"

namespace psifos {
namespace {

/// `task` has one value for each cap, of those that `whole` lists.
Result perform_with_caps(const Task& task, const Task& whole) {
  Result result = task.inputs.sweep ? perform_sweep(task) : perform_row(task);
  result.caps = caps_of(task.options);
  result.small_demand = task.inputs.small_outputs;
  result.seed = task.options.seed.value_or(0);
  result.parameters = task.circuit.parameters;
  if (task.executes && !result.is_sweep) {
    result.only_row().parameters =
        SharedValues(parameter_values(result.parameters, task.options.parameters, false));
  }
  if (task.options.shard && task.executes) label_shard(whole, result);
  require_finite(result);
  return result;
}

Result perform_task(const Task& task) {
  if (num_capped_runs(task.options) == 1) return perform_with_caps(task, task);
  return perform_convergence(task, [&](const Task& one) { return perform_with_caps(one, task); });
}

/// Takes the time that a front end has spent out of the limit.
void charge_for_reading(Task& task, double seconds_spent) {
  std::optional<double>& limit = task.options.time_limit;
  if (!limit) return;
  if (!task.options.checkpoint_path.empty()) {
    // Every attempt reads the circuit again, and must still get on with the work.
    *limit -= std::min(seconds_spent, *limit / 2);
    return;
  }
  task.callbacks.progress = [report = task.callbacks.progress,
                             deadline = Deadline(limit, seconds_spent)](double done) {
    report(done);
    if (deadline.has_passed()) deadline.check(fmt::format("with about {:.0f}% of the work done", 100 * done));
  };
}

Result perform(const Circuit& circuit, const Options& options, const Callbacks& callbacks, RunRequest request,
               bool executes) try {
  validate(options);
  const Stopwatch stopwatch;
  const double seconds_spent = request.seconds_spent;
  Options completed = options;
  Inputs inputs = assemble_inputs(circuit, completed, std::move(request));
  machine::Hardware hardware = inputs.hardware != nullptr ? *inputs.hardware : machine::hardware_for(options);
  hardware.host.memory_bytes -= std::min(hardware.host.memory_bytes, inputs.reserved_bytes);
  if (options.shard && executes) check_shard(options, inputs);
  // The many runs of a sweep or a gradient would each give the same warnings.
  const auto warn_once = once_each(callbacks.warning);
  Task task{hardware, circuit, std::move(completed), std::move(inputs), {callbacks.progress, warn_once},
            executes};
  if (seconds_spent > 0) charge_for_reading(task, seconds_spent + stopwatch.seconds());
  for (const std::string& message : circuit.warnings) warn_once(message);
  if (task.inputs.noise) {
    for (const std::string& message : noise::idle_rules(circuit, *task.inputs.noise)) warn_once(message);
  }
  if (!options.seed) task.options.seed = random_seed();
  task.job_end = read_job_end(task.callbacks);
  // The engines that take an initial state differ only in whether they take noise, which the circuit decides.
  if (task.inputs.initial_state) task.options.engine = "auto";

  if (!options.checkpoint_path.empty() && executes)
    return perform_resumably(std::move(task), options.seed.has_value(), callbacks, perform_task);
  // A run with a checkpoint is planned as if it had no deadline.
  if (!options.checkpoint_path.empty()) task.options.time_limit.reset();
  Result result = perform_task(task);
  if (callbacks.deliver) callbacks.deliver(result);
  return result;
} catch (const std::bad_alloc&) {
  throw_out_of_memory();
}

}  // namespace

Deadline deadline_of(const Options& options, double seconds_spent) {
  return options.checkpoint_path.empty() ? Deadline(options.time_limit, seconds_spent) : Deadline();
}

Result run(const Circuit& circuit, const Options& options, const Callbacks& callbacks, RunRequest request) {
  if (!options.machine_path.empty())
    throw InputError("--machine is for explain; a run uses the node that it is on");
  return perform(circuit, options, callbacks, std::move(request), true);
}

Result explain(const Circuit& circuit, const Options& options, const Callbacks& callbacks,
               RunRequest request) {
  return perform(circuit, options, callbacks, std::move(request), false);
}

}  // namespace psifos
