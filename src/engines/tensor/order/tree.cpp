#include "engines/tensor/order/tree.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace psifos::tensor::order {
namespace {

void set_places(Word* row, std::uint32_t first, std::uint32_t count) {
  for (std::uint32_t place = first; place < first + count; ++place)
    row[place / 64] |= Word{1} << (place % 64);
}

}  // namespace

BitNetwork::BitNetwork(const Hypergraph& graph)
    : num_leaves(static_cast<std::uint32_t>(graph.tensors.size())),
      strings(static_cast<double>(graph.strings)) {
  constexpr std::uint32_t unplaced = UINT32_MAX;
  std::vector<std::uint32_t> places(graph.bits.size(), unplaced);
  std::uint32_t next = 0;
  const auto place = [&](std::uint32_t index) {
    if (places[index] != unplaced) return false;
    places[index] = std::exchange(next, next + graph.bits[index]);
    return true;
  };
  for (const std::uint32_t index : graph.chosen) place(index);
  chosen_words = (next + 63) / 64;
  next = static_cast<std::uint32_t>(64 * chosen_words);
  for (const std::uint32_t index : graph.open) place(index);
  for (const std::vector<std::uint32_t>& indices : graph.tensors) {
    for (const std::uint32_t index : indices) {
      if (place(index) && graph.bits[index] > 0)
        sliceable.push_back({index, places[index], graph.bits[index]});
    }
  }
  words = (next + 63) / 64;
  leaves.resize(num_leaves * words);
  for (std::size_t leaf = 0; leaf < num_leaves; ++leaf) {
    for (const std::uint32_t index : graph.tensors[leaf])
      set_places(leaves.data() + leaf * words, places[index], graph.bits[index]);
  }
  result.resize(words);
  for (const std::uint32_t index : graph.chosen) set_places(result.data(), places[index], graph.bits[index]);
  for (const std::uint32_t index : graph.open) set_places(result.data(), places[index], graph.bits[index]);
}

Tree::Tree(const BitNetwork& network, std::span<const Step> steps)
    : network_(&network), nodes_(network.num_leaves) {
  for (const Step step : steps) nodes_.push_back({{step.left, step.right}});
  legs_.resize(nodes_.size() * network.words);
  set_sliced({});
}

std::vector<std::uint32_t> Tree::inner_nodes() const {
  std::vector<std::uint32_t> found;
  found.reserve(network_->num_leaves);
  if (!is_leaf(root())) found.push_back(root());
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const std::uint32_t child : nodes_[found[next]].children) {
      if (!is_leaf(child)) found.push_back(child);
    }
  }
  std::ranges::reverse(found);
  return found;
}

void Tree::set_sliced(std::vector<std::uint32_t> sliced) {
  sliced_ = std::move(sliced);
  const std::size_t words = network_->words;
  std::vector<Word> gone(words);
  slices_ = 1;
  for (const std::uint32_t position : sliced_) {
    const BitNetwork::Index& index = network_->sliceable[position];
    set_places(gone.data(), index.first_place, index.bits);
    slices_ *= two_to(index.bits);
  }
  for (std::uint32_t leaf = 0; leaf < network_->num_leaves; ++leaf) {
    Word* const own = legs(leaf);
    for (std::size_t w = 0; w < words; ++w) own[w] = network_->leaves[leaf * words + w] & ~gone[w];
    nodes_[leaf].size = network_->elements([&](std::size_t w) { return own[w]; });
  }

  // First all the indices below a node, and then only those that its sibling or its parent has too.
  const std::vector<std::uint32_t> inner = inner_nodes();
  for (const std::uint32_t node : inner) {
    const auto [left, right] = nodes_[node].children;
    for (std::size_t w = 0; w < words; ++w) legs(node)[w] = legs(left)[w] | legs(right)[w];
  }
  for (std::size_t w = 0; w < words; ++w) legs(root())[w] &= network_->result[w];
  for (auto node = inner.rbegin(); node != inner.rend(); ++node) {
    const auto [left, right] = nodes_[*node].children;
    for (const auto& [child, sibling] : {std::pair{left, right}, std::pair{right, left}}) {
      if (is_leaf(child)) continue;
      for (std::size_t w = 0; w < words; ++w) legs(child)[w] &= legs(*node)[w] | legs(sibling)[w];
    }
    measure(*node);
  }
}

void Tree::measure(std::uint32_t node) {
  const Word* const own = legs(node);
  const Word* const left = legs(nodes_[node].children[0]);
  const Word* const right = legs(nodes_[node].children[1]);
  nodes_[node].size = network_->elements([&](std::size_t w) { return own[w]; });
  nodes_[node].multiply_adds = network_->elements([&](std::size_t w) { return left[w] | right[w]; });
}

double Tree::price(double element) const {
  double sum = 0;
  for (std::uint32_t node = network_->num_leaves; node <= root(); ++node) sum += price(node, element);
  return sum;
}

double Tree::largest() const {
  return std::ranges::max(nodes_, {}, &Node::size).size;
}

std::vector<Step> Tree::steps() const {
  std::vector<std::uint32_t> names(nodes_.size());
  std::iota(names.begin(), names.end(), 0);
  std::vector<Step> found;
  for (const std::uint32_t node : inner_nodes()) {
    names[node] = network_->num_leaves + static_cast<std::uint32_t>(found.size());
    found.push_back({names[nodes_[node].children[0]], names[nodes_[node].children[1]]});
  }
  return found;
}

}  // namespace psifos::tensor::order
