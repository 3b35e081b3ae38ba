#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "kernels/poll.hpp"

namespace psifos::kernels {

/// Lets a host kernel be stopped in the middle of a block, which a long loop can make last for hours.
class LongBlocks {
 public:
  /// Gives `launch` the poll to call between launches, and rethrows what `poll` threw during one.
  template <class Launch>
  auto watch(const Poll& poll, const Launch& launch) {
    poll_ = &poll;
    caller_ = std::this_thread::get_id();
    stopped_ = false;
    last_poll_ = Clock::now();
    return launch([&](double share) {
      if (stopped_) std::rethrow_exception(cause_);
      if (poll) poll(share);
    });
  }

  /// For any thread of the kernel. Only the one that launched it polls.
  bool must_stop() {
    if (stopped_) return true;
    if (!*poll_ || std::this_thread::get_id() != caller_) return false;
    if (Clock::now() - last_poll_ < std::chrono::milliseconds(50)) return false;
    try {
      (*poll_)(0);
    } catch (...) {
      cause_ = std::current_exception();
      stopped_ = true;
    }
    last_poll_ = Clock::now();
    return stopped_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Poll* poll_ = nullptr;
  std::thread::id caller_;
  Clock::time_point last_poll_;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr cause_;
};

}  // namespace psifos::kernels
