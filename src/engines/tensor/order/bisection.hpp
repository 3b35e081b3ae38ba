#pragma once

#include <vector>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/order.hpp"

namespace psifos::tensor::order {

/// A tree from the top down: cuts the network in two across few indices, and then each part likewise. Adds
/// its work to `operations`.
std::vector<Step> steps_by_bisection(const Hypergraph& graph, Dice& dice, double& operations);

}  // namespace psifos::tensor::order
