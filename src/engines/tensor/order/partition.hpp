#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/tensor/order/dice.hpp"

namespace psifos::tensor::order {

/// Weighted vertices, and weighted nets that each join two or more of them.
struct Netlist {
  std::vector<int> vertex_weights;
  std::vector<int> net_weights;
  std::vector<std::uint32_t> net_starts{0};
  std::vector<std::uint32_t> pins;

  std::span<const std::uint32_t> net(std::size_t number) const {
    return std::span(pins).subspan(net_starts[number], net_starts[number + 1] - net_starts[number]);
  }

  static constexpr std::uint32_t dropped = UINT32_MAX;

  /// Vertex v becomes `images[v]`, which is below `count` or `dropped`. Those with one image are joined.
  Netlist mapped(std::span<const std::uint32_t> images, std::uint32_t count) const;
};

/// The side, 0 or 1, of each of at least two vertices, such that the nets between the sides weigh little.
/// Neither side is empty, and the heavier has about (1 + imbalance) / 2 of the weight at most. It joins
/// neighbours level by level, and refines the cut of each level by Fiduccia and Mattheyses' moves. Adds its
/// work to `operations`.
std::vector<std::uint8_t> bisect(const Netlist& netlist, double imbalance, Dice& dice, double& operations);

}  // namespace psifos::tensor::order
