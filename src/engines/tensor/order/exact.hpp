#pragma once

#include <cstddef>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/tree.hpp"

namespace psifos::tensor::order {

/// At each step that has a share of the tree's price, cuts the tree below it into up to `pieces` subtrees,
/// and joins them in the best way. That takes 3^pieces operations, so a tree with no more leaves becomes
/// optimal. No tensor grows past the objective's limit. Returns the operations spent.
double solve_subtrees(Tree& tree, const Objective& objective, std::size_t pieces, Dice& dice);

}  // namespace psifos::tensor::order
