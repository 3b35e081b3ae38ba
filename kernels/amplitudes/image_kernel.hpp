#pragma once

#include "index.hpp"
#include "kernels/amplitudes/survey.hpp"
#include "lanes.hpp"
#include "pauli_kernels.hpp"

namespace psifos::kernels {

/// Writes a Pauli sum's image of one half of the state into the other half. An item is a block of
/// neighbouring amplitudes, in vectors of `Bytes`, or one amplitude if that is 0. Sums are in double
/// precision.
template <class ExecSpace, class Real, std::size_t Bytes>
struct ImageKernel {
  using LaneSet = Lanes<double, Bytes>;
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;
  static constexpr int width = LaneSet::width;
  static constexpr int vectors = Bytes == 0 ? 1 : 8;
  static constexpr int block_bits = Bytes == 0 ? 0 : LaneSet::bits + 3;

  SpaceView<ExecSpace, Real> state;
  SpaceView<ExecSpace, const ImageTerm> terms;
  std::int64_t num_terms;
  std::uint64_t half;  ///< The index bit that is set in the half written. It lies above a block's.

  PSIFOS_FLAT_FUNCTION void operator()(std::int64_t item) const {
    constexpr Signs signs;
    const std::uint64_t first = skip_bits(item << block_bits, half);
    Value sums[vectors] = {};
    for (std::int64_t t = 0; t < num_terms;) {
      const std::uint64_t flips = terms(t).flips;
      const bool imaginary = terms(t).imaginary;
      // Terms with the same flips share one reading of the amplitudes.
      Lane weights[vectors] = {};
      for (; t < num_terms && terms(t).flips == flips && terms(t).imaginary == imaginary; ++t) {
        const std::uint64_t mask = terms(t).signs;
        Lane weight;
        memcpy(&weight, signs.of[mask % width], sizeof(Lane));
        weight *= terms(t).coefficient * sign_of<double>((first ^ flips) & mask);
        const double* by_vector = signs.of[mask / width % vectors];
        unroll<vectors>([&](int k) PSIFOS_INLINED { weights[k] += by_vector[k] * weight; });
      }
      unroll<vectors>([&](int k) PSIFOS_INLINED {
        Value x = load(((first + k * width) ^ flips) / width * width);
        LaneSet::flip_lanes(flips % width, x);
        if (imaginary) x = {-x.im, x.re};
        sums[k] = {sums[k].re + weights[k] * x.re, sums[k].im + weights[k] * x.im};
      });
    }
    for (int k = 0; k < vectors; ++k) {
      alignas(Value) double values[2 * width];
      LaneSet::store(values, sums[k]);
      for (int i = 0; i < 2 * width; ++i)
        state(2 * (first + half + k * width) + i) = static_cast<Real>(values[i]);
    }
  }

 private:
  /// of[mask][i] is -1 if i is odd within the mask.
  struct Signs {
    double of[vectors][vectors] = {};

    KOKKOS_INLINE_FUNCTION constexpr Signs() {
      for (int mask = 0; mask < vectors; ++mask) {
        for (int i = 0; i < vectors; ++i) of[mask][i] = (0x96 >> (mask & i) & 1) != 0 ? -1 : 1;
      }
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION Value load(std::uint64_t index) const {
    alignas(Value) double values[2 * width];
    const Real* source = state.data() + 2 * index;
    for (int i = 0; i < 2 * width; ++i) values[i] = source[i];
    return LaneSet::load(values);
  }
};

}  // namespace psifos::kernels
