#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "circuit/open_circuit.hpp"
#include "run/task.hpp"

/// Tasks that take many jobs.
namespace psifos {

class Job;

/// Whether shots, probabilities, the state or small outputs are asked for.
inline bool has_outputs_beside_expectations(const Task& task) {
  return task.options.shots || task.options.probabilities || wants_state(task.options, task.inputs) ||
         task.inputs.small_outputs;
}

/// One run at `options.parameters`, with the gradient of each observable.
Result perform_gradient(const Task& task);

/// One run at `options.parameters`, with all that the options ask for.
Result perform_row(const Task& task);

/// Whether the task's density matrices and entropies take a run of their own, for the expectations of Pauli
/// strings. Throws InputError if it asks for amplitudes that its circuit does not have.
bool needs_tomography(const Task& task);

/// Has `perform` make a run with each of the task's caps, the coarsest first. Once one has finished, a run
/// that exceeds the limits ends the study instead of failing it.
Result perform_convergence(const Task& task, const std::function<Result(const Task&)>& perform);

/// A run for each row of `inputs.sweep`.
Result perform_sweep(const Task& task);

/// One row's plan for generic angles. That serves any: the special ones, such as zero, can only make it
/// wasteful.
struct GenericPlan {
  std::shared_ptr<const Job> job;
  plan::Report report = {};
  /// Set if the plan is small, holds for all values of the inputs, and gives all that is asked. Any number of
  /// threads may call it at once, if the plan uses no GPU.
  std::function<Result(std::span<const double> parameters, std::uint32_t row, const Callbacks&)> run =
      nullptr;

  bool serves_every_row() const { return run != nullptr; }
};

/// Unset if there is none, or if gradients would go by parameter shift. The arguments must outlive it.
std::optional<GenericPlan> plan_generic_row(const Task& task, const OpenCircuit& open);

/// Its part for gradients.
std::optional<GenericPlan> plan_generic_adjoint(const Task& task, const OpenCircuit& open);

void name_adjoint(plan::Report& report);

}  // namespace psifos
