#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "kernels/poll.hpp"

namespace psifos::kernels {

/// Lets a kernel on the host call what may throw, in the middle of a block. The first exception stops all of
/// its threads, and is thrown again once they have ended.
class HostCalls {
 public:
  /// Gives `launch` the poll to call after each of its launches. A block on every thread is `wave_share` of
  /// the work.
  template <class Launch>
  auto during(const Poll& poll, double wave_share, const Launch& launch) {
    wave_share_ = wave_share;
    reported_ = 0;
    poll_ = &poll;
    caller_ = std::this_thread::get_id();
    stopped_ = false;
    last_poll_ = Clock::now();
    return launch([&](double share) {
      if (stopped_) std::rethrow_exception(cause_);
      if (poll) poll(unreported(share));
      reported_ -= share;
      last_poll_ = Clock::now();
    });
  }

  /// False if the kernel must stop.
  template <class Call>
  bool call(const Call& body) {
    if (stopped_) return false;
    try {
      body();
    } catch (...) {
      if (!stopped_.exchange(true)) cause_ = std::current_exception();
    }
    return !stopped_;
  }

  /// For a block that a long loop makes last. Only the thread that launched the kernel polls.
  bool poll_if_due(double share_of_block) {
    return call([&] {
      if (!*poll_ || std::this_thread::get_id() != caller_) return;
      if (Clock::now() - last_poll_ < std::chrono::milliseconds(50)) return;
      (*poll_)(unreported(share_of_block * wave_share_));
      last_poll_ = Clock::now();
    });
  }

 private:
  using Clock = std::chrono::steady_clock;

  double unreported(double share) {
    const double more = std::max(share - reported_, 0.0);
    reported_ += more;
    return more;
  }

  const Poll* poll_ = nullptr;
  double wave_share_ = 1;
  double reported_ = 0;  ///< Of the work, beyond the launches that have ended.
  std::thread::id caller_;
  Clock::time_point last_poll_;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr cause_;
};

}  // namespace psifos::kernels
