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

/// Gives Python its turn during a run: for its signal handlers, and for its exit.
class Poller {
 public:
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
  } catch (...) {
    reason_ = std::current_exception();
  }

  Stopwatch clock_;
  double next_ = 0.01;
  std::exception_ptr reason_;
};

/// Does the work without the interpreter's lock, and then gives its warnings.
template <class Function>
auto interruptibly(nb::handle warn, const Function& work) {
  const Call call;
  Poller poller;
  std::vector<std::string> warnings;
  Callbacks callbacks;
  callbacks.progress = [&](double) { poller.poll(); };
  callbacks.warning = [&](const std::string& message) { warnings.push_back(message); };
  std::optional<decltype(work(callbacks))> result;
  try {
    const nb::gil_scoped_release release;
    result.emplace(work(callbacks));
  } catch (const Cancelled&) {
    poller.throw_reason();
  }
  for (const std::string& message : warnings) {
    if (!warn.is_none()) warn(lenient_text(message));
  }
  return std::move(*result);
}

}  // namespace psifos::python
