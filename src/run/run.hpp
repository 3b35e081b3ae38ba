#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "circuit/circuit.hpp"
#include "engines/expectation.hpp"
#include "engines/shots.hpp"
#include "plan/report.hpp"
#include "psifos/options.hpp"
#include "run/distribution.hpp"

namespace psifos {

namespace plan {
struct Hardware;
}

namespace noise {
struct Model;
}

namespace shard {
struct Record;
}

class ObservableSet;
class State;
struct StateContext;
struct SweepTable;

struct Result;

struct Callbacks {
  /// Called from the calling thread at least every 0.1 s of work, with the share of the work that is done,
  /// from 0 to 1. It stops the run by throwing, as a rule Cancelled.
  std::function<void(double done)> progress = [](double) {};
  std::function<void(const std::string& message)> warning = [](const std::string&) {};
  /// Asked with `progress` in a run with a checkpoint. True saves it, and ends the run with Stopped.
  std::function<bool()> stop_requested = nullptr;
  /// If set, it is given the result before that is returned, and before a checkpoint is removed. If it
  /// throws, the checkpoint keeps the finished work.
  std::function<void(Result&)> deliver = nullptr;
};

struct Seconds {
  double parse = 0;  ///< Set by the front end, like `total`.
  double plan = 0;
  double execute = 0;
  double total = 0;
};

/// What one set of parameters gives. Shots and outcomes hold the registers side by side; see
/// run/outcomes.hpp.
struct Outputs {
  std::optional<ShotTable> shots;      ///< In shot order.
  std::optional<Distribution> counts;  ///< In place of `shots` for shards from files, which keep no order.
  std::optional<Distribution> probabilities;  ///< Sorted.
  std::vector<Expectation> expectations;      ///< One for each observable, in order.
  /// A bound on the 2-norm distance of the state from the exact one; zero if nothing was truncated.
  double truncation_error = 0;
  /// Set if the probabilities were estimated from samples: the largest standard error among them.
  std::optional<double> sampling_error;

  bool exact() const {
    bool all = truncation_error == 0 && !sampling_error;
    for (const Expectation& each : expectations) all = all && each.error_kind == ErrorKind::None;
    return all;
  }
};

/// From `shots` or `counts`; unset if the outputs have neither.
std::optional<std::uint64_t> num_shots(const Outputs& outputs);
std::optional<Distribution> counts_of(const Outputs& outputs);

/// A row of a sweep.
struct Point : Outputs {
  std::vector<double> parameters;  ///< By Result::parameters.
};

struct Result : Outputs {
  std::uint64_t seed = 0;
  std::vector<Register> registers;
  std::vector<std::string> parameters;  ///< The names of the circuit's inputs.
  std::vector<Point> points;            ///< A sweep's outputs are here, and the result's own are unset.
  plan::Report plan;
  Seconds seconds;
  std::shared_ptr<shard::Record> shard;  ///< Set if this is one shard's share; see shard/merge.hpp.
};

/// Makes the dense state that a circuit starts from. It is called again for each replay, trajectory, shifted
/// run and sweep row, perhaps from several threads at once.
using InitialState = std::function<std::unique_ptr<State>(std::uint32_t num_qubits, const StateContext&)>;

/// Is given the state before the final measurements, as `--state` writes it.
using FinalState = std::function<void(State&)>;

/// What the options name, read and parsed, so that many runs can share it. A front end may set any of it in
/// place of the option; run/in_memory.hpp makes and checks the parts.
struct Inputs {
  std::shared_ptr<const ObservableSet> observables = nullptr;
  std::shared_ptr<const noise::Model> noise = nullptr;
  std::shared_ptr<const SweepTable> sweep = nullptr;
  InitialState initial_state = nullptr;  ///< With it, one state vector holds all qubits.
  FinalState final_state = nullptr;
  std::uint64_t reserved_bytes = 0;          ///< Host memory that the caller has yet to touch.
  const plan::Hardware* hardware = nullptr;  ///< Null for the node that the options name.
  std::uint32_t row = 0;                     ///< The sweep row, which keys the random draws.
};

/// Adds what the options name to what is `given`. Throws InputError.
Inputs read_inputs(const Circuit& circuit, const Options& options, Inputs given = {});

bool wants_state(const Options& options, const Inputs& inputs);
std::uint64_t shots_to_draw(const Options& options, const Inputs& inputs);

Result run(const Circuit& circuit, const Options& options, const Callbacks& callbacks = {});

/// The same, with inputs and outputs in memory.
Result run_with(const Circuit& circuit, const Options& options, Inputs inputs,
                const Callbacks& callbacks = {});

/// The same, on hardware that the caller supplies.
Result run_on(const plan::Hardware& hardware, const Circuit& circuit, const Options& options,
              const Callbacks& callbacks = {});

/// Plans without running. Only `plan` and `seconds` are set.
Result explain(const Circuit& circuit, const Options& options, const Callbacks& callbacks = {});
Result explain_with(const Circuit& circuit, const Options& options, Inputs inputs,
                    const Callbacks& callbacks = {});

}  // namespace psifos
