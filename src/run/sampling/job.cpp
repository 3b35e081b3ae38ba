#include "run/sampling/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "circuit/record/census.hpp"
#include "formats/detector_list.hpp"
#include "formats/result_writers.hpp"
#include "psifos/errors.hpp"
#include "run/sampling/squeezed_rows.hpp"

namespace psifos {

SamplingJob::SamplingJob(SamplingTask task, const ShotWatch& watch)
    : task_(std::move(task)),
      forms_(forms_of(task_, watch)),
      has_rotations_(forms_.recorded && record::census_of(*forms_.recorded).rotations > 0) {
  // The caller keeps to it, so that it changes no plan.
  task_.options.time_limit.reset();
  postselect(options().postselect);
  if (task_.gives_flips) require_reference_sample(task_, forms_);
}

Columns SamplingJob::main_columns() const {
  return {0, has_detectors() ? forms_.sizes.detectors : forms_.sizes.measurements};
}

Columns SamplingJob::observable_columns() const {
  return {main_columns().count, has_detectors() ? forms_.sizes.observables : 0};
}

void SamplingJob::postselect(std::string_view detectors) {
  if (!has_detectors() && !detectors.empty())
    throw InputError("--postselect names detectors, so it cannot be used to sample measurements");
  postselected_ = postselected_detectors(detectors, forms_.sizes.detectors);
  if (!postselected_.empty()) postselected_.resize(words_for(forms_.width));
}

void SamplingJob::compile(const ShotDemand& demand, const ShotWatch& watch) {
  ShotDemand wanted = demand;
  wanted.postselects = gains_from_postselection();
  if (forms_.width > 0) source_ = choose_shot_source(forms_, options(), task_.hardware, wanted, watch);
  demand_ = wanted;
}

bool SamplingJob::gains_from_postselection() const {
  std::uint64_t selected = 0;
  for (const std::uint64_t word : postselected_) selected += std::popcount(word);
  return has_rotations_ && 2 * selected > forms_.sizes.detectors;
}

void SamplingJob::find_reference(const ShotWatch& watch) {
  if (!source_ || (!has_detectors() && !task_.gives_flips)) return;
  noiseless_ = find_noiseless_values(task_, forms_, source_->sampler(), watch);
  if (noiseless_.doubt) watch.warn(*noiseless_.doubt);
}

void SamplingJob::expect(shard::Range shots, bool tallied, const ShotWatch& watch) {
  if (tallied) require_room_for_tallies();
  if (demand_.postselects != gains_from_postselection()) compile(demand_, watch);
  if (source_) source_->expect(shots, tallied, watch);
  seconds_drawing_.reset();
}

std::uint64_t SamplingJob::shots_in_chunk() const {
  // Rows are still in their core's cache when they are encoded or written.
  const std::uint64_t usual_bytes = static_cast<std::uint64_t>(threads()) << 20;
  constexpr std::uint64_t most_bytes = std::uint64_t{256} << 20;
  const std::uint64_t row_bytes = std::max<std::uint64_t>(bytes_for(forms_.width), 1);
  const std::uint64_t wanted = std::max(usual_bytes / row_bytes, shots_side_by_side());
  return std::bit_floor(std::max<std::uint64_t>(
      std::min(wanted, std::min(most_bytes, task_.host_memory() / 16) / row_bytes), 1));
}

RowsView SamplingJob::draw(shard::Range shots, std::uint64_t bits, std::byte* rows, const ShotWatch& watch) {
  if (bits == 0 || shots.count == 0) return {rows, shots.count, bits};
  const Stopwatch stopwatch;
  const auto expand = [this](std::span<std::byte> to, const kernels::SqueezedLines* from) {
    constexpr std::size_t together = 32;
    const std::size_t count = kernels::SqueezedLines::count_for(to);
    in_parallel(static_cast<std::int64_t>((count + together - 1) / together), [&](std::int64_t index) {
      const std::size_t first = index * together;
      expand_lines(to, from, first, std::min(first + together, count));
    });
  };
  source_->draw(masked(shots), {rows, bits, bytes_for(bits), expand}, watch);
  const std::uint64_t kept = postselected_.empty() ? shots.count : drop_discarded(rows, shots.count, bits);
  seconds_drawing_ = seconds_drawing_.value_or(0) + stopwatch.seconds();
  return {rows, kept, bits};
}

std::uint64_t SamplingJob::drop_discarded(std::byte* rows, std::uint64_t count, std::uint64_t bits) const {
  constexpr std::uint64_t least_bytes = 1 << 16;
  const std::size_t row_bytes = bytes_for(bits);
  const std::uint64_t piece = std::max(count / threads(), least_bytes / row_bytes) + 1;
  std::vector<std::uint64_t> kept((count + piece - 1) / piece);
  in_parallel(std::ssize(kept), [&](std::int64_t index) {
    const std::uint64_t first = index * piece;
    kept[index] =
        drop_marked_rows(rows + first * row_bytes, std::min(piece, count - first), bits, postselected_);
  });
  std::uint64_t total = kept.front();
  for (std::size_t index = 1; index < kept.size(); total += kept[index++])
    std::memmove(rows + total * row_bytes, rows + index * piece * row_bytes, kept[index] * row_bytes);
  return total;
}

void SamplingJob::require_room_for_tallies() const {
  // Each thread counts for itself, and the sums are copied on their way to the job's.
  const double bytes = 8 * static_cast<double>(forms_.width) * (threads() + 3);
  const auto memory = static_cast<double>(task_.host_memory());
  if (bytes <= memory) return;
  throw LimitError(fmt::format(
      "the tallies of {} detectors and observables need {} of memory with --threads {}, and {} is available",
      forms_.width, format_bytes(bytes), threads(), format_bytes(memory)));
}

Tallies SamplingJob::tally(shard::Range shots, const ShotWatch& watch) {
  const Stopwatch stopwatch;
  const std::uint64_t detectors = forms_.sizes.detectors;
  kernels::ShotTally counted;
  if (source_ && shots.count > 0) counted = source_->tally(masked(shots), detectors, watch);
  counted.ones.resize(forms_.width);
  seconds_drawing_ = seconds_drawing_.value_or(0) + stopwatch.seconds();
  const auto observables = counted.ones.begin() + static_cast<std::ptrdiff_t>(detectors);
  return {shots.count,
          counted.discards,
          counted.errors,
          {counted.ones.begin(), observables},
          {observables, counted.ones.end()}};
}

void SamplingJob::in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& body) const {
  if (count > 1 && threads() > 1)
    return task_.hardware.start_host(threads()).run_loop("psifos::shots::encode", count, threads(), body);
  for (std::int64_t index = 0; index < count; ++index) body(index);
}

plan::Report SamplingJob::report(std::uint64_t shots) const {
  plan::Report report;
  if (!source_) {
    report.strategy = "single";
    report.notes.emplace_back("a shot has no bits, so nothing is simulated");
    return report;
  }
  report = source_->report(shots);
  if (noiseless_.doubt) report.notes.push_back(*noiseless_.doubt);
  report.actual_seconds = seconds_drawing_;
  if (report.regions.size() == 1) report.regions.front().actual_seconds = seconds_drawing_;
  return report;
}

void warn_if_truncated(const Outputs& truncated, const ShotWatch& watch) {
  if (truncated.exact()) return;
  const std::string figures = describe(truncated.truncation);
  watch.warn(
      fmt::format("the shots are approximate: their state is within {:.3g} of the exact one in 2-norm{}{}",
                  truncated.truncation_error, figures.empty() ? "" : "; ", figures));
}

}  // namespace psifos
