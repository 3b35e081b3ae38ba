#include "run/sampling/batched_shots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/scoped_value.hpp"

namespace psifos {
namespace {

/// It does not follow the memory that is free, since a plan depends on its shots.
std::uint64_t shots_in_memory(const Circuit& circuit, const Options& options) {
  constexpr std::uint64_t most_bytes = std::uint64_t{128} << 20;
  constexpr std::uint64_t bytes_to_draw = 72;
  const std::uint64_t bytes = std::min(most_bytes, options.memory_limit.value_or(UINT64_MAX) / 4);
  const std::uint64_t words = words_for(std::max(circuit.num_bits, circuit.num_qubits));
  return std::max<std::uint64_t>(bytes / (3 * words * sizeof(std::uint64_t) + bytes_to_draw), 1);
}

}  // namespace

BatchedShots::BatchedShots(const CircuitForms& forms, const Options& options, machine::Hardware hardware,
                           std::uint64_t shots, const ShotWatch& watch)
    : hardware_(std::move(hardware)),
      circuit_(forms.general()),
      width_(forms.width),
      planned_shots_(std::clamp<std::uint64_t>(shots, 1, shots_in_memory(*circuit_, options))),
      task_{hardware_, *circuit_, options, {.noise = forms.noise}, {}} {
  task_.options.shots = planned_shots_;
  task_.options.shard.reset();
  task_.repeats = batches_for(shots);
  task_.callbacks.progress = [this](double done) {
    watch_->reached(static_cast<double>(drawing_.first) + done * static_cast<double>(drawing_.count));
  };
  task_.callbacks.warning = [this](const std::string& message) { watch_->warn(message); };
  const ScopedValue watching(watch_, &watch);
  unused_job_ = plan_job(task_);
  report_ = unused_job_->report();
  fixed_seconds_ = unused_job_->seconds() * batches_for(shots);
}

void BatchedShots::list_samplers(std::vector<plan::CandidateReport> samplers, const std::string& refusal) {
  if (!refusal.empty()) report_.notes.push_back("no sampler takes the circuit: " + refusal);
  for (plan::CandidateReport& each : samplers) {
    each.reason = "as a sampler: " + each.reason;
    samplers_.push_back(std::move(each));
  }
}

double BatchedShots::batches_for(std::uint64_t shots) const {
  return std::max(static_cast<double>(shots) / static_cast<double>(planned_shots_), 1.0);
}

void BatchedShots::expect(shard::Range shots, bool /*tallied*/, const ShotWatch& /*watch*/) {
  end_expected_ = shots.first + shots.count;
}

double BatchedShots::seconds_for(std::uint64_t shots) const {
  return report_.estimated_seconds * static_cast<double>(shots) / static_cast<double>(planned_shots_);
}

/// Nothing is written or saved within a batch, but each repeats the work that its shots share.
std::uint64_t BatchedShots::shots_in_brief_batch() const {
  constexpr double brief_seconds = 5;
  constexpr double times_shared_work = 20;
  if (report_.estimated_seconds <= brief_seconds) return planned_shots_;
  Task one_shot = task_;
  one_shot.options.shots = 1;
  const double shared_seconds = plan_job(one_shot)->report().estimated_seconds;
  const double seconds = std::max(brief_seconds, times_shared_work * shared_seconds);
  const double share = std::min(seconds / report_.estimated_seconds, 1.0);
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(share * static_cast<double>(planned_shots_)), 1);
}

void BatchedShots::draw_batch(std::uint64_t first, std::uint64_t end_wanted) {
  batch_ = {};
  drawing_ = {first, 0};
  if (batch_shots_ == 0) batch_shots_ = shots_in_brief_batch();
  const std::unique_ptr<Job> job = unused_job_ ? std::move(unused_job_) : plan_job(task_);
  drawing_.count = std::min(batch_shots_, std::max(end_wanted, end_expected_) - first);
  job->draw_only(drawing_);
  Result result = job->run();
  batch_ = std::move(result.only_row().shots).value();
  keep_worse_truncation(truncated_, result.only_row());
  // The job may have had to plan again.
  for (std::string& note : job->report().notes) {
    if (std::ranges::count(report_.notes, note) == 0) report_.notes.push_back(std::move(note));
  }
}

template <class Visit>
void BatchedShots::for_each_row(const MaskedShots& wanted, const ShotWatch& watch, const Visit& visit) {
  const ScopedValue watching(watch_, &watch);
  const std::uint64_t end = wanted.shots.first + wanted.shots.count;
  std::vector<std::uint64_t> row(words_for(width_));
  for (std::uint64_t shot = wanted.shots.first; shot < end; ++shot) {
    if (shot < drawing_.first || shot - drawing_.first >= batch_.shots()) draw_batch(shot, end);
    std::ranges::copy(batch_.row(shot - drawing_.first), row.begin());
    for (std::size_t word = 0; word < wanted.flips.size(); ++word) row[word] ^= wanted.flips[word];
    visit(row);
  }
  watch.reached(static_cast<double>(end));
}

void BatchedShots::draw(const MaskedShots& wanted, const kernels::PackedRows& rows, const ShotWatch& watch) {
  std::byte* next = rows.data;
  for_each_row(wanted, watch, [&](std::span<std::uint64_t> row) {
    if (rows.bits % 64 != 0) row[rows.bits / 64] &= (std::uint64_t{1} << (rows.bits % 64)) - 1;
    std::memcpy(next, row.data(), rows.row_bytes);
    next += rows.row_bytes;
  });
}

kernels::ShotTally BatchedShots::tally(const MaskedShots& wanted, std::uint64_t first_observable,
                                       const ShotWatch& watch) {
  kernels::ShotTally counted{0, 0, std::vector<std::uint64_t>(width_)};
  for_each_row(wanted, watch, [&](std::span<const std::uint64_t> row) {
    for (std::size_t word = 0; word < wanted.postselected.size(); ++word) {
      if ((row[word] & wanted.postselected[word]) == 0) continue;
      ++counted.discards;
      return;
    }
    bool flipped = false;
    for (std::size_t word = 0; word < row.size(); ++word) {
      for (std::uint64_t bits = row[word]; bits != 0; bits &= bits - 1) {
        const std::uint64_t bit = 64 * word + std::countr_zero(bits);
        ++counted.ones[bit];
        flipped = bit >= first_observable;
      }
    }
    counted.errors += flipped ? 1 : 0;
  });
  return counted;
}

plan::Report BatchedShots::report(std::uint64_t shots) const {
  plan::Report report = report_;
  plan::repeat(report, batches_for(shots));
  report.notes.push_back(
      fmt::format("the shots come from ordinary runs, in batches of at most {}", planned_shots_));
  report.candidates.insert(report.candidates.end(), samplers_.begin(), samplers_.end());
  return report;
}

}  // namespace psifos
