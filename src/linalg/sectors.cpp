#include "linalg/sectors.hpp"

#include <algorithm>
#include <bit>

#include "base/disjoint_sets.hpp"
#include "circuit/bits.hpp"

namespace psifos::linalg {
namespace {

constexpr std::uint32_t no_column = UINT32_MAX;

/// A list of all the indices needs no looking up.
std::span<const std::uint32_t> unless_whole(const std::vector<std::uint32_t>& indices, std::size_t whole) {
  return std::span(indices).first(indices.size() == whole ? 0 : indices.size());
}

Tensor gather_sector(const Algebra& algebra, const kernels::Window& from, std::size_t rows,
                     std::size_t columns) {
  Tensor entries = algebra.workspace(rows, columns);
  algebra.copy({.from = from, .to = entries.window(), .rows = rows, .columns = columns});
  return entries;
}

double factoring_work(std::size_t rows, std::size_t columns) {
  // Small matrices run at a fraction of the speed of large ones.
  constexpr std::size_t overhead = 32;
  return static_cast<double>(rows * columns * (std::min(rows, columns) + overhead));
}

}  // namespace

std::vector<Sector> find_sectors(const Algebra& algebra, const Tensor& matrix) {
  const std::size_t words = words_for(matrix.columns);
  std::vector<std::uint64_t> nonzeros(matrix.rows * words);
  algebra.kernels().find_nonzeros(matrix.view(), nonzeros, algebra.threads());

  // Each row joins its columns to its first. Most rows only repeat what an earlier one has joined to that.
  DisjointSets sets(matrix.columns);
  std::vector<std::uint32_t> first_of(matrix.rows, no_column);
  std::vector<std::uint64_t> joined(matrix.columns * words);
  std::vector<bool> used(matrix.columns);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    std::uint32_t& first = first_of[row];
    for (std::size_t word = 0; word < words; ++word) {
      const std::uint64_t bits = nonzeros[row * words + word];
      if (bits == 0) continue;
      if (first == no_column) first = static_cast<std::uint32_t>(64 * word) + std::countr_zero(bits);
      std::uint64_t& known = joined[first * words + word];
      for (std::uint64_t fresh = bits & ~known; fresh != 0; fresh &= fresh - 1) {
        const std::uint32_t column = static_cast<std::uint32_t>(64 * word) + std::countr_zero(fresh);
        sets.join(first, column);
        used[column] = true;
      }
      known |= bits;
    }
  }

  std::vector<Sector> sectors;
  std::vector<std::size_t> sector_of(matrix.columns, SIZE_MAX);
  for (std::uint32_t column = 0; column < matrix.columns; ++column) {
    if (!used[column]) continue;
    std::size_t& sector = sector_of[sets.find(column)];
    if (sector == SIZE_MAX) {
      sector = sectors.size();
      sectors.emplace_back();
    }
    sectors[sector].columns.push_back(column);
  }
  for (std::uint32_t row = 0; row < matrix.rows; ++row) {
    if (first_of[row] != no_column) sectors[sector_of[sets.find(first_of[row])]].rows.push_back(row);
  }
  if (sectors.empty()) sectors.push_back({{0}, {0}});
  return sectors;
}

Tensor entries_of(const Algebra& algebra, const Tensor& matrix, const Sector& sector) {
  return gather_sector(algebra,
                       {matrix.entries.get(), matrix.columns, 1, unless_whole(sector.rows, matrix.rows),
                        unless_whole(sector.columns, matrix.columns)},
                       sector.rows.size(), sector.columns.size());
}

Tensor transposed_entries_of(const Algebra& algebra, const Tensor& matrix, const Sector& sector) {
  return gather_sector(algebra,
                       {matrix.entries.get(), 1, matrix.columns, unless_whole(sector.columns, matrix.columns),
                        unless_whole(sector.rows, matrix.rows)},
                       sector.columns.size(), sector.rows.size());
}

Tensor stack_rows(const Algebra& algebra, std::span<const Sector> sectors, std::span<const SectorRows> rows,
                  std::size_t columns) {
  std::size_t count = 0;
  for (const SectorRows& some : rows) count += some.count;
  Tensor stacked = algebra.zeros(count, columns);
  for (std::size_t sector = 0, first = 0; sector < sectors.size(); first += rows[sector++].count) {
    if (rows[sector].count == 0) continue;
    kernels::Window to = stacked.window(first);
    to.columns = unless_whole(sectors[sector].columns, columns);
    algebra.copy({.from = rows[sector].window,
                  .to = to,
                  .rows = rows[sector].count,
                  .columns = sectors[sector].columns.size(),
                  .upper_triangle = rows[sector].upper_triangle});
  }
  return stacked;
}

double density_of(std::span<const Sector> sectors, const Tensor& matrix) {
  double work = 0;
  for (const Sector& sector : sectors) work += factoring_work(sector.rows.size(), sector.columns.size());
  return work / factoring_work(matrix.rows, matrix.columns);
}

}  // namespace psifos::linalg
