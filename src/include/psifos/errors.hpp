#pragma once

#include <stdexcept>

namespace psifos {

/// The base of every error that Psifos reports on purpose. Any other exception is a bug.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A circuit, option or file breaks a rule. The message names the place, the value and the rule.
class InputError : public Error {
 public:
  using Error::Error;
};

/// No plan fits the memory or time limits.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// An allocation failed although the memory seemed free when the plan was made.
class AllocationError : public LimitError {
 public:
  using LimitError::LimitError;
};

/// The device is unusable, occupied, or failed during the run.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device had less free memory than when the plan was made. It remains usable.
class DeviceAllocationError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A file could not be written.
class WriteError : public Error {
 public:
  using Error::Error;
};

/// The run has stopped with its progress in a checkpoint, from which the same call goes on.
class Stopped : public Error {
 public:
  using Error::Error;
};

/// The caller asked for the run to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace psifos
