#include "engines/tensor/order/anneal.hpp"

#include <array>
#include <bit>
#include <utility>
#include <vector>

namespace psifos::tensor::order {
namespace {

/// The bits of the two steps after a rotation, and of the tensor between them.
struct RotatedBits {
  int inner = 0;
  int between = 0;
  int outer = 0;
};

RotatedBits count_rotated(const Word* a, const Word* b, const Word* c, const Word* result, std::size_t begin,
                          std::size_t end) {
  RotatedBits bits;
  for (std::size_t w = begin; w < end; ++w) {
    const Word inner = a[w] | c[w];
    const Word between = inner & (b[w] | result[w]);
    bits.inner += std::popcount(inner);
    bits.between += std::popcount(between);
    bits.outer += std::popcount(between | b[w]);
  }
  return bits;
}

constexpr std::size_t num_allowances = 4096;

/// Evenly spaced quantiles of the logarithm by which a price may rise at an inverse temperature of 1.
const std::array<float, num_allowances>& allowances() {
  static const auto table = [] {
    std::array<float, num_allowances> values{};
    for (std::size_t i = 0; i < num_allowances; ++i)
      values[i] = static_cast<float>(-rough_log2((static_cast<double>(i) + 0.5) / num_allowances));
    return values;
  }();
  return table;
}

/// `roll` picks the rotation. It is made if the logarithm of the two steps' price rises by at most
/// `allowance`.
void offer_rotation(Tree& tree, std::uint32_t node, const Objective& objective, std::uint64_t roll,
                    double allowance) {
  const BitNetwork& network = tree.network();
  Tree::Node& outer = tree[node];
  std::size_t side = roll & 1;
  side ^= tree.is_leaf(outer.children[side]) ? 1 : 0;
  const std::uint32_t middle = outer.children[side];
  if (tree.is_leaf(middle)) return;
  Tree::Node& inner = tree[middle];
  std::uint32_t& lifted = inner.children[(roll >> 1) & 1];
  std::uint32_t& lowered = outer.children[side ^ 1];
  const Word* const a = tree.legs(inner.children[(~roll >> 1) & 1]);
  const Word* const b = tree.legs(lifted);
  const Word* const c = tree.legs(lowered);
  const Word* const result = tree.legs(node);
  const std::size_t words = network.words;
  const RotatedBits chosen = count_rotated(a, b, c, result, 0, network.chosen_words);
  const RotatedBits plain = count_rotated(a, b, c, result, network.chosen_words, words);
  const double inner_work = network.elements(chosen.inner, plain.inner);
  const double outer_work = network.elements(chosen.outer, plain.outer);
  const double size = network.elements(chosen.between, plain.between);

  const auto price = [&](double work, double between) {
    const double plain_price = work + 2 * objective.element * between;
    return between > objective.largest ? plain_price * (between / objective.largest) : plain_price;
  };
  const double before = price(inner.multiply_adds + outer.multiply_adds, inner.size);
  if (rough_log2(price(inner_work + outer_work, size) / before) > allowance) return;
  Word* const between = tree.legs(middle);
  for (std::size_t w = 0; w < words; ++w) between[w] = (a[w] | c[w]) & (b[w] | result[w]);
  std::swap(lifted, lowered);
  inner.size = size;
  inner.multiply_adds = inner_work;
  outer.multiply_adds = outer_work;
}

}  // namespace

double anneal(Tree& tree, const Objective& objective, const Cooling& cooling, Dice& dice) {
  if (tree.is_leaf(tree.root())) return 0;
  const auto& allowance = allowances();
  const auto sweeps = static_cast<double>(cooling.sweeps);
  std::vector<std::uint32_t> queue(tree.network().num_leaves + 1, tree.root());
  for (std::size_t done = 1; done <= cooling.sweeps; ++done) {
    const double temperature =
        1 / (cooling.first + (cooling.last - cooling.first) * static_cast<double>(done) / sweeps);
    // From the root down, so that a subtree can sink many levels in one sweep.
    for (std::size_t next = 0, end = 1; next < end; ++next) {
      const std::uint64_t roll = dice.bits();
      offer_rotation(tree, queue[next], objective, roll,
                     temperature * allowance[(roll >> 2) % num_allowances]);
      for (const std::uint32_t child : tree[queue[next]].children) {
        queue[end] = child;
        end += tree.is_leaf(child) ? 0 : 1;
      }
    }
  }
  return sweeps * tree.network().pass_operations();
}

}  // namespace psifos::tensor::order
