#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/tensor/order/dice.hpp"
#include "engines/tensor/order/order.hpp"

namespace psifos::tensor::order {

/// The bits of some indices.
struct Extent {
  std::int64_t plain = 0;
  std::int64_t chosen = 0;

  std::int64_t bits() const { return plain + chosen; }
  Extent operator+(Extent other) const { return {plain + other.plain, chosen + other.chosen}; }
  Extent operator-(Extent other) const { return {plain - other.plain, chosen - other.chosen}; }
};

/// Follows the indices of a network's tensors as they are merged in pairs. It suits networks of any size.
class Merger {
 public:
  /// `graph` must outlive it. The sliced indices stay on their tensors, but have no extent.
  explicit Merger(const Hypergraph& graph, std::span<const std::uint32_t> sliced = {});

  /// Makes the next tensor, and returns the extent of all the indices of the step.
  Extent merge(Step step);

  const Hypergraph& graph() const { return *graph_; }
  const std::vector<Step>& steps() const { return steps_; }
  std::uint32_t num_tensors() const { return static_cast<std::uint32_t>(tensors_.size()); }
  std::size_t num_live() const { return graph_->tensors.size() - steps_.size(); }
  std::vector<std::uint32_t> live() const;
  bool is_live(std::uint32_t tensor) const { return tensors_[tensor].is_live; }

  /// Of a live tensor, ascending. A merge invalidates it.
  std::span<const std::uint32_t> legs(std::uint32_t tensor) const {
    return std::span(legs_).subspan(tensors_[tensor].first_leg, tensors_[tensor].num_legs);
  }
  Extent extent(std::uint32_t tensor) const { return tensors_[tensor].extent; }
  Extent extent_of_index(std::uint32_t index) const { return index_extents_[index]; }

  /// How many live tensors have it. The result counts as one.
  std::uint32_t holders(std::uint32_t index) const { return holders_[index]; }

  double elements(Extent extent) const {
    return two_to(extent.plain) * std::min(two_to(extent.chosen), static_cast<double>(graph_->strings));
  }
  double size(std::uint32_t tensor) const { return elements(extent(tensor)); }

  /// The live tensors, in the order of live(), as a network with the same indices.
  Hypergraph remainder() const;

 private:
  struct Tensor {
    std::size_t first_leg = 0;
    std::uint32_t num_legs = 0;
    bool is_live = true;
    Extent extent = {};
  };

  void add_tensor(std::size_t first_leg);
  void drop_dead_legs();

  const Hypergraph* graph_;
  std::vector<Extent> index_extents_;
  std::vector<std::uint32_t> holders_;
  std::vector<std::uint32_t> legs_;
  std::size_t most_legs_ = 0;  ///< Beyond so many, those of merged tensors are dropped.
  std::vector<Tensor> tensors_;
  std::vector<Step> steps_;
};

/// Puts the steps of a tree in the sequence that holds least memory, with the shared ones first.
Order scheduled(const Hypergraph& graph, std::span<const Step> steps, std::vector<std::uint32_t> sliced);

}  // namespace psifos::tensor::order
