#pragma once

// Arithmetic on rows of interleaved complex numbers, written so that a compiler can vectorise it.

#include "../portability.hpp"
#include "kernels/tensors.hpp"

namespace psifos::kernels {

struct ComplexParts {
  double re;
  double im;
};

/// What a kernel holds of a MatrixView.
template <class ExecSpace>
struct SpaceMatrix {
  SpaceView<ExecSpace, double> parts;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;

  explicit SpaceMatrix(const MatrixView& matrix)
      : parts(reinterpret_cast<double*>(matrix.data),
              2 * ((matrix.rows - 1) * matrix.stride + matrix.columns)),
        rows(static_cast<std::int64_t>(matrix.rows)),
        columns(static_cast<std::int64_t>(matrix.columns)),
        stride(static_cast<std::int64_t>(matrix.stride)) {}

  KOKKOS_FORCEINLINE_FUNCTION double* at(std::int64_t row, std::int64_t column = 0) const {
    return parts.data() + 2 * (row * stride + column);
  }
};

/// The sum of conj(a[i]) b[i].
KOKKOS_FORCEINLINE_FUNCTION ComplexParts overlap_of(const double* a, const double* b, std::int64_t count) {
  constexpr int lanes = 8;
  ComplexParts sum{};
  std::int64_t i = 0;
  if (2 * count >= lanes) {
    double straight[lanes] = {};
    double crossed[lanes] = {};
    for (; i + lanes <= 2 * count; i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) straight[lane] += a[i + lane] * b[i + lane];
      for (int lane = 0; lane < lanes; ++lane) crossed[lane] += a[i + lane] * b[i + (lane ^ 1)];
    }
    sum.re = ((straight[0] + straight[4]) + (straight[2] + straight[6])) +
             ((straight[1] + straight[5]) + (straight[3] + straight[7]));
    sum.im = ((crossed[0] + crossed[4]) + (crossed[2] + crossed[6])) -
             ((crossed[1] + crossed[5]) + (crossed[3] + crossed[7]));
  }
  for (; i < 2 * count; i += 2) {
    sum.re += a[i] * b[i] + a[i + 1] * b[i + 1];
    sum.im += a[i] * b[i + 1] - a[i + 1] * b[i];
  }
  return sum;
}

KOKKOS_FORCEINLINE_FUNCTION double weight_of(const double* row, std::int64_t count) {
  return overlap_of(row, row, count).re;
}

KOKKOS_FORCEINLINE_FUNCTION void add_multiple(double* __restrict target, ComplexParts factor,
                                              const double* __restrict source, std::int64_t count) {
  if (factor.re == 0 && factor.im == 0) return;
  for (std::int64_t i = 0; i < 2 * count; i += 2) {
    target[i] += factor.re * source[i] - factor.im * source[i + 1];
    target[i + 1] += factor.re * source[i + 1] + factor.im * source[i];
  }
}

KOKKOS_FORCEINLINE_FUNCTION void set_to_zero(double* target, std::int64_t count) {
  for (std::int64_t i = 0; i < 2 * count; ++i) target[i] = 0;
}

}  // namespace psifos::kernels
