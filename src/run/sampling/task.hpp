#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "circuit/noise.hpp"
#include "machine/hardware.hpp"
#include "psifos/options.hpp"
#include "run/sampling/source.hpp"

namespace psifos {

/// What is to be sampled, checked by api/.
struct SamplingTask {
  SamplingSource source;
  record::RowKind rows = record::RowKind::Measurements;
  std::shared_ptr<const noise::Model> noise = nullptr;
  Options options;  ///< With a seed.
  machine::Hardware hardware;
  bool gives_flips = false;  ///< See SamplingRequest.

  int threads() const { return options.threads.value_or(hardware.host.threads); }
  std::uint64_t host_memory() const {
    return std::min(hardware.host.memory_bytes, options.memory_limit.value_or(UINT64_MAX));
  }
};

/// How sampling reports to its caller.
struct ShotWatch {
  /// Called at least every 0.1 s of work, with a number below which the shots have been drawn. It may be
  /// lower than the last. It throws to stop.
  std::function<void(double shot)> reached;
  std::function<void(const std::string&)> warn;

  void tick() const { reached(0); }
};

}  // namespace psifos
