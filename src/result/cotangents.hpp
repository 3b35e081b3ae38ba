#pragma once

#include <span>

#include "result/expectation.hpp"

namespace psifos {

/// Gives the first expectation the sum of all their gradients with these weights, and leaves the others none.
void sum_gradients(std::span<const double> weights, std::span<Expectation> expectations);

}  // namespace psifos
