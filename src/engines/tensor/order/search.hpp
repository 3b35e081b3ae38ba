#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

#include "engines/tensor/order/order.hpp"

namespace psifos::tensor::order {

/// A search counts its work in operations, never by a clock. One takes about this long on one core.
constexpr double seconds_per_search_operation = 1e-9;

struct Goal {
  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  double peak = unlimited;  ///< The limit of Cost::peak.
  double least_slices = 1;  ///< Met if the network has enough indices.
  Prices prices;
  std::uint64_t seed = 0;

  /// How many operations it is worth to save one second of contraction, by `prices`. Raise it for an order
  /// that will be used many times. Its latest gains tell the search what more it can hope to save.
  double operations_per_second = 0.5 / seconds_per_search_operation;
  double most_operations = unlimited;

  /// The price of the best other way. The search spends in proportion to that if it is lower, and stops once
  /// it is clear that no order will come near.
  double seconds_to_beat = unlimited;

  /// What the search itself may hold, on any number of threads. It takes no less than `least_search_bytes`.
  double most_bytes = unlimited;
};

/// What the search needs of its caller. Neither changes the result.
struct Workers {
  /// Calls `task` for 0 to `count`, on any threads. A task takes up to some tenths of a second, and does not
  /// throw. If empty, the caller's thread runs them.
  std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)> run;

  /// Called between runs, on the caller's thread. It may throw.
  std::function<void()> tick;
};

struct Found {
  Order order;
  Cost cost;  ///< Its peak is over the goal's only if no slicing helps, or if the search gave up.
  double operations = 0;
  double bytes = 0;  ///< The most that the search may have held.
};

/// Enough for a first look, or for a search that only makes a greedy tree.
double least_search_bytes(const Hypergraph& graph);

/// What one greedy tree shows, in about a microsecond for each index of each tensor.
struct FirstLook {
  double seconds = 0;        ///< The price of that tree, without slices.
  double least_seconds = 0;  ///< A hopeful guess of the price after any search.
};

FirstLook first_look(const Hypergraph& graph, const Prices& prices);

/// The same graph and goal give the same order.
Found find_order(const Hypergraph& graph, const Goal& goal, const Workers& workers = {});

}  // namespace psifos::tensor::order
