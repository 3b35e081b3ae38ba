#pragma once

#include <span>

#include "engines/dense/layout.hpp"
#include "kernels/amplitudes.hpp"

namespace psifos::dense {

/// Moves bit order[i] of the index to bit i, and multiplies by `factor`, in place and in at most two sweeps.
void reorder(kernels::Amplitudes& memory, Layout& layout, std::span<const int> order, Complex factor,
             const kernels::Poll& poll);

}  // namespace psifos::dense
