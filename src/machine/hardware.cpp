#include "machine/hardware.hpp"

namespace psifos::machine {

Hardware hardware_for(const Options& options) {
  if (!options.machine_path.empty()) {
    const Node node = read_node(options.machine_path);
    return {.host = node.host, .probe_gpu = [gpu = node.gpu] { return gpu; }, .start_gpu = nullptr};
  }
  return {.host = host(),
          .probe_gpu = [device = options.device] { return probe_gpu(device); },
          .start_gpu = [device = options.device]() -> kernels::Module& { return cuda_module(device); },
          .gpu_warm = has_started_gpu()};
}

}  // namespace psifos::machine
