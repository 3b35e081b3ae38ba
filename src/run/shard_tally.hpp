#pragma once

#include "plan/plan.hpp"
#include "result/shard_record.hpp"
#include "run/fingerprint.hpp"
#include "run/readout_errors.hpp"
#include "run/recombine.hpp"
#include "run/task.hpp"

namespace psifos {

/// Keeps what a shard's tally needs and the recombiner would lose.
class Tallier {
 public:
  /// Adds a group's results to `results`, on their way.
  void add(const plan::Group& group, Execution execution, Recombiner& results);

  bool has_sampled_means() const { return !means_.empty(); }

  /// `results` must still hold its probabilities. The whole job draws the noise `samples` times.
  shard::Tally tally(const Recombiner& results, const plan::Assembly& assembly,
                     const std::vector<ValueRange>& ranges, const ReadoutErrors& readout,
                     const Options& options, std::uint64_t samples) const;

 private:
  std::vector<double> truncations_;
  std::vector<bool> sampled_factors_;
  std::map<std::size_t, shard::GroupValues> means_;  ///< By the group's number.
};

/// Throws InputError unless the job can be run in shards that merge.
void check_shard(const Options& options, const Inputs& inputs);

/// The result's record, which is made if it has none yet.
shard::Record& record_of(Result& result);

/// Says in the record of a shard's finished result which job it belongs to, and what ran it.
void label_shard(Result& result, Shard place, std::vector<Mark> fingerprint,
                 const machine::Hardware& hardware);

/// The same, with what a merge of runs needs.
void label_shard(const Task& task, Result& result);

}  // namespace psifos
