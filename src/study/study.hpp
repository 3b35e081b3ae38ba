#pragma once

#include <functional>
#include <optional>
#include <span>

#include "circuit/open_circuit.hpp"
#include "run/task.hpp"

/// Tasks that take many jobs.
namespace psifos {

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

/// A small plan that holds for all values of the inputs.
struct SharedPlan {
  plan::Report report;
  /// Any number of threads may call it at once, if the plan uses no GPU.
  std::function<Result(std::span<const double> parameters, std::uint32_t row, const Callbacks&)> run;
};

/// Such a plan for the task's gradients, if the adjoint method gives one. The arguments must outlive it.
std::optional<SharedPlan> share_adjoint_plan(const Task& task, const OpenCircuit& open);

}  // namespace psifos
