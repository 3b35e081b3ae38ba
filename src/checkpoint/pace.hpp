#pragma once

#include <functional>
#include <optional>

namespace psifos::checkpoint {

/// In seconds from the start of a run.
struct Times {
  double interval = 0;  ///< From the end of one save to the start of the next.
  std::optional<double> limit = {};
  std::optional<double> job_end = {};
};

/// Decides when to save and when to stop. It reads no clock: `now` counts from the start of the run.
class Pace {
 public:
  /// `measure_rate` gives the disk's bytes a second. It is called once at most, when a large save is in
  /// sight.
  Pace(const Times& times, std::function<double()> measure_rate)
      : times_(times), measure_rate_(std::move(measure_rate)) {}

  /// Notes a moment at which the run could save.
  void note_chance(double now);
  void note_save(double began, double ended, double bytes);

  bool save_is_due(double now) const { return now - last_save_ >= times_.interval; }
  bool has_deadline() const { return times_.limit || times_.job_end; }

  /// What a save of this size would miss if it waited for the next chance; null if nothing.
  const char* deadline_in_sight(double now, double bytes);

 private:
  Times times_;
  std::function<double()> measure_rate_;
  std::optional<double> rate_;
  std::optional<double> first_chance_;
  double last_chance_ = 0;
  double longest_step_ = 0;
  double last_save_ = 0;
};

}  // namespace psifos::checkpoint
