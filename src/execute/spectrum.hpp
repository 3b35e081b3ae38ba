#pragma once

#include <vector>

#include "circuit/matrix.hpp"
#include "execute/state.hpp"

namespace psifos {

/// The eigenvalues of a density matrix, in ascending order. It uses the context's threads, and ticks.
std::vector<double> spectrum(Matrix matrix, const StateContext& context = {});

}  // namespace psifos
