#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/memory_limit_error.hpp"
#include "base/units.hpp"
#include "execute/sampler.hpp"
#include "psifos/errors.hpp"

namespace psifos {

/// What compiling a sampler has cost so far. It ticks, and throws LimitError at the request's limits.
class Effort {
 public:
  Effort(const SamplerRequest& request, std::string_view product) : request_(request), product_(product) {}

  double seconds() const { return operations_ * seconds_per_operation; }
  double peak_bytes() const { return peak_bytes_; }

  void spend(double operations) {
    operations_ += operations;
    if (operations_ < next_tick_) return;
    next_tick_ = operations_ + 1e6;
    request_.tick();
    if (seconds() > request_.seconds_to_beat) {
      throw LimitError(
          fmt::format("compiling {} takes over {}", product_, format_seconds(request_.seconds_to_beat)));
    }
  }

  bool has_room_for(double bytes) const {
    return bytes_ + bytes <= static_cast<double>(request_.memory_limit);
  }

  void require_room_for(double bytes, std::string_view what) const {
    if (has_room_for(bytes)) return;
    throw MemoryLimitError(fmt::format("{} needs {}, but the memory limit is {}", what,
                                       format_bytes(bytes_ + bytes),
                                       format_bytes(static_cast<double>(request_.memory_limit))));
  }

  void hold(double bytes, std::string_view what) {
    require_room_for(bytes, what);
    bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
  }

  void release(double bytes) { bytes_ -= bytes; }

 private:
  const SamplerRequest& request_;
  std::string_view product_;
  double operations_ = 0;
  double next_tick_ = 0;
  double bytes_ = 0;
  double peak_bytes_ = 0;
};

}  // namespace psifos
