#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/order.hpp"

namespace psifos::tensor::order {

using Word = std::uint64_t;

/// A network whose sets of indices are rows of bits, with a place for each bit of an index. Those of the
/// chosen indices fill the first words.
class BitNetwork {
 public:
  explicit BitNetwork(const Hypergraph& graph);

  struct Index {
    std::uint32_t name = 0;  ///< In the graph.
    std::uint32_t first_place = 0;
    std::uint32_t bits = 0;
  };

  /// The elements of a tensor, whose word w is `word(w)`.
  template <class WordAt>
  double elements(const WordAt& word) const {
    int chosen = 0;
    int plain = 0;
    for (std::size_t w = 0; w < chosen_words; ++w) chosen += std::popcount(word(w));
    for (std::size_t w = chosen_words; w < words; ++w) plain += std::popcount(word(w));
    return elements(chosen, plain);
  }

  /// It stays finite, so that even hopeless trees can be compared.
  double elements(int chosen, int plain) const {
    return std::min(two_to(chosen), strings) * two_to(std::min(plain, 450));
  }

  /// The operations of a visit to every node of a tree.
  double pass_operations() const { return static_cast<double>(num_leaves * (24 + 2 * words)); }

  std::uint32_t num_leaves = 0;
  std::size_t words = 0;
  std::size_t chosen_words = 0;
  double strings = 1;
  std::vector<Word> leaves;
  std::vector<Word> result;
  std::vector<Index> sliceable;
};

/// What refining a tree lowers: the price of its steps, with a surcharge on tensors that are too large.
struct Objective {
  double element = 0;  ///< In multiply-adds.
  double largest = 0;  ///< That is allowed.
};

/// A contraction tree that can be rearranged in place. The leaves are the first nodes, and the root is the
/// last. Its sizes and costs are those of one slice.
class Tree {
 public:
  struct Node {
    std::array<std::uint32_t, 2> children = {};
    double size = 0;
    double multiply_adds = 0;
  };

  /// `network` must outlive it.
  Tree(const BitNetwork& network, std::span<const Step> steps);

  const BitNetwork& network() const { return *network_; }
  std::uint32_t root() const { return static_cast<std::uint32_t>(nodes_.size() - 1); }
  bool is_leaf(std::uint32_t node) const { return node < network_->num_leaves; }
  Node& operator[](std::uint32_t node) { return nodes_[node]; }
  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
  Word* legs(std::uint32_t node) { return legs_.data() + node * network_->words; }
  const Word* legs(std::uint32_t node) const { return legs_.data() + node * network_->words; }

  /// Positions in BitNetwork::sliceable.
  const std::vector<std::uint32_t>& sliced() const { return sliced_; }
  double slices() const { return slices_; }
  void set_sliced(std::vector<std::uint32_t> sliced);

  /// Sets a node's size and multiply-adds from its legs and its children's.
  void measure(std::uint32_t node);

  /// In multiply-adds, for one slice.
  double price(std::uint32_t node, double element) const {
    const Node& own = nodes_[node];
    return own.multiply_adds +
           element * (own.size + nodes_[own.children[0]].size + nodes_[own.children[1]].size);
  }
  double price(double element) const;
  double largest() const;
  std::vector<Step> steps() const;

 private:
  /// Children before their parents.
  std::vector<std::uint32_t> inner_nodes() const;

  const BitNetwork* network_;
  std::vector<Node> nodes_;
  std::vector<Word> legs_;
  std::vector<std::uint32_t> sliced_;
  double slices_ = 1;
};

}  // namespace psifos::tensor::order
