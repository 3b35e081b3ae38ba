#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "result/packed_rows.hpp"
#include "run/sampling/noiseless.hpp"
#include "run/sampling/shot_source.hpp"

namespace psifos {

/// A circuit, and once it is compiled, the means to draw any of its shots as they are reported.
class SamplingJob {
 public:
  /// Does only what is quick, so that bad input shows early. Throws InputError.
  SamplingJob(SamplingTask task, const ShotWatch& watch);

  const Options& options() const { return task_.options; }
  const SamplingTask& task() const { return task_; }
  const CircuitForms& forms() const { return forms_; }
  bool has_detectors() const { return task_.rows == record::RowKind::Parities; }

  /// Of a row: its measurements or detectors, and its observables, of which a row of measurements has none.
  Columns main_columns() const;
  Columns observable_columns() const;

  /// In the words of `--postselect`. Throws InputError.
  void postselect(std::string_view detectors);
  const std::vector<std::uint64_t>& postselected() const { return postselected_; }

  /// Before `compile`.
  void set_seed(std::uint64_t seed) { task_.options.seed = seed; }

  /// Throws LimitError and DeviceError. All that follows needs it.
  void compile(const ShotDemand& demand, const ShotWatch& watch);

  /// Before any shot is drawn.
  void find_reference(const ShotWatch& watch);

  /// See ShotSource. It compiles again if post-selection has begun or ended, and that matters.
  void expect(shard::Range shots, bool tallied, const ShotWatch& watch);
  double seconds_for(std::uint64_t shots) const { return source_ ? source_->seconds_for(shots) : 0; }
  std::uint64_t shots_side_by_side() const { return source_ ? source_->shots_side_by_side() : 1; }

  /// How many rows to hold at a time: a power of two, and a MiB for each thread unless the space needs more.
  std::uint64_t shots_in_chunk() const;

  /// Writes the first `bits` of each row, which include all detectors, and returns the rows that were kept.
  RowsView draw(shard::Range shots, std::uint64_t bits, std::byte* rows, const ShotWatch& watch);

  /// Throws LimitError if there are too many detectors to count.
  void require_room_for_tallies() const;
  Tallies tally(shard::Range shots, const ShotWatch& watch);

  /// Calls `body` for 0 to count - 1 on the job's threads.
  void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& body) const;
  int threads() const { return task_.threads(); }

  /// See ShotSource.
  Outputs truncated() const { return source_ ? source_->truncated() : Outputs(); }

  /// For so many shots. Its actual time is that of the drawing since `expect`.
  plan::Report report(std::uint64_t shots) const;

 private:
  MaskedShots masked(shard::Range shots) const { return {shots, noiseless_.ones, postselected_}; }

  bool gains_from_postselection() const;

  /// Moves the kept rows to the front, and returns their number.
  std::uint64_t drop_discarded(std::byte* rows, std::uint64_t count, std::uint64_t bits) const;

  SamplingTask task_;
  CircuitForms forms_;
  bool has_rotations_;
  ShotDemand demand_;
  std::vector<std::uint64_t> postselected_;
  std::unique_ptr<ShotSource> source_;  ///< Null if a row has no bit.
  NoiselessValues noiseless_;
  std::optional<double> seconds_drawing_;
};

/// Shots that are written have no place for their error, so a warning gives it.
void warn_if_truncated(const Outputs& truncated, const ShotWatch& watch);

}  // namespace psifos
