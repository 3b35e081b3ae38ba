#include "engines/tensor/order/anneal.hpp"

#include <algorithm>
#include <array>
#include <bit>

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

void sweep(Tree& tree, const Objective objective, double temperature, Dice& dice) {
  const BitNetwork& network = tree.network();
  const auto& allowance = allowances();
  const std::size_t words = network.words;
  const std::size_t chosen_words = network.chosen_words;
  const std::uint32_t root = tree.root();
  for (std::uint32_t node = network.num_leaves; node <= root; ++node) {
    Tree::Node& outer = tree[node];
    const std::uint64_t roll = dice.bits();
    std::size_t side = roll & 1;
    side ^= tree.is_leaf(outer.children[side]) ? 1 : 0;
    const std::uint32_t middle = outer.children[side];
    if (tree.is_leaf(middle)) continue;
    Tree::Node& inner = tree[middle];
    std::uint32_t& lifted = inner.children[(roll >> 1) & 1];
    std::uint32_t& lowered = outer.children[side ^ 1];
    const Word* const a = tree.legs(inner.children[(~roll >> 1) & 1]);
    const Word* const b = tree.legs(lifted);
    const Word* const c = tree.legs(lowered);
    const Word* const result = tree.legs(node);
    const RotatedBits chosen = count_rotated(a, b, c, result, 0, chosen_words);
    const RotatedBits plain = count_rotated(a, b, c, result, chosen_words, words);
    const double inner_work = network.elements(chosen.inner, plain.inner);
    const double outer_work = network.elements(chosen.outer, plain.outer);
    const double size = network.elements(chosen.between, plain.between);

    const double before = (inner.multiply_adds + outer.multiply_adds + 2 * objective.element * inner.size) *
                          std::max(1.0, inner.size / objective.largest);
    const double after =
        (inner_work + outer_work + 2 * objective.element * size) * std::max(1.0, size / objective.largest);
    if (rough_log2(after / before) > temperature * allowance[(roll >> 2) % num_allowances]) continue;
    Word* const between = tree.legs(middle);
    for (std::size_t w = 0; w < words; ++w) between[w] = (a[w] | c[w]) & (b[w] | result[w]);
    std::swap(lifted, lowered);
    inner.size = size;
    inner.multiply_adds = inner_work;
    outer.multiply_adds = outer_work;
  }
}

}  // namespace

double anneal(Tree& tree, const Objective& objective, const Cooling& cooling, Dice& dice) {
  const auto sweeps = static_cast<double>(cooling.sweeps);
  for (std::size_t done = 1; done <= cooling.sweeps; ++done) {
    const double coldness =
        cooling.first + (cooling.last - cooling.first) * static_cast<double>(done) / sweeps;
    sweep(tree, objective, 1 / coldness, dice);
  }
  return sweeps * tree.pass_operations();
}

}  // namespace psifos::tensor::order
