#pragma once

#include "crew.hpp"

namespace psifos::kernels::batches {

/// Squared moduli, added up in runs along an Order.
struct RunSums {
  const Order* order;  ///< Null if they are not wanted.
  double* totals;      ///< By row, then run.
  double* running;     ///< Null, or each row's sums within its runs.
  int bits;

  /// A GPU's neighbouring threads have neighbouring runs.
  KOKKOS_FORCEINLINE_FUNCTION double& running_at(std::size_t row, Mask run, Mask step) const {
    const int run_bits = order->run_bits;
    return running[(row << bits) + (on_gpu ? step << (bits - run_bits) | run : run << run_bits | step)];
  }

  KOKKOS_FORCEINLINE_FUNCTION Mask runs() const { return Mask{1} << (bits - order->run_bits); }

  KOKKOS_FORCEINLINE_FUNCTION void add_up(std::size_t row, Mask run, Mask origin, const Value* state) const {
    const int run_bits = order->run_bits;
    Mask index = origin;
    const Mask first = run << run_bits;
    for (Mask gray = first ^ first >> 1; gray != 0; gray &= gray - 1)
      index ^= order->carries[lowest_bit(gray)];
    double sum = 0;
    for (Mask step = 0;;) {
      const Packed<double> x = value_in_lane(state, index, row % lanes);
      sum += real_overlap(x, x);
      if (running != nullptr) running_at(row, run, step) = sum;
      if (++step == Mask{1} << run_bits) break;
      index ^= order->carries[lowest_bit(step)];
    }
    totals[row * runs() + run] = sum;
  }
};

/// Turns a row's totals into running sums.
struct AccumulateKernel {
  RunSums sums;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t row) const {
    const std::int64_t runs = sums.runs();
    double* totals = sums.totals + row * runs;
    double sum = 0;
    for (std::int64_t run = 0; run < runs; ++run) totals[run] = sum += totals[run];
  }
};

struct DrawKernel {
  RunSums sums;
  const std::uint32_t* rows;
  const double* uniforms;
  Mask* steps;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t shot) const {
    const std::size_t row = rows[shot];
    const int run_bits = sums.order->run_bits;
    const Mask runs = sums.runs();
    const double* totals = sums.totals + row * runs;
    const double threshold = uniforms[shot] * totals[runs - 1];
    const Mask run = first_above(runs, threshold, [&](Mask i) { return totals[i]; });
    const Mask step = first_above(Mask{1} << run_bits, threshold - (run == 0 ? 0 : totals[run - 1]),
                                  [&](Mask i) { return sums.running_at(row, run, i); });
    steps[shot] = run << run_bits | step;
  }

 private:
  /// Rounding may leave the threshold beyond all sums. It then picks the last step that adds any weight.
  template <class SumAt>
  KOKKOS_FORCEINLINE_FUNCTION static Mask first_above(Mask count, double threshold, const SumAt& sum_at) {
    const double whole = sum_at(count - 1);
    Mask found = 0;
    for (Mask stride = count / 2; stride > 0; stride /= 2) {
      const double sum = sum_at(found + stride - 1);
      found += stride * static_cast<Mask>((sum <= threshold) & (sum < whole));
    }
    return found;
  }
};

/// Each probe is shared by 2^share_bits items.
struct ProbeKernel {
  const Probe* probes;
  const Value* states;
  double* shares;
  int bits;
  int share_bits;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t item) const {
    const Probe probe = probes[item >> share_bits];
    const Value* state = states + ((probe.row / lanes) << bits);
    const Mask stride = Mask{1} << share_bits;
    double sum = 0;
    PSIFOS_UNROLL_FOUR
    for (auto index = static_cast<Mask>(item % stride); index < Mask{1} << bits; index += stride) {
      const Packed<double> own = value_in_lane(state, index, probe.row % lanes);
      const Packed<double> partner = value_in_lane(state, index ^ probe.flip, probe.row % lanes);
      const double part = probe.imaginary ? imaginary_overlap(own, partner) : real_overlap(own, partner);
      sum += part * (1 - 2 * static_cast<int>(is_odd(index & probe.sign)));
    }
    shares[item] = sum;
  }
};

struct JoinSharesKernel {
  const double* shares;
  double* values;
  int share_bits;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t probe) const {
    double sum = 0;
    PSIFOS_LOAD_AHEAD
    for (std::int64_t i = probe << share_bits; i < (probe + 1) << share_bits; ++i) sum += shares[i];
    values[probe] = sum;
  }
};

}  // namespace psifos::kernels::batches
