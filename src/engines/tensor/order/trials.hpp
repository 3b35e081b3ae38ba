#pragma once

#include <cstddef>
#include <cstdint>

#include "engines/tensor/order/merger.hpp"
#include "engines/tensor/order/search.hpp"
#include "engines/tensor/order/tree.hpp"

namespace psifos::tensor::order {

/// The most subtrees that are joined by an exact search.
constexpr std::size_t exact_pieces = 8;

/// A tree with its slices, as one trial left it.
struct Candidate {
  Tree tree;
  Objective objective;
  Order order = {};
  Cost cost = {};
  double operations = 0;  ///< Of that trial.
};

/// Makes candidates for one network. Its methods may be called side by side.
class Trials {
 public:
  /// Searches over the tensors that are live in `start`. Both must outlive it.
  Trials(const Merger& start, const Goal& goal);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  enum class Origin : std::uint8_t { Greedy, Bisection };

  /// Builds a tree, anneals it for `sweeps`, and slices it until it fits.
  Candidate fresh(Origin origin, std::size_t sweeps, Dice dice) const;

  /// Warms a candidate again, with some of its slices restored.
  Candidate refined(Candidate candidate, std::size_t sweeps, Dice dice) const;

  const BitNetwork& network() const { return network_; }

 private:
  void slice(Candidate& candidate, std::size_t sweeps, Dice& dice) const;
  void finish(Candidate& candidate, std::size_t sweeps, Dice& dice) const;
  void price(Candidate& candidate) const;

  const Merger& start_;
  const Goal& goal_;
  Hypergraph graph_;
  BitNetwork network_;
  Objective objective_;
  double least_largest_ = 0;  ///< No slicing makes the largest tensor smaller.
};

}  // namespace psifos::tensor::order
