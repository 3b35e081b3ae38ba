#pragma once

// Steps that make each entry of their result alone. Each is called for some columns of one row.

#include "rows.hpp"

namespace psifos::kernels {

/// A GPU's thread takes one entry, and the host's takes a strip of whole rows.
template <class ExecSpace, class Step>
struct EntryKernel {
  Step step;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t strip;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    if constexpr (is_gpu<ExecSpace>) {
      step(item / columns, item % columns, 1);
    } else {
      for (std::int64_t row = item * strip; row < (item + 1) * strip && row < rows; ++row)
        step(row, 0, columns);
    }
  }
};

template <class ExecSpace>
struct ZeroStep {
  SpaceMatrix<ExecSpace> matrix;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t first, std::int64_t count) const {
    set_to_zero(matrix.at(row, first), count);
  }
};

/// A Window whose lists are in the space's memory, or null.
struct SpaceWindow {
  double* parts;
  std::int64_t row_stride;
  std::int64_t column_stride;
  const std::uint32_t* rows;
  const std::uint32_t* columns;

  KOKKOS_FORCEINLINE_FUNCTION double* row(std::int64_t index) const {
    return parts + 2 * row_stride * (rows != nullptr ? rows[index] : index);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t offset(std::int64_t column) const {
    return 2 * column_stride * (columns != nullptr ? columns[column] : column);
  }
  KOKKOS_FORCEINLINE_FUNCTION bool has_whole_rows() const { return columns == nullptr && column_stride == 1; }
};

struct CopyStep {
  SpaceWindow from;
  SpaceWindow to;
  double factor;
  const double* row_factors;
  bool upper_triangle;
  bool conjugate;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t first, std::int64_t count) const {
    const double* __restrict source = from.row(row);
    double* __restrict target = to.row(row);
    const double scale = row_factors != nullptr ? factor * row_factors[row] : factor;
    const std::int64_t end = first + count;
    if (upper_triangle && first < row) first = row;
    if (from.has_whole_rows() && to.has_whole_rows() && !conjugate) {
      for (std::int64_t i = 2 * first; i < 2 * end; ++i) target[i] = scale * source[i];
      return;
    }
    for (std::int64_t column = first; column < end; ++column) {
      const double* entry = source + from.offset(column);
      double* place = target + to.offset(column);
      place[0] = scale * entry[0];
      place[1] = (conjugate ? -scale : scale) * entry[1];
    }
  }
};

template <class ExecSpace>
struct TransformStep {
  const ComplexParts* matrix;
  std::int64_t size;
  SpaceMatrix<ExecSpace> from;
  SpaceMatrix<ExecSpace> to;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t first, std::int64_t count) const {
    const std::int64_t out = static_cast<std::uint32_t>(row) % static_cast<std::uint32_t>(size);
    set_to_zero(to.at(row, first), count);
    for (std::int64_t in = 0; in < size; ++in)
      add_multiple(to.at(row, first), matrix[out * size + in], from.at(row - out + in, first), count);
  }
};

template <class ExecSpace>
struct MultiplyStep {
  SpaceMatrix<ExecSpace> left;
  SpaceMatrix<ExecSpace> right;
  SpaceMatrix<ExecSpace> result;
  Adjoint adjoint;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t first, std::int64_t count) const {
    if (adjoint == Adjoint::Right) {
      for (std::int64_t column = first; column < first + count; ++column) {
        const ComplexParts sum = overlap_of(right.at(column), left.at(row), left.columns);
        result.at(row, column)[0] = sum.re;
        result.at(row, column)[1] = sum.im;
      }
      return;
    }
    set_to_zero(result.at(row, first), count);
    const bool conjugate = adjoint == Adjoint::Left;
    for (std::int64_t k = 0; k < right.rows; ++k) {
      const double* factor = conjugate ? left.at(k, row) : left.at(row, k);
      add_multiple(result.at(row, first), {factor[0], conjugate ? -factor[1] : factor[1]}, right.at(k, first),
                   count);
    }
  }
};

/// Its result has one column.
template <class ExecSpace>
struct WeightStep {
  SpaceMatrix<ExecSpace> matrix;
  double* weights;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t /*first*/,
                                         std::int64_t /*count*/) const {
    weights[row] = weight_of(matrix.at(row), matrix.columns);
  }
};

/// The columns of its result are words.
template <class ExecSpace>
struct NonzeroStep {
  SpaceMatrix<ExecSpace> matrix;
  std::uint64_t* words;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row, std::int64_t first, std::int64_t count) const {
    for (std::int64_t word = first; word < first + count; ++word) {
      const double* entries = matrix.at(row, 64 * word);
      const std::int64_t left = matrix.columns - 64 * word;
      std::uint64_t bits = 0;
      for (std::int64_t bit = 0; bit < (left < 64 ? left : 64); ++bit) {
        const auto real = static_cast<std::uint64_t>(entries[2 * bit] != 0);
        bits |= (real | static_cast<std::uint64_t>(entries[2 * bit + 1] != 0)) << bit;
      }
      words[row * ((matrix.columns + 63) / 64) + word] = bits;
    }
  }
};

}  // namespace psifos::kernels
