#include "engines/tensor/order/exact.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

namespace psifos::tensor::order {
namespace {

/// Dynamic programming over the sets of pieces, each of which is a mask.
class SubtreeSolver {
 public:
  SubtreeSolver(Tree& tree, const Objective& objective)
      : tree_(tree), objective_(objective), words_(tree.network().words) {}

  double operations() const { return operations_; }

  void solve(std::uint32_t top, std::size_t pieces, Dice& dice) {
    cut(top, pieces, dice);
    if (pieces_.size() < 3) return;
    double price = 0;
    double largest = objective_.largest;
    for (const std::uint32_t node : joints_) {
      price += tree_.price(node, objective_.element);
      largest = std::max(largest, tree_[node].size);
    }
    find_legs(top);
    find_splits(price, largest);
    if (sets_.back().price >= price) return;
    std::ranges::reverse(joints_);
    rebuild(sets_.size() - 1);
  }

 private:
  struct Set {
    double size = 0;
    double price = 0;
    std::size_t part = 0;  ///< One operand of its last step.
  };

  Word* legs(std::size_t set) { return legs_.data() + set * words_; }

  /// Dear steps are opened first, with some noise so that another visit cuts elsewhere.
  void cut(std::uint32_t top, std::size_t pieces, Dice& dice) {
    joints_.clear();
    pieces_ = {top};
    while (pieces_.size() < pieces) {
      std::uint32_t* dearest = nullptr;
      double most = 0;
      for (std::uint32_t& piece : pieces_) {
        const double weight = tree_[piece].multiply_adds * two_to(dice.below(6));
        if (weight <= most) continue;
        most = weight;
        dearest = &piece;
      }
      if (dearest == nullptr) return;
      joints_.push_back(*dearest);
      const auto [left, right] = tree_[*dearest].children;
      *dearest = left;
      pieces_.push_back(right);
    }
  }

  void find_legs(std::uint32_t top) {
    const std::size_t all = (std::size_t{1} << pieces_.size()) - 1;
    sets_.assign(all + 1, {});
    legs_.assign((all + 1) * words_, 0);
    for (std::size_t set = 1; set <= all; ++set) {
      const Word* const lowest = tree_.legs(pieces_[std::countr_zero(set)]);
      for (std::size_t w = 0; w < words_; ++w) legs(set)[w] = legs(set & (set - 1))[w] | lowest[w];
    }
    for (std::size_t set = 1; set <= all; ++set) {
      Word* const own = legs(set);
      if (!std::has_single_bit(set)) {
        for (std::size_t w = 0; w < words_; ++w) own[w] &= legs(all ^ set)[w] | tree_.legs(top)[w];
      }
      sets_[set].size = tree_.network().elements([&](std::size_t w) { return own[w]; });
    }
    operations_ += static_cast<double>(all * (10 + 3 * words_));
  }

  void find_splits(double to_beat, double largest) {
    for (std::size_t set = 3; set < sets_.size(); ++set) {
      if (std::has_single_bit(set)) continue;
      Set& own = sets_[set];
      own.price = std::numeric_limits<double>::infinity();
      if (own.size > largest || own.size >= to_beat) continue;
      const std::size_t rest = set & (set - 1);
      for (std::size_t part = rest; part != 0; part = (part - 1) & rest) {
        const Set& left = sets_[part];
        const Set& right = sets_[set ^ part];
        double price = left.price + right.price + objective_.element * (own.size + left.size + right.size);
        operations_ += 3;
        if (price >= std::min(own.price, to_beat)) continue;
        price += tree_.network().elements([&](std::size_t w) { return legs(part)[w] | legs(set ^ part)[w]; });
        operations_ += static_cast<double>(10 + words_);
        if (price < own.price) own = {own.size, price, part};
      }
    }
  }

  std::uint32_t rebuild(std::size_t set) {
    if (std::has_single_bit(set)) return pieces_[std::countr_zero(set)];
    const std::uint32_t node = joints_.back();
    joints_.pop_back();
    tree_[node].children = {rebuild(sets_[set].part), rebuild(set ^ sets_[set].part)};
    std::copy_n(legs(set), words_, tree_.legs(node));
    tree_.measure(node);
    return node;
  }

  Tree& tree_;
  Objective objective_;
  std::size_t words_;
  std::vector<std::uint32_t> pieces_;
  std::vector<std::uint32_t> joints_;  ///< The steps that join the pieces, the top one first.
  std::vector<Set> sets_;
  std::vector<Word> legs_;
  double operations_ = 0;
};

}  // namespace

double solve_subtrees(Tree& tree, const Objective& objective, std::size_t pieces, Dice& dice) {
  SubtreeSolver solver(tree, objective);
  const double worth_solving = 1e-3 * tree.price(objective.element);
  for (std::uint32_t node = tree.network().num_leaves; node <= tree.root(); ++node) {
    if (node == tree.root() || tree.price(node, objective.element) > worth_solving)
      solver.solve(node, pieces, dice);
  }
  return solver.operations() + tree.network().pass_operations();
}

}  // namespace psifos::tensor::order
