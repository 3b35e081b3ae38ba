#include "checkpoint/pace.hpp"

#include <algorithm>

namespace psifos::checkpoint {
namespace {

/// A smaller save says little about the disk, and is short on any.
constexpr double least_bytes_to_time = 0x1p25;
constexpr double assumed_rate = 1e8;

/// Shared file systems vary.
constexpr double caution = 2;

/// For the clocks of two nodes, and to free the state and exit.
constexpr double most_margin_at_job_end = 10;

/// A limit that is too short for its state would otherwise go wholly on loading and saving.
constexpr double least_share_of_limit_for_work = 0.5;

}  // namespace

void Pace::note_chance(double now) {
  if (first_chance_) {
    longest_step_ = std::max(longest_step_, now - last_chance_);
  } else {
    first_chance_ = now;
  }
  last_chance_ = now;
}

void Pace::note_save(double began, double ended, double bytes) {
  last_save_ = last_chance_ = ended;
  if (bytes >= least_bytes_to_time && ended > began) rate_ = bytes / (ended - began);
}

const char* Pace::deadline_in_sight(double now, double bytes) {
  if (!rate_ && bytes >= least_bytes_to_time) rate_ = measure_rate_();
  const double end = now + longest_step_ + caution * bytes / rate_.value_or(assumed_rate);
  if (times_.job_end && end + std::min(*times_.job_end / 10, most_margin_at_job_end) >= *times_.job_end)
    return "the job's end";
  const double worked = now - first_chance_.value_or(now);
  if (times_.limit && end >= *times_.limit && worked >= least_share_of_limit_for_work * *times_.limit)
    return "--time-limit";
  return nullptr;
}

}  // namespace psifos::checkpoint
