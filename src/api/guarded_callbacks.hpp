#pragma once

#include <exception>
#include <functional>
#include <type_traits>

#include "psifos/errors.hpp"
#include "psifos/v1/simulator.hpp"
#include "run/callbacks.hpp"

namespace psifos::v1 {

/// What a callback threw. A run recovers from some errors and rewords others, but must not take this for one.
struct CallbackFailure {
  std::exception_ptr thrown;
};

template <class Value, class... Arguments>
Value call(const std::function<Value(Arguments...)>& callback, std::type_identity_t<Arguments>... arguments) {
  try {
    return callback ? callback(arguments...) : Value();
  } catch (const std::exception&) {
    throw CallbackFailure{std::current_exception()};
  }
}

/// Returns what `action` does, given the callbacks as a run takes them.
template <class Action>
auto with_callbacks(const Callbacks& given, const Action& action) {
  psifos::Callbacks callbacks;
  callbacks.progress = [&given](double done) {
    call(given.progress, done);
    if (call(given.cancel)) throw Cancelled();
  };
  callbacks.warning = [&given](const std::string& message) { call(given.warning, message); };
  callbacks.stop_requested = [&given] { return call(given.suspend); };
  try {
    return action(callbacks);
  } catch (const CallbackFailure& failure) {
    std::rethrow_exception(failure.thrown);
  }
}

}  // namespace psifos::v1
