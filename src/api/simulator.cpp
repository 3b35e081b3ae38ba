#include "psifos/v1/simulator.hpp"

#include <fmt/core.h>

#include <utility>

#include "api/bridge.hpp"
#include "api/building.hpp"
#include "api/calibrate.hpp"
#include "api/guarded_callbacks.hpp"
#include "api/option_table.hpp"
#include "base/stopwatch.hpp"
#include "formats/noise_file.hpp"
#include "formats/observables.hpp"
#include "psifos/errors.hpp"

namespace psifos::v1 {

struct Noise::Model {
  noise::Model rules;
};

namespace {

std::vector<psifos::Observable> core_observables(const std::vector<Observable>& observables) {
  std::vector<psifos::Observable> converted;
  for (const Observable& observable : observables) {
    psifos::Observable& sum = converted.emplace_back();
    for (const PauliTerm& term : observable)
      sum.push_back({term.coefficient, pauli_string(term.paulis, term.qubits)});
  }
  return converted;
}

std::optional<StateBuffer> state_buffer(const Request& request) {
  const auto& wide = request.final_state;
  const auto& narrow = request.final_state_single;
  if (wide && narrow) throw InputError("the request has both final_state and final_state_single; keep one");
  if (wide) return StateBuffer{wide->data, wide->size, Precision::Double};
  if (narrow) return StateBuffer{narrow->data, narrow->size, Precision::Single};
  return std::nullopt;
}

}  // namespace

Observable pauli_sum(const std::string& text, std::uint32_t num_qubits, const Limits& limits) {
  Observable sum;
  for (const psifos::PauliTerm& term : read_observable(text, 1, num_qubits, limits)) {
    PauliTerm& converted = sum.emplace_back();
    converted.coefficient = term.coefficient;
    for (const PauliFactor& factor : term.string) {
      converted.paulis += "XYZ"[static_cast<int>(factor.axis)];
      converted.qubits.push_back(factor.qubit);
    }
  }
  return sum;
}

Noise::Noise(std::shared_ptr<Model> model) : model_(std::move(model)) {}

Noise::Noise() : Noise(std::make_shared<Model>()) {}

Noise Noise::parse(std::string_view json, const std::string& name, const Limits& limits) {
  return Noise(std::make_shared<Model>(Model{parse_noise(json, name, limits)}));
}

Noise Noise::read(const std::string& path, const Limits& limits) {
  return Noise(std::make_shared<Model>(Model{read_noise_file(path, limits)}));
}

Noise& Noise::add_readout_rule(const std::vector<Qubit>& qubits, double p01, double p10) {
  psifos::add_readout_rule(unshared(model_).rules, qubits, p01, p10);
  return *this;
}

std::shared_ptr<const noise::Model> Bridge::core(const Noise& noise) {
  return {noise.model_, &noise.model_->rules};
}

Options Bridge::with_values_of(const Circuit& circuit, Options options) {
  for (const auto& [name, value] : circuit.values_) {
    if (!options.parameters.emplace(name, value).second)
      throw InputError(fmt::format("input '{}' is both bound and in Options::parameters; keep one", name));
  }
  return options;
}

Result Bridge::perform(decltype(psifos::run)& action, const Simulator& simulator, const Circuit& circuit,
                       Inputs embedded, const Request& request) {
  const Stopwatch stopwatch;
  RunRequest converted{.observables = core_observables(request.observables),
                       .final_state = state_buffer(request),
                       .embedded = std::move(embedded)};
  if (request.noise) converted.noise = core(*request.noise);
  if (request.sweep) converted.sweep = sweep_table_of(request.sweep->names, request.sweep->rows);
  if (const auto& state = request.initial_state) converted.initial_state.emplace(state->data, state->size);

  const Options options = with_values_of(circuit, simulator.options());
  psifos::Result result = with_callbacks(simulator.callbacks(), [&](const psifos::Callbacks& callbacks) {
    callbacks.progress(0);
    return action(core(circuit), options, callbacks, std::move(converted));
  });
  result.seconds.total = stopwatch.seconds();
  return wrap(std::move(result));
}

Result Bridge::run(const Simulator& simulator, const Circuit& circuit, Inputs embedded,
                   const Request& request) {
  return perform(psifos::run, simulator, circuit, std::move(embedded), request);
}

Plan Bridge::explain(const Simulator& simulator, const Circuit& circuit, Inputs embedded,
                     const Request& request) {
  return perform(psifos::explain, simulator, circuit, std::move(embedded), request).plan();
}

Simulator::Simulator(Options options, Callbacks callbacks)
    : options_(std::move(options)), callbacks_(std::move(callbacks)) {
  validate(options_);
}

Result Simulator::run(const Circuit& circuit, const Request& request) const {
  return Bridge::run(*this, circuit, {}, request);
}

Plan Simulator::explain(const Circuit& circuit, const Request& request) const {
  return Bridge::explain(*this, circuit, {}, request);
}

std::string Simulator::calibrate() const {
  return with_callbacks(callbacks_, [&](const psifos::Callbacks& callbacks) {
    return calibrate_node(options_, callbacks).json;
  });
}

void set_option(Options& options, std::string_view name, std::string_view value) {
  psifos::set_option(options, name, value);
}

}  // namespace psifos::v1
