#pragma once

#include <memory>

#include "../launcher.hpp"
#include "kernels/contractions.hpp"
#include "kernels/tensors.hpp"

namespace psifos::kernels {

std::unique_ptr<Tensors> make_tensors(Launcher<Space>& launcher);

/// Its tables take the memory of `tensors`.
std::unique_ptr<Contractions> make_contractions(Launcher<Space>& launcher, Tensors& tensors);

}  // namespace psifos::kernels
