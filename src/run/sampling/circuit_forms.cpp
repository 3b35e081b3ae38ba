#include "run/sampling/circuit_forms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "circuit/nesting.hpp"
#include "circuit/prepare.hpp"
#include "circuit/record/census.hpp"
#include "circuit/record/lower.hpp"
#include "circuit/record/used_qubits.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

void require_room_for_row(std::uint64_t width, const SamplingTask& task) {
  // As text it takes a byte for each bit.
  const double bytes = 2 * static_cast<double>(width);
  const auto memory = static_cast<double>(task.host_memory());
  if (bytes <= memory) return;
  throw LimitError(fmt::format("one shot of {} bits needs {} of memory, and {} is available", width,
                               format_bytes(bytes), format_bytes(memory)));
}

/// A sampler draws the readout errors with the rest, so every measurement becomes a dynamic one.
void add_readout_errors(PreparedCircuit& circuit, const noise::Model& model) {
  std::vector<ReadoutError> errors = noise::readout_errors(model, circuit.num_qubits);
  if (circuit.coin) errors[*circuit.coin] = {};
  circuit.dynamic.insert(circuit.dynamic.end(), circuit.measurements.begin(), circuit.measurements.end());
  circuit.measurements.clear();
  for (Operation& operation : circuit.dynamic) {
    for_each_nested(operation, [&](Operation& inner) {
      if (auto* measure = std::get_if<Measure>(&inner)) measure->error = errors[measure->qubit];
    });
  }
}

std::shared_ptr<const record::Circuit> for_samplers(record::Circuit circuit) {
  return std::make_shared<const record::Circuit>(record::without_idle_qubits(std::move(circuit)));
}

CircuitForms forms_of_circuit(const std::shared_ptr<const Circuit>& circuit, const SamplingTask& task,
                              const ShotWatch& watch) {
  std::ranges::for_each(circuit->warnings, watch.warn);
  const auto prepared_from = [&](const Circuit& given) {
    return prepare(given, task.options.parameters, false, true, LongCircuits::Compact);
  };
  PreparedCircuit prepared =
      task.noise ? prepared_from(noise::with_channels(*circuit, *task.noise)) : prepared_from(*circuit);
  if (task.noise) {
    for (const std::string& message : noise::idle_rules(*circuit, *task.noise)) watch.warn(message);
    if (!task.noise->readout.empty()) add_readout_errors(prepared, *task.noise);
  }
  std::vector<Bit> reported;
  for (const Register& each : prepared.registers) {
    for (Bit bit = each.first; bit < each.first + each.size; ++bit) reported.push_back(bit);
  }
  watch.tick();
  record::Lowered lowered = record::lower(record::source_of(prepared), reported);
  CircuitForms forms{.sizes = {circuit->num_qubits, reported.size()},
                     .width = reported.size(),
                     .refusal = std::move(lowered.refusal),
                     .general = [circuit] { return circuit; },
                     .noise = task.noise};
  if (lowered.circuit) forms.recorded = for_samplers(*std::move(lowered.circuit));
  return forms;
}

CircuitForms forms_of_program(const stim::Program& program, const SamplingTask& task) {
  const bool parities = task.rows == record::RowKind::Parities;
  return {
      .sizes = {program.num_qubits, program.num_measurements, program.num_detectors, program.num_observables},
      .width = parities ? program.num_detectors + program.num_observables : program.num_measurements,
      .recorded = for_samplers(stim::to_record(program, task.options.parameters)),
      .recorded_rows = task.rows,
      .general = [program, rows = task.rows, limits = task.options.limits] {
        return std::make_shared<const Circuit>(stim::to_circuit(program, rows, limits));
      }};
}

std::shared_ptr<const Circuit> without_channels(Circuit circuit) {
  for (Operation& operation : circuit.operations) {
    for_each_nested(operation, [](Operation& inner) {
      if (auto* measure = std::get_if<Measure>(&inner)) measure->error = {};
      // The end of a call without a name does nothing.
      if (std::holds_alternative<Channel>(inner)) inner = CallEnd{};
    });
  }
  return std::make_shared<const Circuit>(std::move(circuit));
}

}  // namespace

CircuitForms forms_of(const SamplingTask& task, const ShotWatch& watch) {
  const auto* program = std::get_if<stim::Program>(&task.source);
  if (program == nullptr) {
    if (task.rows == record::RowKind::Parities)
      throw InputError("only a Stim circuit has detectors and observables; sample this one's measurements");
    return forms_of_circuit(std::get<std::shared_ptr<const Circuit>>(task.source), task, watch);
  }
  CircuitForms own = forms_of_program(*program, task);
  require_room_for_row(own.width, task);
  if (!task.noise || own.width == 0) return own;
  // The rules of a noise file match gates by name, which only the general circuit has.
  CircuitForms noisy = forms_of_circuit(own.general(), task, watch);
  noisy.sizes = own.sizes;
  return noisy;
}

CircuitForms noiseless_forms_of(const SamplingTask& task, const CircuitForms& noisy) {
  CircuitForms forms = task.noise ? forms_of_program(std::get<stim::Program>(task.source), task) : noisy;
  forms.recorded = std::make_shared<const record::Circuit>(record::without_noise(*forms.recorded));
  forms.general = [general = std::move(forms.general)] { return without_channels(*general()); };
  return forms;
}

}  // namespace psifos
