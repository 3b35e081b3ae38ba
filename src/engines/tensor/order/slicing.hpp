#pragma once

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/tree.hpp"

namespace psifos::tensor::order {

/// So that a slice's number fits in a word.
constexpr double most_slices = 0x1p60;

/// Slices the index that shrinks the tensors over the objective's limit most for the work that it adds. If
/// none is over, it takes the index that adds least. Returns false if no index helps.
bool slice_one_more(Tree& tree, const Objective& objective, Dice& dice);

/// Restores the sliced indices that the objective's limit does not need, down to `least_slices`.
void restore_needless_slices(Tree& tree, const Objective& objective, double least_slices);

}  // namespace psifos::tensor::order
