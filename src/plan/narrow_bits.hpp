#pragma once

#include "plan/part.hpp"

namespace psifos::plan {

/// Narrows a group's classical memory to the bits that it writes, so that many groups cost no more than one.
/// Any other bit that it reads must be 0 at the time.
void narrow_bits(Part& group);

}  // namespace psifos::plan
