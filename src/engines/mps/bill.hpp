#pragma once

#include <algorithm>

#include "engines/mps/meter.hpp"
#include "linalg/leading_basis.hpp"

namespace psifos::mps {

inline bool may_truncate(double rows, double columns, const linalg::Cut& cut) {
  return cut.allows_any() || std::min(rows, columns) > static_cast<double>(cut.max_rank);
}

inline double price_factoring(double rows, double columns, const linalg::Cut& cut) {
  return factoring_cost(rows, columns, !cut.coarse && may_truncate(rows, columns, cut));
}

/// The price of one step.
struct Bill {
  double operations = 0;
  bool needs_lapack = false;

  void add_split(double rows, double columns, const linalg::Cut& cut) {
    operations += price_factoring(rows, columns, cut) + pair_products_cost(rows, columns);
    needs_lapack = needs_lapack || may_truncate(rows, columns, cut) || !linalg::is_small(rows, columns);
  }

  double total(const Meter& meter) const { return operations + meter.price_loading(needs_lapack); }
};

}  // namespace psifos::mps
