#pragma once

#include "engines/dense/addresses.hpp"
#include "engines/dense/layout.hpp"
#include "engines/dense/rotations.hpp"
#include "kernels/amplitudes/pass.hpp"

namespace psifos::dense {

/// Appends the Rotate instruction of a rotation, in a stage that has its flips in one register bit and the
/// lanes.
void append_rotation(kernels::Pass& pass, const Shape& shape, const Addresses& addresses,
                     const Layout& layout, const Rotation& rotation);

}  // namespace psifos::dense
