#pragma once

#include <cmath>

#include "crew.hpp"

// The kernels between a row's numbers and its steps: from values to coefficients, and from the steps'
// derivatives back to the values'.

namespace psifos::kernels::batches {

using Number = Packed<double>;

struct Matrix2 {
  Number entries[4];

  KOKKOS_FORCEINLINE_FUNCTION Matrix2 operator*(const Matrix2& right) const {
    Matrix2 product;
    unroll<4>([&](int i) PSIFOS_INLINED {
      product.entries[i] =
          plus_times(times(entries[i & 2], right.entries[i & 1]), entries[i | 1], right.entries[i | 2]);
    });
    return product;
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2 adjoint() const {
    const Number* m = entries;
    return {{{m[0].re, -m[0].im}, {m[2].re, -m[2].im}, {m[1].re, -m[1].im}, {m[3].re, -m[3].im}}};
  }
};

/// A factor as one row has it.
struct BoundFactor {
  const Factor& factor;
  const double* values;  ///< The row's.
  const Number* matrix;
  double scale;
  unsigned by_x;  ///< The step's qubits on which the row's errors conjugate it by X, and by Z.
  unsigned by_z;

  /// Of a matrix on one qubit or two.
  KOKKOS_FORCEINLINE_FUNCTION Number entry(unsigned size, unsigned row, unsigned column) const {
    const unsigned x = by_x ^ factor.by_x;
    const Number stored = matrix[(row ^ x) * size + (column ^ x)];
    const double signed_scale = is_odd((row ^ column) & (by_z ^ factor.by_z)) ? -scale : scale;
    return {signed_scale * stored.re, signed_scale * stored.im};
  }

  /// exp(i angle / 2) of a rotation.
  KOKKOS_FORCEINLINE_FUNCTION Number half_turn(bool reversed) const {
    Number turn{factor.cosine, factor.sine};
    if (factor.scale != 0) {
      const double half = (factor.offset + factor.scale * values[factor.column]) / 2;
#ifdef __CUDA_ARCH__
      sincos(half, &turn.im, &turn.re);
#else
      turn = {std::cos(half), std::sin(half)};
#endif
    }
    return {turn.re, reversed ? -turn.im : turn.im};
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2 on_one_qubit() const {
    if (factor.kind == FactorKind::Matrix)
      return {{entry(2, 0, 0), entry(2, 0, 1), entry(2, 1, 0), entry(2, 1, 1)}};
    const Number turn = half_turn(
        ((factor.kind != FactorKind::RX ? by_x : 0) ^ (factor.kind != FactorKind::RZ ? by_z : 0)) != 0);
    const double c = turn.re;
    const double s = turn.im;
    if (factor.kind == FactorKind::RX) return {{{c, 0}, {0, -s}, {0, -s}, {c, 0}}};
    if (factor.kind == FactorKind::RY) return {{{c, 0}, {-s, 0}, {s, 0}, {c, 0}}};
    return {{{c, -s}, {0, 0}, {0, 0}, {c, s}}};
  }
};

struct Binder {
  const Step* steps;
  const StepSource* sources;
  const Factor* factors;
  const Number* matrices;
  const double* values;
  const Script* scripts;  ///< Null if every row runs the code as it is.
  const Event* events;
  std::uint32_t num_steps;
  std::uint32_t columns;
  std::uint32_t rows;

  /// Calls `body` with the number of each factor that a row takes of a step, and with that factor.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_factors(std::size_t row, const StepSource& source,
                                               const Body& body) const {
    const Script script = scripts != nullptr ? scripts[row] : Script();
    for (std::uint32_t i = source.first_factor; i < source.end_factor; ++i) {
      const Factor& factor = factors[i];
      if (factor.place < script.first_place || factor.place >= script.end_place) continue;
      BoundFactor bound{factor, values + row * columns, matrices + factor.matrix, 1, 0, 0};
      if (const Event* event = last_event(script, factor.place)) {
        if (event->skips) continue;
        for (int qubit = 0; qubit < 2; ++qubit) {
          bound.by_x |= static_cast<unsigned>(is_odd(event->flip & source.signs[qubit])) << qubit;
          bound.by_z |= static_cast<unsigned>(is_odd(event->sign & source.flips[qubit])) << qubit;
        }
        if (event->place == factor.place && event->matrix != none) {
          bound.matrix = matrices + event->matrix;
          bound.scale = event->scale;
        }
      }
      body(i, bound);
    }
  }

 private:
  /// The last at or before a place, or null.
  KOKKOS_FORCEINLINE_FUNCTION const Event* last_event(const Script& script, std::uint32_t place) const {
    std::uint32_t after = script.first_event;
    for (std::uint32_t end = script.end_event; after < end;) {
      const std::uint32_t middle = after + (end - after) / 2;
      if (events[middle].place <= place) {
        after = middle + 1;
      } else {
        end = middle;
      }
    }
    return after == script.first_event ? nullptr : events + after - 1;
  }
};

/// An item is one step of one block.
struct BindKernel {
  Binder binder;
  Value* coefficients;
  std::uint32_t coefficients_per_block;
  std::uint32_t first_step;
  std::uint32_t steps;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::size_t block = item / steps;
    const std::size_t number = first_step + item % steps;
    const Step step = binder.steps[number];
    Value* const own = coefficients + block * coefficients_per_block + step.coefficient;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      // Lanes beyond the last row repeat it, so that they hold ordinary numbers.
      const std::size_t row = block * lanes + lane < binder.rows ? block * lanes + lane : binder.rows - 1;
      bind(step.kind, binder.sources[number], row,
           [&](unsigned index, const Number& value) { set_in_lane(own, index, lane, value); });
    }
  }

 private:
  template <class Set>
  KOKKOS_FORCEINLINE_FUNCTION void bind(StepKind kind, const StepSource& source, std::size_t row,
                                        const Set& set) const {
    if (kind == StepKind::Pair) {
      for (unsigned i = 0; i < 16; ++i) set(i, {i % 5 == 0 ? 1.0 : 0.0, 0});
      binder.for_factors(row, source, [&](std::uint32_t, const BoundFactor& bound) {
        for (unsigned i = 0; i < 16; ++i) set(i, bound.entry(4, i / 4, i % 4));
      });
    } else if (kind == StepKind::Mix) {
      Matrix2 product{{{1, 0}, {0, 0}, {0, 0}, {1, 0}}};
      binder.for_factors(row, source, [&](std::uint32_t, const BoundFactor& bound) {
        product = bound.on_one_qubit() * product;
      });
      unroll<4>([&](int i) PSIFOS_INLINED { set(i, product.entries[i]); });
    } else {
      Number product{1, 0};
      binder.for_factors(row, source, [&](std::uint32_t, const BoundFactor& bound) {
        product = times(bound.half_turn(bound.by_x != bound.by_z), product);
      });
      set(0, product);
    }
  }
};

/// An item is one step of one row. It gives the derivative by each factor's column.
struct SlopeKernel {
  Binder binder;
  PartialSums partial_sums;
  double* slopes;  ///< By row, then factor.
  std::uint32_t num_factors;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::size_t row = item / binder.num_steps;
    const Step step = binder.steps[item % binder.num_steps];
    if (step.slot == none) return;
    const StepSource& source = binder.sources[item % binder.num_steps];
    const auto sum = [&](std::uint32_t i) {
      return partial_sums.total(row, step.slot + i, source.part_bits);
    };
    double* const own = slopes + row * num_factors;
    const double x = sum(0);
    if (step.kind != StepKind::Mix) {
      for (std::uint32_t i = source.first_factor; i < source.end_factor; ++i)
        own[i] = binder.factors[i].scale * x;
      return;
    }
    // The slopes before the step, as x X + y Y + z Z. Each factor turns them as it turns a Bloch vector.
    const double y = sum(1);
    const double z = sum(2);
    Matrix2 axes{{{z, 0}, {x, -y}, {x, y}, {-z, 0}}};
    binder.for_factors(row, source, [&](std::uint32_t i, const BoundFactor& bound) {
      const FactorKind kind = bound.factor.kind;
      const Number along = kind == FactorKind::RZ ? axes.entries[0] : axes.entries[2];
      own[i] = bound.factor.scale * (kind == FactorKind::RY ? along.im : along.re);
      if (i + 1 == source.end_factor) return;
      const Matrix2 matrix = bound.on_one_qubit();
      axes = matrix * axes * matrix.adjoint();
    });
  }
};

/// An item is one column of one row.
struct GradientKernel {
  const std::uint32_t* first_uses;
  const std::uint32_t* uses;
  const double* slopes;
  double* gradients;  ///< The first row's, of one observable.
  std::size_t row_stride;
  std::uint32_t columns;
  std::uint32_t num_factors;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const std::size_t row = item / columns;
    const std::size_t column = item % columns;
    double sum = 0;
    for (std::uint32_t use = first_uses[column]; use < first_uses[column + 1]; ++use)
      sum += slopes[row * num_factors + uses[use]];
    gradients[row * row_stride + column] = sum;
  }
};

}  // namespace psifos::kernels::batches
