#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_values.hpp"
#include "circuit/circuit.hpp"
#include "result/distribution.hpp"
#include "result/expectation.hpp"
#include "result/plan_report.hpp"
#include "result/shots.hpp"
#include "result/small_outputs.hpp"
#include "result/truncation.hpp"

namespace psifos {

namespace shard {
struct Record;
}

struct Seconds {
  double parse = 0;  ///< Set by the front end, like `total`.
  double plan = 0;
  double execute = 0;
  double total = 0;
};

/// What one set of parameters gives. Shots and outcomes hold the registers side by side; see
/// result/outcomes.hpp.
struct Outputs {
  std::optional<ShotTable> shots;      ///< In shot order.
  std::optional<Distribution> counts;  ///< In place of `shots` for shards from files, which keep no order.
  std::optional<Distribution> probabilities;  ///< Sorted.
  std::vector<Expectation> expectations;      ///< One for each observable, in order.
  /// A bound on the 2-norm distance of the state from the exact one; zero if nothing was truncated.
  double truncation_error = 0;
  /// Set if the probabilities were estimated from samples: the largest standard error among them.
  std::optional<double> sampling_error;
  Truncation truncation = {};
  SmallOutputs small_outputs = {};  ///< By Result::small_demand.

  bool exact() const {
    bool all = truncation_error == 0 && !sampling_error && small_outputs.error_kind == ErrorKind::None;
    for (const Expectation& each : expectations) all = all && each.error_kind == ErrorKind::None;
    return all;
  }
};

/// No two unit vectors are further apart.
constexpr double largest_distance = 2;

/// From `shots` or `counts`; unset if the outputs have neither.
std::optional<std::uint64_t> num_shots(const Outputs& outputs);
std::optional<Distribution> counts_of(const Outputs& outputs);

/// For shots that come from several runs: gives `all` the truncation of `one` where that is worse.
void keep_worse_truncation(Outputs& all, const Outputs& one);

struct Row : Outputs {
  SharedValues parameters;  ///< By Result::parameters. A saved shard keeps them only for a sweep.
};

struct Result {
  /// One for a plain run, and one for each row of a sweep, of which a shard's share may be none.
  std::vector<Row> rows = std::vector<Row>(1);
  bool is_sweep = false;
  std::uint64_t seed = 0;
  std::vector<Register> registers;
  std::vector<std::string> parameters;  ///< The names of the circuit's inputs.
  plan::Report plan;
  Seconds seconds;
  std::shared_ptr<shard::Record> shard;  ///< Set if this is one shard's share; see shard/merge.hpp.
  std::shared_ptr<const SmallDemand> small_demand;  ///< Null if no small output was asked for.

  Caps caps;
  /// If several caps were given: the runs that finished, in the order given. The rest of this result is the
  /// finest one's, with the time that all of them took.
  std::vector<Result> convergence;
  std::vector<Caps> unfinished;  ///< Those that did not fit the limits.

  /// The row of a result that is no sweep's.
  Row& only_row();
  const Row& only_row() const;
};

}  // namespace psifos
