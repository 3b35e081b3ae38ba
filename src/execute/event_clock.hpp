#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "base/random.hpp"
#include "execute/unraveling.hpp"

namespace psifos {

/// A trajectory's measurements count its draws from 0. The final ones and its events have ranges of their
/// own.
constexpr std::uint64_t first_final_draw = std::uint64_t{1} << 61;
constexpr std::uint64_t first_event_draw = std::uint64_t{1} << 62;

/// A shot meets an event where the channels' hazards add up to an exponential draw.
struct EventClock {
  double hazard = 0;
  double threshold = std::numeric_limits<double>::infinity();  ///< Infinite on the shared path.
  std::uint64_t events = 0;

  static double threshold_for(const RandomStream& random, std::uint64_t shot, std::uint64_t event) {
    return -std::log1p(-random.uniform(shot, first_event_draw + 2 * event));
  }

  /// Starts the wait for the next event, and returns the uniform draw that decides this one.
  double meet_event(const RandomStream& random, std::uint64_t shot) {
    hazard = 0;
    threshold = threshold_for(random, shot, ++events);
    return random.uniform(shot, first_event_draw + 2 * events - 1);
  }

  /// That draw, if the channel has an event.
  std::optional<double> advance(const Unraveling& channel, const RandomStream& random, std::uint64_t shot) {
    hazard += channel.hazard();
    if (hazard <= threshold) return std::nullopt;
    return meet_event(random, shot);
  }
};

}  // namespace psifos
