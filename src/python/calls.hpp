#pragma once

#include <cstdint>

/// Keeps account of the calls that run without the interpreter's lock, for the sake of exit and fork.
namespace psifos::python {

/// Thrown to a thread that is still at work when the interpreter exits.
struct Exiting {};

/// Counts as a call for as long as it lives. Make and destroy it under the interpreter's lock, so that the
/// interpreter outlives every call. Throws Exiting, or Error in a process that was forked during a call.
class Call {
 public:
  Call();
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Throws Exiting once another thread has called `end_other_calls`.
  static void check();
};

/// Stops the calls of other threads, now and later, and waits for them. Call it without the lock.
void end_other_calls();

/// Lets a forked child run.
void install_fork_handlers();

}  // namespace psifos::python
