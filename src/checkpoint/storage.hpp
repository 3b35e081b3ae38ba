#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "checkpoint/stream.hpp"

namespace psifos::checkpoint {

using Warn = std::function<void(const std::string&)>;

/// A checkpoint's file, which this object alone may use while it lives.
class Storage {
 public:
  /// Makes the folder. Throws WriteError if it cannot be written, and InputError if another run has the file.
  Storage(std::filesystem::path file, const Warn& warn);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::string name() const { return file_.string(); }

  /// Null if there is no file.
  std::unique_ptr<Reader> open() const;

  /// Replaces the file whole, or throws WriteError and leaves it. Returns the new one's size.
  std::uint64_t replace(const std::function<void(Writer&)>& write) const;

  void remove() const;

  /// Bytes a second, from a short trial. Throws WriteError.
  double measure_rate() const;

 private:
  std::filesystem::path beside(const char* ending) const { return file_.string() + ending; }
  bool try_lock(const Warn& warn);

  std::filesystem::path file_;
  int lock_ = -1;
};

}  // namespace psifos::checkpoint
