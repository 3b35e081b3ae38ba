#pragma once

#include <memory>
#include <string>
#include <vector>

#include "run/job.hpp"
#include "run/sampling/shot_source.hpp"

namespace psifos {

/// Shots from ordinary jobs, a batch at a time. Every job is planned for the same number of shots, so all
/// have one plan, and a shot does not depend on the batch that it falls in.
class BatchedShots final : public ShotSource {
 public:
  /// Throws as planning a job does.
  BatchedShots(const CircuitForms& forms, const Options& options, machine::Hardware hardware,
               std::uint64_t shots, const ShotWatch& watch);
  BatchedShots(const BatchedShots&) = delete;
  BatchedShots& operator=(const BatchedShots&) = delete;

  /// For the report: the samplers that were passed over, or else why none could be asked.
  void list_samplers(std::vector<plan::CandidateReport> samplers, const std::string& refusal);

  double fixed_seconds() const override { return fixed_seconds_; }
  void expect(shard::Range shots, bool tallied, const ShotWatch& watch) override;
  double seconds_for(std::uint64_t shots) const override;
  std::uint64_t shots_side_by_side() const override { return 1; }
  void draw(const MaskedShots& wanted, const kernels::PackedRows& rows, const ShotWatch& watch) override;
  kernels::ShotTally tally(const MaskedShots& wanted, std::uint64_t first_observable,
                           const ShotWatch& watch) override;
  Outputs truncated() const override { return truncated_; }
  plan::Report report(std::uint64_t shots) const override;

 private:
  double batches_for(std::uint64_t shots) const;
  std::uint64_t shots_in_brief_batch() const;
  void draw_batch(std::uint64_t first, std::uint64_t end_wanted);

  /// Calls `visit` with each row in turn, flipped.
  template <class Visit>
  void for_each_row(const MaskedShots& wanted, const ShotWatch& watch, const Visit& visit);

  machine::Hardware hardware_;
  std::shared_ptr<const Circuit> circuit_;
  std::uint64_t width_;
  std::uint64_t planned_shots_;
  Task task_;
  const ShotWatch* watch_ = nullptr;  ///< That of the call under way.

  std::unique_ptr<Job> unused_job_;
  plan::Report report_;
  std::vector<plan::CandidateReport> samplers_;
  double fixed_seconds_ = 0;
  std::uint64_t batch_shots_ = 0;  ///< Found before the first batch.

  std::uint64_t end_expected_ = 0;
  shard::Range drawing_;  ///< The batch under way, or the one that `batch_` holds.
  ShotTable batch_;
  Outputs truncated_;
};

}  // namespace psifos
