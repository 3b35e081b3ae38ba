#include "api/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <string_view>
#include <utility>

#include "api/sweep_rules.hpp"
#include "base/all_finite.hpp"
#include "circuit/coin_qubit.hpp"
#include "circuit/observable_set.hpp"
#include "engines/registry.hpp"
#include "execute/initial_state.hpp"
#include "formats/noise_file.hpp"
#include "formats/observables.hpp"
#include "formats/small_demand.hpp"
#include "formats/sweep_table.hpp"
#include "plan/caps.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

void require(bool holds, std::string_view rule) {
  if (!holds) throw InputError(std::string(rule));
}

void check_string(PauliString& string, std::size_t observable, std::uint32_t num_qubits) {
  std::ranges::sort(string);
  if (!string.empty() && string.back().qubit >= num_qubits) {
    throw InputError(fmt::format("observable {} acts on qubit {}, but the circuit has only {} qubits",
                                 observable, string.back().qubit, num_qubits));
  }
  const auto repeat = std::ranges::adjacent_find(string, {}, &PauliFactor::qubit);
  if (repeat == string.end()) return;
  throw InputError(fmt::format("observable {} has two factors on qubit {} in one term, but may have only one",
                               observable, repeat->qubit));
}

std::shared_ptr<const ObservableSet> observable_set(std::vector<Observable> observables,
                                                    std::uint32_t num_qubits) {
  if (observables.empty()) return nullptr;
  for (std::size_t index = 0; index < observables.size(); ++index) {
    double total = 0;
    for (PauliTerm& term : observables[index]) {
      total += std::abs(term.coefficient);
      check_string(term.string, index, num_qubits);
    }
    if (!std::isfinite(total)) {
      throw InputError(
          fmt::format("the coefficients of observable {} add up to {}, but must be finite", index, total));
    }
  }
  return std::make_shared<const ObservableSet>(observables);
}

/// A gradient, or a new plan, reads the initial state again after the final one has been written.
void check_apart(std::span<const Complex> initial, const StateBuffer& buffer) {
  const std::less<const void*> before;
  const std::size_t bytes = buffer.size * sizeof(Complex) / (buffer.precision == Precision::Single ? 2 : 1);
  if (buffer.data != nullptr && before(initial.data(), static_cast<const std::byte*>(buffer.data) + bytes) &&
      before(buffer.data, initial.data() + initial.size()))
    throw InputError("the buffer for the final state overlaps the initial state, but must be apart from it");
}

template <class Real>
FinalState copy_into(std::span<std::complex<Real>> buffer, std::uint32_t num_qubits) {
  check_length("the buffer for the state", buffer.size(), num_qubits);
  return [buffer](State& state) {
    auto next = buffer.begin();
    state.amplitudes([&](std::span<const Complex> piece) {
      next = std::transform(piece.begin(), piece.end(), next,
                            [](Complex value) { return static_cast<std::complex<Real>>(value); });
    });
  };
}

void add_states(const RunRequest& request, std::uint32_t num_qubits, Inputs& inputs) {
  if (request.initial_state) {
    check_length("the initial state", request.initial_state->size(), num_qubits);
    inputs.initial_state = initial_state_from(*request.initial_state);
  }
  if (!request.final_state) return;
  const StateBuffer& buffer = *request.final_state;
  const auto copy_as = [&]<class Amplitude>(Amplitude* first) {
    inputs.final_state = copy_into(std::span(first, buffer.size), num_qubits);
    if (buffer.untouched) inputs.reserved_bytes = buffer.size * sizeof(Amplitude);
  };
  if (buffer.precision == Precision::Single) {
    copy_as(static_cast<std::complex<float>*>(buffer.data));
  } else {
    copy_as(static_cast<Complex*>(buffer.data));
  }
  if (request.initial_state) check_apart(*request.initial_state, buffer);
}

void check_takes_initial_state(const std::string& name) {
  const auto takes_one = [](const Engine* engine) {
    return engine->repertoire().starts.contains(Start::Given);
  };
  const Engine* named = find_engine(name);
  if (named == nullptr || takes_one(named)) return;
  std::string names = "auto";
  for (const Engine* engine : engines()) {
    if (takes_one(engine)) names += fmt::format(", {}", engine->name());
  }
  throw InputError(
      fmt::format("--engine is '{}', but with an initial state it must be one of {}", name, names));
}

void give_default_values(const Circuit& circuit, std::span<const std::string> swept, Options& options) {
  if (!circuit.parameters_default_to_zero) return;
  const std::set<std::string_view> columns(swept.begin(), swept.end());
  for (const std::string& name : circuit.parameters) {
    if (!columns.contains(name)) options.parameters.emplace(name, 0);
  }
}

void check_combination(const Options& options, const Inputs& inputs) {
  require(!options.gradient || inputs.observables,
          "--gradient differentiates expectations, so it needs an --observable");
  require(!inputs.sweep || !wants_state(options, inputs),
          "--state writes one state, so it cannot be used with --sweep");
  require(num_capped_runs(options) == 1 || !wants_state(options, inputs),
          "--state writes one state, so it cannot be used with several values of a cap");
  if (inputs.initial_state) check_takes_initial_state(options.engine);
}

void check_cotangents(const Options& options, const Inputs& inputs) {
  require(options.gradient, "cotangents weigh gradients, so they need --gradient");
  require(!options.shard, "cotangents cannot be used with --shard, whose files hold every gradient");
  const std::size_t rows = inputs.sweep ? inputs.sweep->num_rows : 1;
  if (inputs.cotangents.size() != rows * inputs.observables->size()) {
    throw InputError(
        fmt::format("there are {} cotangents, but must be one for each of {} rows and {} observables",
                    inputs.cotangents.size(), rows, inputs.observables->size()));
  }
  require(all_finite(inputs.cotangents), "a cotangent is not finite, but all must be");
}

}  // namespace

Inputs assemble_inputs(const Circuit& circuit, Options& options, RunRequest request) {
  const auto is_named = [](std::string_view option, bool named, bool in_memory) {
    if (named && in_memory)
      throw InputError(fmt::format("--{} is given both as an option and in memory; keep one", option));
    return named;
  };
  Inputs inputs = std::move(request.embedded);
  const std::uint32_t own_qubits = coin_qubit(circuit).value_or(circuit.num_qubits);
  inputs.observables = is_named("observable", !options.observables.empty(), !request.observables.empty())
                           ? read_observables(options.observables, own_qubits, options.limits)
                           : observable_set(std::move(request.observables), own_qubits);
  inputs.small_outputs = read_small_demand(options, own_qubits);
  inputs.noise =
      is_named("noise", !options.noise_path.empty(), request.noise != nullptr)
          ? std::make_shared<const noise::Model>(read_noise_file(options.noise_path, options.limits))
          : std::move(request.noise);
  add_states(request, circuit.num_qubits, inputs);
  is_named("state", !options.state_path.empty(), inputs.final_state != nullptr);

  if (is_named("sweep", !options.sweep_path.empty(), request.sweep.has_value())) {
    inputs.sweep = std::make_shared<const SweepTable>(
        read_sweep_table(options.sweep_path, circuit.parameters, options.limits));
  } else if (request.sweep && request.one_row_is_no_sweep && request.sweep->num_rows == 1) {
    const SweepTable& table = *request.sweep;
    give_default_values(circuit, table.names, options);
    check_sweep(table, circuit.parameters, options);
    for (std::size_t column = 0; column < table.names.size(); ++column)
      options.parameters[table.names[column]] = table.values[column];
  } else if (request.sweep) {
    inputs.sweep = std::make_shared<const SweepTable>(std::move(*request.sweep));
  }
  give_default_values(circuit, inputs.sweep ? inputs.sweep->names : std::span<const std::string>(), options);
  check_combination(options, inputs);
  if (inputs.sweep) check_sweep(*inputs.sweep, circuit.parameters, options);
  inputs.cotangents = std::move(request.cotangents);
  if (inputs.cotangents.size() > 0) check_cotangents(options, inputs);
  return inputs;
}

std::uint64_t random_seed() {
  // Opening a source asks the processor what it can do, which in a virtual machine outlasts a small run.
  thread_local std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(0, (std::uint64_t{1} << 53) - 1)(source);
}

std::function<void(const std::string&)> once_each(std::function<void(const std::string&)> warn) {
  return [warn = std::move(warn),
          given = std::make_shared<std::set<std::string>>()](const std::string& message) {
    if (given->insert(message).second) warn(message);
  };
}

void throw_out_of_memory() {
  throw AllocationError(
      "the host ran out of memory that seemed free; --memory-limit makes the plan use less");
}

void check_length(std::string_view what, std::size_t length, std::uint32_t num_qubits) {
  if (num_qubits < 64 && length == std::uint64_t{1} << num_qubits) return;
  throw InputError(fmt::format("{0} has {1} amplitudes, but a circuit of {2} qubits needs 2^{2}", what,
                               length, num_qubits));
}

}  // namespace psifos
