#pragma once

#include "linalg/array.hpp"

namespace psifos::cut {

/// An array as a sum: for each k below `rank`, row k of `weights` as a column, times row k of `basis`.
struct RowFactors {
  linalg::Array weights;
  linalg::Array basis;
  std::size_t rank = 0;
};

/// By pivoted Gram-Schmidt. It needs no module, so a price can be found without one.
RowFactors factor_rows(linalg::Array array);

}  // namespace psifos::cut
