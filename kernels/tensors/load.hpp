#pragma once

#include <memory>

#include "../launcher.hpp"
#include "kernels/tensors.hpp"

namespace psifos::kernels {

std::unique_ptr<Tensors> make_tensors(Launcher<Space>& launcher);

}  // namespace psifos::kernels
