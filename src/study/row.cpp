#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/final_limit_error.hpp"
#include "circuit/observable_set.hpp"
#include "engines/registry.hpp"
#include "execute/spectrum.hpp"
#include "result/subsystems.hpp"
#include "run/job.hpp"
#include "study/study.hpp"

namespace psifos {
namespace {

/// A subsystem of n qubits takes the expectations of 4^n strings.
constexpr std::size_t widest_tomography = 9;
constexpr std::size_t widest_tomography_unasked = 5;

Result perform_at_once(const Task& task) {
  return task.options.gradient ? perform_gradient(task) : perform_point(task);
}

std::size_t widest_subsystem(const SmallDemand& demand) {
  std::size_t widest = 0;
  for (const auto* list : {&demand.density_matrices, &demand.entropies}) {
    for (const Subsystem& qubits : *list) widest = std::max(widest, qubits.size());
  }
  return widest;
}

std::size_t num_strings(const Subsystem& qubits) {
  return std::size_t{1} << (2 * qubits.size());
}

std::shared_ptr<const ObservableSet> strings_of_subsystems(const SmallDemand& demand) {
  std::vector<Observable> strings;
  for (const auto* list : {&demand.density_matrices, &demand.entropies}) {
    for (const Subsystem& qubits : *list) {
      for (std::size_t number = 0; number < num_strings(qubits); ++number)
        strings.push_back({{1, numbered_string(qubits, number)}});
    }
  }
  return std::make_shared<const ObservableSet>(strings);
}

/// `found` has the expectations of those strings.
void reconstruct_subsystems(const SmallDemand& demand, std::span<const Expectation> found,
                            SmallOutputs& outputs) {
  double distance = 0;
  const auto next_matrix = [&](const Subsystem& qubits) {
    std::vector<double> values;
    double squares = 0;
    for (const Expectation& each : found.first(num_strings(qubits))) {
      values.push_back(each.value);
      squares += each.error * each.error;
      outputs.error_kind = std::max(outputs.error_kind, each.error_kind);
    }
    found = found.subspan(values.size());
    // By way of the Frobenius norm, in which the strings are orthogonal.
    distance = std::sqrt(squares) / 2;
    outputs.error = std::max(outputs.error, distance);
    return matrix_from_expectations(values);
  };
  for (const Subsystem& qubits : demand.density_matrices)
    outputs.density_matrices.push_back(next_matrix(qubits));
  for (const Subsystem& qubits : demand.entropies) {
    const std::vector<double> weights = spectrum(next_matrix(qubits));
    outputs.entropies.push_back(entropy_of(weights));
    if (distance == 0) continue;
    // The entropy leaves out negative weights, which moves the matrix by their sum.
    for (const double weight : weights) distance -= std::min(weight, 0.0);
    outputs.error = std::max(outputs.error, distance);
  }
  outputs.error = std::min(outputs.error, 1.0);
}

/// Expectations are given by every engine, with noise, and over all branches.
Result perform_with_tomography(const Task& task) {
  const Stopwatch stopwatch;
  const SmallDemand& demand = *task.inputs.small_outputs;
  Task rest = task;
  rest.inputs.small_outputs = demand.has_amplitudes()
                                  ? std::make_shared<const SmallDemand>(SmallDemand{demand.basis_states})
                                  : nullptr;
  const bool has_rest = rest.inputs.observables || has_outputs_beside_expectations(rest);
  const auto report_half = [&](double before) {
    return [&task, before](double done) { task.callbacks.progress(before + done / 2); };
  };

  // Every shard makes the whole of it, since an entropy is no sum over samples.
  Task strings = task;
  strings.options.shard.reset();
  strings.inputs.observables = strings_of_subsystems(demand);
  strings.inputs.small_outputs = nullptr;
  strings.observables_alone = true;
  strings.checkpoint = task.checkpoint / "subsystems";
  if (has_rest) strings.callbacks.progress = report_half(0);
  Result measured = perform_point(strings);
  measured.plan.notes.push_back(
      fmt::format("density matrices and entropies come from the expectations of {} Pauli strings",
                  strings.inputs.observables->strings().size()));
  const std::vector<Expectation> found = std::exchange(measured.only_row().expectations, {});

  Result result = measured;
  if (has_rest) {
    rest.callbacks.progress = report_half(0.5);
    if (std::optional<double>& limit = rest.options.time_limit)
      *limit -= std::min(stopwatch.seconds(), *limit);
    result = perform_at_once(rest);
    plan::append(result.plan, measured.plan);
    result.seconds.plan += measured.seconds.plan;
    result.seconds.execute += measured.seconds.execute;
    result.only_row().truncation = worse_of(result.only_row().truncation, measured.only_row().truncation);
  }
  if (task.executes) reconstruct_subsystems(demand, found, result.only_row().small_outputs);
  return result;
}

}  // namespace

bool needs_tomography(const Task& task) {
  const SmallDemand* demand = task.inputs.small_outputs.get();
  if (demand == nullptr) return false;
  const bool is_pure = prepare_for(task, task.circuit, task.long_circuits).has_final_state;
  constexpr const char* why_mixed =
      "it has noise, or it measures or resets a qubit, or acts on an outcome, before its end";
  if (!is_pure && demand->has_amplitudes()) {
    throw InputError(fmt::format(
        "--amplitude reads the state before the final measurements, and this circuit has none: {}; "
        "--probabilities and --density-matrix take such circuits",
        why_mixed));
  }
  const Engine* named = find_engine(task.options.engine);
  const bool has_own_way = named == nullptr || named->repertoire().outputs.contains(Output::Subsystems);
  if (!demand->has_subsystems() || (is_pure && has_own_way)) return false;
  if (const std::size_t widest = widest_subsystem(*demand); widest > widest_tomography) {
    throw LimitError(
        fmt::format("a density matrix or an entropy of {} qubits is asked for, but the most is {} {}", widest,
                    widest_tomography,
                    is_pure ? fmt::format("with --engine {}", task.options.engine)
                            : fmt::format("for a mixed state, as this circuit's is: {}", why_mixed)));
  }
  return true;
}

Result perform_row(const Task& task) {
  if (needs_tomography(task)) return perform_with_tomography(task);
  const SmallDemand* demand = task.inputs.small_outputs.get();
  const bool has_second_way = demand != nullptr && demand->has_subsystems() && !task.beside_others &&
                              !task.inputs.initial_state && task.options.engine == "auto" &&
                              widest_subsystem(*demand) <= widest_tomography_unasked;
  if (!has_second_way) return perform_at_once(task);
  const Stopwatch stopwatch;
  try {
    return perform_at_once(task);
  } catch (const FinalLimitError&) {
    throw;
  } catch (const LimitError&) {
    // Where no state fits, separate light cones or an engine without a state may.
    Task again = task;
    if (std::optional<double>& limit = again.options.time_limit)
      *limit -= std::min(stopwatch.seconds(), *limit);
    return perform_with_tomography(again);
  }
}

}  // namespace psifos
