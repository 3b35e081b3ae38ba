#pragma once

#include <cstdint>
#include <functional>

#include "checkpoint/scope.hpp"
#include "circuit/prepare.hpp"
#include "machine/hardware.hpp"
#include "result/result.hpp"
#include "run/callbacks.hpp"
#include "run/inputs.hpp"

namespace psifos {

/// A run to make. Sweeps and gradients make further tasks of theirs.
struct Task {
  const machine::Hardware& hardware;
  const Circuit& circuit;
  Options options;  ///< With a seed. Its files have been read into `inputs`.
  Inputs inputs;
  Callbacks callbacks;
  bool executes = true;            ///< False to plan only.
  bool observables_alone = false;  ///< Whatever else the options ask for is left out.
  /// It runs on one thread while others do, so it throws LimitError rather than follow a plan that is not
  /// small.
  bool beside_others = false;
  double repeats = 1;  ///< How many runs like it share the start of the GPU.
  LongCircuits long_circuits = LongCircuits::Compact;
  bool may_round_gates = true;  ///< Within the tolerance.
  bool tells_estimate = true;   ///< Of many like runs, only the first does, for all of them.
  checkpoint::Scope checkpoint = {};
  std::optional<double> job_end = {};  ///< In seconds since 1970. Unset where a checkpoint keeps to it.
  /// It is one of many runs that are no batch, and makes none of its own, so that it rounds alike wherever it
  /// stands among them.
  bool is_in_series = false;
};

/// One run at `options.parameters`, without a gradient.
Result perform_point(const Task& task);

}  // namespace psifos
