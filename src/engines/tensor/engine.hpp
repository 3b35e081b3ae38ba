#pragma once

#include "engines/engine.hpp"

namespace psifos::tensor {

/// Contracts a tensor network for each small answer, and never holds a state.
const Engine& engine();

}  // namespace psifos::tensor
