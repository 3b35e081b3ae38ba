#include "linalg/exact_basis.hpp"

#include <algorithm>

#include "linalg/sectors.hpp"

namespace psifos::linalg {
namespace {

constexpr double negligible_share = rounding_level * rounding_level;

/// A matrix as the transpose of `overlaps`, times `basis`.
struct Orthonormalised {
  Tensor basis;
  Tensor overlaps;
};

/// It destroys the entries.
Orthonormalised orthonormalise(const Algebra& algebra, const Tensor& entries, double negligible) {
  const std::size_t most = std::min(entries.rows, entries.columns);
  Orthonormalised result{algebra.uninitialised(most, entries.columns),
                         algebra.uninitialised(most, entries.rows)};
  result.basis.rows = result.overlaps.rows = algebra.kernels().orthonormalise(
      entries.view(), result.basis.view(), result.overlaps.view(), negligible);
  return result;
}

SectorRows first_rows(const Tensor& tensor, std::size_t count) {
  return {tensor, tensor.window(), count};
}

/// The triangle of a matrix's QR factorisation, from the transpose of its entries.
SectorRows triangle_of(const Algebra& algebra, const Tensor& transposed_entries) {
  algebra.solver().factor_lq(transposed_entries.view(), machine::LqFactor::Triangle);
  return {transposed_entries, transposed_entries.transposed_window(),
          std::min(transposed_entries.rows, transposed_entries.columns), true};
}

/// It leaves out a squared norm of `negligible`, which may be the whole sector.
SectorRows least_rows(const Algebra& algebra, const Tensor& entries, double negligible) {
  const double weight = algebra.weight(entries);
  if (weight < negligible) return {};
  if (is_small(entries)) {
    const Tensor basis = orthonormalise(algebra, entries, weight > 0 ? negligible / weight : 0).basis;
    return first_rows(basis, basis.rows);
  }
  if (const auto rank = algebra.solver().pivoted_basis(entries.view(), negligible))
    return first_rows(entries, *rank);
  const RowBasis singular = singular_basis(algebra, entries);
  std::size_t rank = singular.basis.rows;
  for (double tail = 0; rank > 1; --rank) {
    tail += singular.singular_values[rank - 1] * singular.singular_values[rank - 1];
    if (tail > negligible) break;
  }
  return first_rows(singular.basis, rank);
}

/// Stacks what `rows_of` makes of each sector.
template <class RowsOf>
Tensor by_sectors(const Algebra& algebra, const Tensor& matrix, std::span<const Sector> sectors,
                  const RowsOf& rows_of) {
  std::vector<SectorRows> rows(sectors.size());
  algebra.for_each(sectors.size(), [&](std::size_t sector) { rows[sector] = rows_of(sectors[sector]); });
  return stack_rows(algebra, sectors, rows, matrix.columns);
}

double negligible_for_each(const Algebra& algebra, const Tensor& matrix, std::span<const Sector> sectors) {
  return negligible_share * algebra.weight(matrix) / static_cast<double>(sectors.size());
}

}  // namespace

RowBasis least_basis(const Algebra& algebra, const Tensor& matrix) {
  if (is_small(matrix)) return {orthonormalise(algebra, algebra.scaled(matrix, 1), negligible_share).basis};
  const std::vector<Sector> sectors = find_sectors(algebra, matrix);
  const double negligible = negligible_for_each(algebra, matrix, sectors);
  const auto rows_of = [&](const Sector& sector) {
    return least_rows(algebra, entries_of(algebra, matrix, sector), negligible);
  };
  return {.basis = by_sectors(algebra, matrix, sectors, rows_of), .density = density_of(sectors, matrix)};
}

Tensor spanning_basis(const Algebra& algebra, const Tensor& matrix) {
  if (is_small(matrix)) return least_basis(algebra, matrix).basis;
  const std::vector<Sector> sectors = find_sectors(algebra, matrix);
  const double negligible = negligible_for_each(algebra, matrix, sectors);
  return by_sectors(algebra, matrix, sectors, [&](const Sector& sector) {
    Tensor entries = entries_of(algebra, matrix, sector);
    if (is_small(entries)) return least_rows(algebra, entries, negligible);
    // Any basis of the whole space spans a tall sector, and its first rows give one.
    entries.rows = std::min(entries.rows, entries.columns);
    algebra.solver().factor_lq(entries.view(), machine::LqFactor::Basis);
    return first_rows(entries, entries.rows);
  });
}

Tensor fewer_rows(const Algebra& algebra, const Tensor& matrix) {
  if (matrix.rows <= matrix.columns) return matrix;
  if (is_small(matrix)) {
    const Tensor transposed = algebra.gather(
        {.from = matrix.transposed_window(), .to = {}, .rows = matrix.columns, .columns = matrix.rows});
    return orthonormalise(algebra, transposed, negligible_share).overlaps;
  }
  return by_sectors(algebra, matrix, find_sectors(algebra, matrix), [&](const Sector& sector) {
    return triangle_of(algebra, transposed_entries_of(algebra, matrix, sector));
  });
}

RowBasis singular_basis(const Algebra& algebra, Tensor entries) {
  if (entries.rows > entries.columns) {
    const Tensor transposed = algebra.workspace(entries.columns, entries.rows);
    algebra.copy({.from = entries.transposed_window(),
                  .to = transposed.window(),
                  .rows = transposed.rows,
                  .columns = transposed.columns});
    entries.rows = entries.columns;
    algebra.kernels().zero(entries.view(), algebra.threads());
    algebra.copy({.from = triangle_of(algebra, transposed).window,
                  .to = entries.window(),
                  .rows = entries.rows,
                  .columns = entries.columns,
                  .upper_triangle = true});
  }
  RowBasis result{algebra.workspace(entries.rows, entries.columns)};
  result.singular_values = algebra.solver().singular_basis(entries.view(), result.basis.view());
  return result;
}

}  // namespace psifos::linalg
