#pragma once

#include <cstdint>
#include <vector>

#include "linalg/algebra.hpp"

/// A circuit that conserves a quantity, such as the number of ones or their parity, fills its tensors only in
/// blocks, its sectors. Factoring each alone is many times cheaper, and keeps the zeros exact for the next
/// gate.
namespace psifos::linalg {

/// Rows and columns that hold only zeros where they cross any others. Both lists ascend.
struct Sector {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> columns;
};

/// The finest such sectors, without the rows and columns that are all zero. There is at least one.
std::vector<Sector> find_sectors(const Algebra& algebra, const Tensor& matrix);

/// A sector's entries, or their transpose, as a workspace.
Tensor entries_of(const Algebra& algebra, const Tensor& matrix, const Sector& sector);
Tensor transposed_entries_of(const Algebra& algebra, const Tensor& matrix, const Sector& sector);

/// Some rows, on the columns of one sector.
struct SectorRows {
  Tensor owner;  ///< Keeps `window` alive.
  kernels::Window window;
  std::size_t count = 0;
  bool upper_triangle = false;  ///< The rest of the window is of no use.
};

/// Lays the rows of each sector under those of the one before, in a matrix of so many columns.
Tensor stack_rows(const Algebra& algebra, std::span<const Sector> sectors, std::span<const SectorRows> rows,
                  std::size_t columns);

/// The work of factoring the sectors, as a share of that for the whole matrix.
double density_of(std::span<const Sector> sectors, const Tensor& matrix);

}  // namespace psifos::linalg
