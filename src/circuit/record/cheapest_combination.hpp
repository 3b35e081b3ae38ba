#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace psifos::record {

/// A sparse vector, with a price that is not negative.
struct Column {
  struct Entry {
    std::size_t row = 0;
    double value = 0;
  };

  std::vector<Entry> entries;
  double cost = 0;
};

/// The weights, none negative, with which the columns add up to `target` at the least cost. Unset unless they
/// reach it to 12 digits. Entries are of the order of 1, and rows are a few hundred at most.
std::optional<std::vector<double>> cheapest_combination(std::span<const Column> columns,
                                                        std::span<const double> target);

}  // namespace psifos::record
