#pragma once

#include <cstdint>
#include <vector>

#include "checkpoint/stream.hpp"

/// Orders of contraction. Nothing here knows a tensor's values.
namespace psifos::tensor::order {

/// The shape of a network. An index may lie on any number of tensors, but only once on each. A step sums
/// those that no tensor outside it has, unless they are open or chosen.
struct Hypergraph {
  std::vector<std::vector<std::uint32_t>> tensors;  ///< The indices of each. There is at least one.
  std::vector<std::uint8_t> bits;                   ///< Index i has 2^bits[i] values.
  std::vector<std::uint32_t> open;                  ///< The result has all their values.

  /// The result has only `strings` joint values of these indices. So a tensor with k bits of them is priced
  /// at min(2^k, strings) rows, and so is a step whose operands have k between them.
  std::vector<std::uint32_t> chosen;
  std::uint64_t strings = 1;

  bool operator==(const Hypergraph&) const = default;
};

/// Of n tensors, step s makes tensor n + s. Each tensor but the last is used once.
struct Step {
  std::uint32_t left = 0;
  std::uint32_t right = 0;

  bool operator==(const Step&) const = default;
};

struct Order {
  /// As they should run. The first `shared_steps` touch no sliced index, so they run once for all slices.
  /// Without slices, none is called shared.
  std::vector<Step> steps;
  std::uint32_t shared_steps = 0;

  /// Ascending, and neither open nor chosen. A slice fixes their values, and the slices' results are added.
  std::vector<std::uint32_t> sliced;

  bool operator==(const Order&) const = default;
};

/// Sizes are in elements, and sums are over all slices. They may be infinite.
struct Cost {
  double multiply_adds = 0;
  double traffic = 0;  ///< The operands and the result of every step.
  double steps = 0;
  double slices = 1;
  double largest = 0;  ///< Of the steps' operands and results.

  /// The most that is held at once: the network's own tensors, what shared steps leave for the slices,
  /// results that wait to be used, and a step's result with a rearranged copy of each operand.
  double peak = 0;
};

/// In seconds. An order repeats only for the same prices, so they should not follow the number of threads.
struct Prices {
  double multiply_add = 1e-10;  ///< Positive.
  double element = 1e-9;        ///< Of traffic.
  double step = 1e-6;

  double of(const Cost& cost) const {
    const auto times = [](double price, double count) { return price > 0 ? price * count : 0; };
    return times(multiply_add, cost.multiply_adds) + times(element, cost.traffic) + times(step, cost.steps);
  }
};

Cost cost_of(const Hypergraph& graph, const Order& order);

void write_order(checkpoint::Writer& out, const Order& order);

/// Throws InputError unless it is an order of `graph`.
Order read_order(checkpoint::Reader& in, const Hypergraph& graph);

}  // namespace psifos::tensor::order
