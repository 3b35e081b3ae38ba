#pragma once

#include <memory>

#include "../launcher.hpp"
#include "kernels/batches.hpp"

namespace psifos::kernels {

std::unique_ptr<BatchKernel> load_rows(Launcher<Space>& launcher, const batches::Code& code,
                                       const batches::Room& room, int threads);

}  // namespace psifos::kernels
