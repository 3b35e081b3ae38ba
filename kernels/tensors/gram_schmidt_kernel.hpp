#pragma once

#include "rows.hpp"

namespace psifos::kernels {

/// See Tensors::orthonormalise. One team does it all. Rows that share no column never mix, so the zeros that
/// a conservation law brings stay exact.
template <class ExecSpace>
struct GramSchmidtKernel {
  static constexpr int team_size = 64;
  using Bounds = Kokkos::LaunchBounds<team_size, 1>;

  SpaceMatrix<ExecSpace> matrix;
  SpaceMatrix<ExecSpace> basis;
  SpaceMatrix<ExecSpace> overlaps;
  double negligible;
  std::int64_t* final_rank;

  static std::size_t scratch_bytes(const MatrixView& matrix, const MatrixView& basis) {
    return (matrix.rows + 2 * basis.rows) * sizeof(double);
  }

  template <class Team>
  KOKKOS_INLINE_FUNCTION void operator()(const Team& team, std::int64_t /*item*/, void* scratch) const {
    auto* remaining = static_cast<double*>(scratch);  // The weight of each row; -1 once it has been a pivot.
    auto* corrections = reinterpret_cast<ComplexParts*>(remaining + matrix.rows);
    for (std::int64_t row = team.team_rank(); row < matrix.rows; row += team.team_size())
      remaining[row] = weight_of(matrix.at(row), matrix.columns);
    double floor = 0;
    std::int64_t rank = 0;
    for (; rank < basis.rows; ++rank) {
      team.team_barrier();
      std::int64_t pivot = 0;
      double tail = 0;
      for (std::int64_t row = 0; row < matrix.rows; ++row) {
        if (remaining[row] > remaining[pivot]) pivot = row;
        tail += remaining[row] > 0 ? remaining[row] : 0;
      }
      if (rank == 0) floor = negligible * tail;
      if (rank > 0 && tail <= floor) break;
      orthogonalise_again(team, pivot, rank, corrections);
      const double norm = take_direction(team, pivot, rank);
      for (std::int64_t row = team.team_rank(); row < matrix.rows; row += team.team_size()) {
        ComplexParts overlap{row == pivot ? norm : 0, 0};
        if (row == pivot) remaining[row] = -1;
        if (remaining[row] > 0) overlap = overlap_of(basis.at(rank), matrix.at(row), matrix.columns);
        overlaps.at(rank, row)[0] = overlap.re;
        overlaps.at(rank, row)[1] = overlap.im;
        if (row == pivot || (overlap.re == 0 && overlap.im == 0)) continue;
        add_multiple(matrix.at(row), {-overlap.re, -overlap.im}, basis.at(rank), matrix.columns);
        remaining[row] = weight_of(matrix.at(row), matrix.columns);
      }
    }
    if (team.team_rank() == 0) *final_rank = rank;
  }

  /// Calls `body(first, count)` for this thread's share of the columns.
  template <class Team, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_columns(const Team& team, const Body& body) const {
    if constexpr (is_gpu<ExecSpace>) {
      for (std::int64_t column = team.team_rank(); column < matrix.columns; column += team.team_size())
        body(column, 1);
    } else {
      body(0, matrix.columns);
    }
  }

  /// A second pass restores the orthogonality that cancellation has spoilt.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void orthogonalise_again(const Team& team, std::int64_t pivot,
                                                       std::int64_t rank, ComplexParts* corrections) const {
    for (std::int64_t earlier = team.team_rank(); earlier < rank; earlier += team.team_size()) {
      const ComplexParts overlap = overlap_of(basis.at(earlier), matrix.at(pivot), matrix.columns);
      corrections[earlier] = {-overlap.re, -overlap.im};
      overlaps.at(earlier, pivot)[0] += overlap.re;
      overlaps.at(earlier, pivot)[1] += overlap.im;
    }
    team.team_barrier();
    for_columns(team, [&](std::int64_t first, std::int64_t count) {
      for (std::int64_t earlier = 0; earlier < rank; ++earlier)
        add_multiple(matrix.at(pivot, first), corrections[earlier], basis.at(earlier, first), count);
    });
    team.team_barrier();
  }

  /// Returns the pivot's norm. A matrix of zeros gets the first unit vector.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION double take_direction(const Team& team, std::int64_t pivot,
                                                    std::int64_t rank) const {
    const double norm = sqrt(weight_of(matrix.at(pivot), matrix.columns));
    for_columns(team, [&](std::int64_t first, std::int64_t count) {
      set_to_zero(basis.at(rank, first), count);
      if (norm > 0) add_multiple(basis.at(rank, first), {1 / norm, 0}, matrix.at(pivot, first), count);
      if (norm == 0 && first == 0) basis.at(rank)[0] = 1;
    });
    team.team_barrier();
    return norm;
  }
};

}  // namespace psifos::kernels
