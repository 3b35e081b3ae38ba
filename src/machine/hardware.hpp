#pragma once

#include <functional>

#include "machine/machine.hpp"
#include "psifos/options.hpp"

namespace psifos::machine {

/// The node to plan for. Its GPU is behind functions, because looking at it takes a third of a second.
struct Hardware {
  Host host;
  std::function<Gpu()> probe_gpu;
  std::function<kernels::Module&()> start_gpu;  ///< Unset for a node that is only described.
  /// Gives a started module with at least so many threads.
  std::function<kernels::Module&(int threads)> start_host = host_module;
  bool gpu_started = false;  ///< By the application, so that using it costs no start.
  /// By an earlier job of this process. That may move work to it, but must not change the choice of engine.
  bool gpu_warm = false;
};

/// Whether cuda_module has succeeded in this very process. It waits for nothing.
bool has_started_gpu();

/// The node that `--machine` describes, or else this one.
Hardware hardware_for(const Options& options);

}  // namespace psifos::machine
