#include "engines/tensor/order/slicing.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

namespace psifos::tensor::order {
namespace {

void add_at_places(std::vector<double>& sums, std::size_t word, Word places, double amount) {
  for (; places != 0; places &= places - 1) sums[64 * word + std::countr_zero(places)] += amount;
}

}  // namespace

bool slice_one_more(Tree& tree, const Objective& objective, Dice& dice) {
  const BitNetwork& network = tree.network();
  // For each place: the price that it has a part in, and by how many bits its tensors are too large.
  std::vector<double> shares(64 * network.words);
  std::vector<double> excess(64 * network.words);
  const double price = tree.price(objective.element);
  const bool fits = tree.largest() <= objective.largest;
  for (std::uint32_t node = 0; node <= tree.root(); ++node) {
    const Tree::Node& own = tree[node];
    const double over = own.size > objective.largest ? 1 + rough_log2(own.size / objective.largest) : 0;
    if (over == 0 && !tree.is_leaf(node) && tree.price(node, objective.element) < 1e-6 * price) continue;
    for (std::size_t w = network.chosen_words; w < network.words; ++w) {
      add_at_places(shares, w, tree.legs(node)[w], 2 * objective.element * own.size);
      if (over > 0) add_at_places(excess, w, tree.legs(node)[w], over);
      if (tree.is_leaf(node)) continue;
      add_at_places(shares, w, tree.legs(own.children[0])[w] | tree.legs(own.children[1])[w],
                    own.multiply_adds);
    }
  }

  std::optional<std::uint32_t> best;
  double best_merit = 0;
  for (std::uint32_t position = 0; position < network.sliceable.size(); ++position) {
    const BitNetwork::Index& index = network.sliceable[position];
    if (tree.slices() * two_to(index.bits) > most_slices) continue;
    const double gain = fits ? 1 : excess[index.first_place];
    if (gain == 0 || std::ranges::count(tree.sliced(), position) > 0) continue;
    const double repeated = std::max(0.0, 1 - shares[index.first_place] / price);
    const double loss = rough_log2(1 + (two_to(index.bits) - 1) * repeated) / index.bits;
    const double merit = gain / (loss + 0.02) * dice.between(1, 1.2);
    if (merit <= best_merit) continue;
    best_merit = merit;
    best = position;
  }
  if (!best) return false;
  std::vector<std::uint32_t> sliced = tree.sliced();
  sliced.push_back(*best);
  tree.set_sliced(std::move(sliced));
  return true;
}

void restore_needless_slices(Tree& tree, const Objective& objective, double least_slices) {
  std::vector<std::uint32_t> needed = tree.sliced();
  for (std::size_t at = needed.size(); at-- > 0;) {
    std::vector<std::uint32_t> fewer = needed;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
    tree.set_sliced(fewer);
    if (tree.largest() <= objective.largest && tree.slices() >= least_slices) needed = std::move(fewer);
  }
  if (needed != tree.sliced()) tree.set_sliced(std::move(needed));
}

}  // namespace psifos::tensor::order
