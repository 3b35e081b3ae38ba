#pragma once

#include <memory>

#include "../launcher.hpp"
#include "kernels/paulis.hpp"

namespace psifos::kernels {

std::unique_ptr<PauliTable> make_table(Launcher<Space>& launcher, const PauliTableShape& shape);

}  // namespace psifos::kernels
