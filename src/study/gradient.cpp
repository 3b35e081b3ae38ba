#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/units.hpp"
#include "circuit/parameters.hpp"
#include "engines/registry.hpp"
#include "result/cotangents.hpp"
#include "run/job.hpp"
#include "run/resumable.hpp"
#include "study/batched_rows.hpp"
#include "study/parameter_shift.hpp"
#include "study/study.hpp"

namespace psifos {
namespace {

using GateDerivatives = std::vector<GateDerivative>;

/// Parameter shift must promise to be this much faster: its estimate is for one of many different runs.
constexpr double shift_caution = 3;

/// The arguments must outlive the result.
std::shared_ptr<const Derivatives> for_engines(const OpenCircuit& open, const GateDerivatives& derivatives,
                                               std::size_t num_parameters) {
  const auto tangents_of = [&open, &derivatives](const Gate& gate) -> std::span<const Tangent> {
    const std::optional<std::size_t> index = open.index_of(gate);
    if (!index) return {};
    return derivatives[*index].tangents;
  };
  return std::make_shared<const Derivatives>(Derivatives{tangents_of, num_parameters});
}

bool has_measured_angle(const GateDerivative& derivative) {
  return std::ranges::any_of(derivative.angles,
                             [](const Angle& angle) { return angle.expression != nullptr; });
}

/// The adjoint method, planned for generic angles: a light cone found at an angle of zero would leave out a
/// gate whose derivative is not zero.
class AdjointPlan {
 public:
  AdjointPlan(Task task, const OpenCircuit& open) : task_(std::move(task)), open_(open) {
    task_.observables_alone = true;
    PreparedCircuit prepared = prepare_for(task_, open.generic());
    parameters_ = prepared.parameters;
    derivatives_ = differentiate(open, parameters_);
    obstacle_ = obstacle_in(prepared);
    if (!obstacle_.empty()) return;
    prepared.dynamic.clear();
    try {
      job_ = std::make_unique<Job>(task_, std::move(prepared),
                                   for_engines(open, derivatives_, parameters_.size()));
    } catch (const LimitError&) {
      if (task_.beside_others) throw;  // Its smaller share of the memory must not decide the method.
      obstacle_ = "the two state vectors of the adjoint method do not fit the limits";
    }
  }

  AdjointPlan(const AdjointPlan&) = delete;
  AdjointPlan& operator=(const AdjointPlan&) = delete;

  /// Null if there is an obstacle.
  const Job* job() const { return job_.get(); }
  const std::string& obstacle() const { return obstacle_; }
  const GateDerivatives& derivatives() const { return derivatives_; }

  /// At other inputs than the task's. Any number of threads may call it at once.
  Result run_at(const GateDerivatives& derivatives, const Callbacks& callbacks) const {
    Job job(*job_,
            {.bind = binder(derivatives), .gradient = for_engines(open_, derivatives, parameters_.size())},
            callbacks);
    return run(job);
  }

  /// At the task's own inputs, with the report. It uses the plan up.
  Result run_once() {
    job_->fix_angles({.bind = binder(derivatives_)});
    Result result = run(*job_);
    result.plan = job_->report();
    return result;
  }

 private:
  std::function<void(Gate&)> binder(const GateDerivatives& derivatives) const {
    return [this, &derivatives](Gate& gate) {
      if (const std::optional<std::size_t> index = open_.index_of(gate))
        gate.angles = derivatives[*index].angles;
    };
  }

  Result run(Job& job) const {
    Result result = job.run();
    for (Expectation& each : result.only_row().expectations) each.gradient.resize(parameters_.size());
    return result;
  }

  std::string obstacle_in(const PreparedCircuit& prepared) const {
    if (task_.inputs.initial_state) return "the adjoint method starts from |0...0>";
    const Engine* named = find_engine(task_.options.engine);
    if (named != nullptr && !named->repertoire().outputs.contains(Output::Gradients))
      return fmt::format("--engine {} rules out the adjoint method", named->name());
    const auto has_qubits = [](const Operation& operation) { return !footprint(operation).qubits.empty(); };
    if (std::ranges::none_of(prepared.dynamic, has_qubits) &&
        std::ranges::none_of(derivatives_, has_measured_angle))
      return "";
    return task_.inputs.noise ? "the adjoint method cannot undo noise"
                              : "the adjoint method cannot undo a dynamic circuit";
  }

  Task task_;
  const OpenCircuit& open_;
  std::vector<double> parameters_;
  GateDerivatives derivatives_;
  std::string obstacle_;
  std::unique_ptr<Job> job_;
};

void name_method(plan::Report& report, const char* method, const std::string& reason) {
  report.gradient_method = method;
  report.notes.push_back(reason);
}

/// Why parameter shift should replace an adjoint plan; empty if it should not.
std::string gain_of_shifting(const Task& task, const OpenCircuit& open, const Job& adjoint,
                             std::size_t runs) {
  const double factor = shift_caution * static_cast<double>(runs);
  const double overhead = plan::seconds_to_plan_run(static_cast<double>(open.generic().operations.size()));
  if (task.options.engine != "auto" || adjoint.is_small() || adjoint.seconds() <= factor * overhead)
    return "";
  Task one = task;
  one.observables_alone = true;
  try {
    // Generic angles, since a shifted run is seldom as easy as one at special angles.
    if (adjoint.seconds() <= factor * (overhead + Job(one, prepare_for(one, open.generic())).seconds()))
      return "";
  } catch (const LimitError&) {
    return "";
  }
  return "the adjoint method would take " + format_seconds(adjoint.report().estimated_seconds);
}

/// Adds the other outputs, from a run of their own.
void add_other_outputs(const Task& task, Result& result) {
  Task plain = task;
  plain.inputs.observables = nullptr;
  Result other = perform_point(plain);
  plan::append(other.plan, result.plan);
  other.only_row().expectations = std::move(result.only_row().expectations);
  other.seconds.plan += result.seconds.plan;
  other.seconds.execute += result.seconds.execute;
  result = std::move(other);
}

void apply_cotangents(const Inputs& inputs, std::uint32_t row, Result& result) {
  if (inputs.cotangents.size() == 0) return;
  std::vector<Expectation>& expectations = result.only_row().expectations;
  sum_gradients(inputs.cotangents.part(row * expectations.size(), expectations.size()), expectations);
}

/// A small gradient spends its time on scheduling, of which a batch has less.
std::optional<Result> perform_as_batch_of_one(const Task& task, const OpenCircuit& open,
                                              const Stopwatch& stopwatch) {
  if (task.is_in_series || !may_gain_from_batch(task, open, 1)) return std::nullopt;
  Task observed = task;
  observed.observables_alone = true;
  // Unless the gain is plain, finding out would cost what there is to gain.
  BatchedRows batch(observed, open, 1, [] { return nullptr; });
  if (!batch.objection().empty()) return std::nullopt;
  Result result;
  result.seconds.plan = stopwatch.seconds();
  Series series(task, 1, 1);
  bool is_regular = true;
  const std::vector<double> inputs =
      parameter_values(task.circuit.parameters, task.options.parameters, false);
  const auto make = [&](std::size_t, std::size_t, const Series::Tick& tick) {
    is_regular = batch.run(inputs, task.inputs.row, result.rows, tick).empty();
  };
  try {
    series.run_together(0, {.seconds = batch.report().estimated_seconds, .make = make});
  } catch (const BatchAbandoned&) {
    return std::nullopt;
  }
  if (!is_regular) return std::nullopt;
  result.plan = batch.report();
  result.plan.notes.emplace_back("the gradient is small, so it runs as one batch");
  if (task.executes) {
    result.registers = batch.registers();
    result.plan.actual_seconds = result.seconds.execute = stopwatch.seconds() - result.seconds.plan;
  }
  if (has_outputs_beside_expectations(task)) {
    add_other_outputs(task, result);
    result.plan.gradient_method = "adjoint";
  }
  // What an earlier run had in hand is overtaken.
  task.checkpoint.leave();
  return result;
}

}  // namespace

void name_adjoint(plan::Report& report) {
  name_method(report, "adjoint",
              "gradient by the adjoint method, since the circuit is static and two state vectors fit");
}

std::optional<GenericPlan> plan_generic_adjoint(const Task& task, const OpenCircuit& open) {
  const auto adjoint = std::make_shared<const AdjointPlan>(task, open);
  const Job* job = adjoint->job();
  if (job == nullptr) return std::nullopt;
  if (!gain_of_shifting(task, open, *job, ParameterShift(task, open, adjoint->derivatives()).num_runs())
           .empty())
    return std::nullopt;
  GenericPlan generic{{adjoint, job}};
  if (has_outputs_beside_expectations(task) || !job->is_small()) return generic;
  generic.run = [adjoint, &task, &open](std::span<const double> parameters, std::uint32_t row,
                                        const Callbacks& callbacks) {
    Result result = adjoint->run_at(differentiate(open, parameters), callbacks);
    apply_cotangents(task.inputs, row, result);
    return result;
  };
  generic.report = job->report();
  name_adjoint(generic.report);
  return generic;
}

Result perform_gradient(const Task& task) {
  const Stopwatch stopwatch;
  const OpenCircuit open(task.circuit);
  if (std::optional<Result> batched = perform_as_batch_of_one(task, open, stopwatch))
    return *std::move(batched);
  AdjointPlan adjoint(task, open);
  ParameterShift shift(task, open, adjoint.derivatives());
  const Job* job = adjoint.job();
  const std::string obstacle =
      job != nullptr ? gain_of_shifting(task, open, *job, shift.num_runs()) : adjoint.obstacle();
  const double plan_seconds = stopwatch.seconds();

  Result result;
  if (job == nullptr || !obstacle.empty()) {
    result = shift.perform();
    name_method(result.plan, "parameter_shift",
                fmt::format("gradient by parameter shift, in {} runs, since {}", shift.num_runs(), obstacle));
    result.seconds.plan += plan_seconds;
    apply_cotangents(task.inputs, task.inputs.row, result);
    return result;
  }
  if (task.beside_others) job->require_small();
  if (task.job_end) require_time_in_job(task, job->report().estimated_seconds);
  if (task.executes) {
    result = adjoint.run_once();
    result.seconds.execute = stopwatch.seconds() - plan_seconds;
  } else {
    result.plan = job->report();
  }
  result.seconds.plan = plan_seconds;
  if (has_outputs_beside_expectations(task)) add_other_outputs(task, result);
  name_adjoint(result.plan);
  apply_cotangents(task.inputs, task.inputs.row, result);
  return result;
}

}  // namespace psifos
