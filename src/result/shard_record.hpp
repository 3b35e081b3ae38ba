#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "circuit/circuit.hpp"
#include "result/assembly.hpp"
#include "result/distribution.hpp"
#include "result/sample_means.hpp"
#include "result/shard_range.hpp"
#include "result/shifted_run.hpp"
#include "result/truncation.hpp"

/// A shard's result is that of its own share of the work, with a Record of what a merge needs beyond it.
namespace psifos::shard {

/// Raised when a key of the record changes its meaning or goes, or the shares are cut otherwise.
constexpr int format = 1;
/// That of a record with a `slicing`, which a reader of the first must not take for a whole amplitude.
constexpr int format_with_slicing = 2;

/// One independent group's outcomes, over the whole classical memory.
struct Factor {
  Distribution table;    ///< Sorted.
  bool sampled = false;  ///< Its weights are counts, not probabilities.
};

/// What one independent group gives for its observables.
struct GroupValues {
  std::vector<Expectation> computed;   ///< Empty if they were sampled.
  std::optional<SampleMeans> sampled;  ///< Integer sums, which add up alike in any order.
  /// Set if the samples are of states that may be this far from the exact ones.
  std::optional<double> truncation_error = {};
};

/// A run's estimates before the steps that are not linear in the samples: products over independent groups,
/// standard errors and mitigation. A merge adds these up, and takes those steps as one job would.
struct Tally {
  std::uint64_t samples = 0;        ///< How often the whole job draws the noise.
  std::vector<double> truncations;  ///< Each group's, in the order of their sum.
  std::vector<Factor> factors;      ///< Empty unless one of them is sampled.
  std::vector<GroupValues> groups;  ///< By number; likewise.
  plan::Assembly assembly;
  std::vector<ReadoutError> readout_errors;  ///< By reported bit; empty without any.
  bool mitigate = false;
  bool probabilities_from_shots = false;  ///< Mitigation estimates them from the counts.
  std::vector<Truncation> truncated;      ///< Each group's, in the order of the run; empty if none has any.
  std::vector<ValueRange> ranges;  ///< Each observable's, with `assembly`; empty in shards that are older.
};

using Facts = std::map<std::string, std::string>;

struct Record {
  Shard place;
  Facts job;    ///< The fingerprint: shards that differ here are foreign to each other.
  Facts build;  ///< Shards that differ here may round differently.

  std::uint64_t shots = 0;  ///< Of the whole job, or of each of its rows.
  std::uint64_t rows = 0;   ///< Of the whole sweep; zero without one. A sweep is shared by rows alone.
  Tally tally;

  /// Set for a gradient by parameter shift: how many shifted runs the whole job makes.
  std::optional<std::uint64_t> num_shifted_runs;
  std::vector<ShiftedRun> shifted_runs;  ///< This shard's.

  /// Empty if the amplitudes are whole. Else they are sums over this shard's slices, and this names the
  /// slicing.
  std::string slicing;
};

}  // namespace psifos::shard
