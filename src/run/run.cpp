#include "run/run.hpp"

#include <new>
#include <random>
#include <set>

#include "formats/noise_file.hpp"
#include "formats/observables.hpp"
#include "plan/spaces.hpp"
#include "psifos/errors.hpp"
#include "run/option_table.hpp"
#include "run/task.hpp"

namespace psifos {
namespace {

/// Below 2^53, so that any JSON reader gets it back.
std::uint64_t random_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(0, (std::uint64_t{1} << 53) - 1)(source);
}

Result perform(const plan::Hardware& hardware, const Circuit& circuit, const Options& options,
               const Callbacks& callbacks, bool executes) try {
  validate(options);
  // The many runs of a sweep or a gradient would each give the same warnings.
  std::set<std::string> given;
  const auto warn_once = [&](const std::string& message) {
    if (given.insert(message).second) callbacks.warning(message);
  };
  Task task{hardware, circuit, options, read_inputs(circuit, options), {callbacks.progress, warn_once},
            executes};
  if (task.inputs.noise) {
    for (const std::string& message : noise::idle_rules(circuit, *task.inputs.noise)) warn_once(message);
  }
  const std::uint64_t seed = options.seed ? *options.seed : random_seed();
  task.options.seed = seed;

  Result result = !options.sweep_path.empty() ? perform_sweep(task)
                  : options.gradient          ? perform_gradient(task)
                                              : perform_point(task);
  result.seed = seed;
  result.parameters = circuit.parameters;
  return result;
} catch (const std::bad_alloc&) {
  throw AllocationError(
      "the host ran out of memory that seemed free; --memory-limit makes the plan use less");
}

}  // namespace

Inputs read_inputs(const Circuit& circuit, const Options& options) {
  Inputs inputs{.observables = read_observables(options.observables, circuit.num_qubits, options.limits)};
  if (!options.noise_path.empty())
    inputs.noise = std::make_shared<const noise::Model>(read_noise_file(options.noise_path, options.limits));
  return inputs;
}

Result run_on(const plan::Hardware& hardware, const Circuit& circuit, const Options& options,
              const Callbacks& callbacks) {
  return perform(hardware, circuit, options, callbacks, true);
}

Result run(const Circuit& circuit, const Options& options, const Callbacks& callbacks) {
  if (!options.machine_path.empty())
    throw InputError("--machine is for explain; a run uses the node that it is on");
  return run_on(plan::hardware_for(options), circuit, options, callbacks);
}

Result explain(const Circuit& circuit, const Options& options, const Callbacks& callbacks) {
  return perform(plan::hardware_for(options), circuit, options, callbacks, false);
}

}  // namespace psifos
