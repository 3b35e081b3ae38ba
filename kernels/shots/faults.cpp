#include <stdexcept>

#include "load.hpp"

namespace psifos::kernels {

std::unique_ptr<ShotKernel> load_shots(const FaultProgram& /*program*/, const ShotResources& /*resources*/) {
  throw std::logic_error("no engine compiles such a program");
}

}  // namespace psifos::kernels
