#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/run.hpp"
#include "base/stopwatch.hpp"
#include "psifos/errors.hpp"
#include "python/binding.hpp"

namespace psifos::python {

/// Gives Python its turn during a run: for its signal handlers, for its exit, and for warnings.
class Poller {
 public:
  explicit Poller(nb::handle warn = nb::none()) : warn_(warn) {}

  void add_warning(const std::string& message) { warnings_.push_back(message); }

  /// Needs the interpreter's lock.
  void give_warnings() {
    for (const std::string& message : std::exchange(warnings_, {})) {
      if (!warn_.is_none()) warn_(lenient_text(message));
    }
  }

  void poll() {
    constexpr double interval = 0.05;
    if (!reason_ && clock_.seconds() < next_) return;
    if (!reason_) ask();
    next_ = clock_.seconds() + interval;
    if (reason_) throw Cancelled();
  }

  [[noreturn]] void throw_reason() const {
    if (reason_) std::rethrow_exception(reason_);
    throw Cancelled();
  }

 private:
  void ask() try {
    Call::check();
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    // Those of a short run wait for its end, so that its error comes first.
    if (clock_.seconds() > 1) give_warnings();
  } catch (...) {
    reason_ = std::current_exception();
  }

  nb::handle warn_;
  std::vector<std::string> warnings_;
  Stopwatch clock_;
  double next_ = 0.01;
  std::exception_ptr reason_;
};

/// Does the work without the interpreter's lock, and gives its warnings.
template <class Function>
auto interruptibly(nb::handle warn, const Function& work) {
  const Call call;
  Poller poller(warn);
  Callbacks callbacks;
  callbacks.progress = [&](double) { poller.poll(); };
  callbacks.warning = [&](const std::string& message) { poller.add_warning(message); };
  std::optional<decltype(work(callbacks))> result;
  try {
    const nb::gil_scoped_release release;
    result.emplace(work(callbacks));
  } catch (const Cancelled&) {
    poller.throw_reason();
  }
  poller.give_warnings();
  return std::move(*result);
}

}  // namespace psifos::python
