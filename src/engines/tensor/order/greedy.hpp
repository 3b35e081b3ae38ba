#pragma once

#include <cstddef>
#include <cstdint>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/merger.hpp"

/// Each function merges some of the live tensors, and returns the operations that it spent.
namespace psifos::tensor::order {

/// Merges neighbours for as long as the result is no larger than one of the two.
double absorb_small_tensors(Merger& merger);

struct Greed {
  double reward = 1;       ///< For each element of the operands, against 1 for each of the result.
  double temperature = 0;  ///< The noise on the logarithm of a pair's score.
  std::size_t tensors_left = 1;
  std::int64_t most_bits = 200;  ///< Of a result.
};

/// Merges the pair of neighbours that shrinks the network most, again and again.
double merge_greedily(Merger& merger, const Greed& greed, Dice& dice);

/// Merges whatever is left, the smallest first.
double merge_the_rest(Merger& merger);

}  // namespace psifos::tensor::order
