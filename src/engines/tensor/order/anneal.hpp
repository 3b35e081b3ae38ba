#pragma once

#include <cstddef>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/tree.hpp"

namespace psifos::tensor::order {

/// The inverse temperature moves evenly from `first` to `last`. At 1, a change that doubles the price of its
/// two steps is taken half of the time.
struct Cooling {
  double first = 1;
  double last = 1;
  std::size_t sweeps = 1;
};

/// A sweep offers each step one rotation, from (a b) c to (a c) b. Returns the operations spent.
double anneal(Tree& tree, const Objective& objective, const Cooling& cooling, Dice& dice);

}  // namespace psifos::tensor::order
