#pragma once

#include "engines/tensor/order/order.hpp"
#include "execute/rates.hpp"

namespace psifos::tensor {

inline double entry_bytes(Precision precision) {
  return precision == Precision::Single ? 8 : 16;
}

/// What a search is told: those of one core, or of a large GPU. They are fixed, so that orders repeat.
inline order::Prices search_prices(SpaceKind space, Precision precision) {
  const bool single = precision == Precision::Single;
  if (space == SpaceKind::Gpu) return {single ? 2e-13 : 2.5e-13, single ? 5e-12 : 1e-11, 6e-5};
  return {single ? 1e-10 : 2e-10, single ? 8e-10 : 1.4e-9, 4e-6};
}

/// Those of a placement, on all its threads.
inline order::Prices prices_at(const Pricing& pricing) {
  constexpr double multiply_adds = 4 / 0.75;
  constexpr double passes = 0.9;
  return {multiply_adds / pricing.space.operations, passes / pricing.space.amplitudes,
          2 * pricing.space.pass_seconds};
}

}  // namespace psifos::tensor
