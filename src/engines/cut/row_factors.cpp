#include "engines/cut/row_factors.hpp"

#include <algorithm>

#include "linalg/exact_basis.hpp"

namespace psifos::cut {

using linalg::Array;

RowFactors factor_rows(Array array) {
  const double negligible =
      linalg::rounding_level * linalg::rounding_level * linalg::squared_norm(array.entries);
  const std::size_t most = std::min(array.rows, array.columns);
  RowFactors result{Array(most, array.rows), Array(most, array.columns)};
  const auto remove = [&](std::size_t row, std::size_t direction) {
    const Complex overlap = linalg::inner_product(result.basis.row(direction), array.row(row));
    linalg::add_scaled(array.row(row), -overlap, result.basis.row(direction));
    result.weights(direction, row) += overlap;
  };

  std::vector<double> remaining(array.rows);
  for (std::size_t row = 0; row < array.rows; ++row) remaining[row] = linalg::squared_norm(array.row(row));
  std::size_t rank = 0;
  while (rank < most) {
    const auto pivot = static_cast<std::size_t>(std::ranges::max_element(remaining) - remaining.begin());
    // A second pass restores the orthogonality that cancellation has spoilt.
    for (std::size_t earlier = 0; earlier < rank; ++earlier) remove(pivot, earlier);
    result.weights(rank, pivot) = linalg::normalise(array.row(pivot));
    std::ranges::copy(array.row(pivot), result.basis.row(rank).begin());
    remaining[pivot] = 0;
    double tail = 0;
    for (std::size_t row = 0; row < array.rows; ++row) {
      if (remaining[row] == 0) continue;
      remove(row, rank);
      remaining[row] = linalg::squared_norm(array.row(row));
      tail += remaining[row];
    }
    ++rank;
    if (tail <= negligible) break;
  }
  result.rank = rank;
  return result;
}

}  // namespace psifos::cut
