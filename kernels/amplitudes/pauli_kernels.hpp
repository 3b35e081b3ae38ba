#pragma once

#include "index.hpp"
#include "kernels/amplitudes/survey.hpp"
#include "lanes.hpp"

namespace psifos::kernels {

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real sign_of(std::uint64_t bits) {
  return static_cast<Real>(1 - 2 * parity(bits));
}

/// Runs a Survey on a fixed run of tiles, and leaves partial sums that no other team touches.
template <class ExecSpace, class Real, bool Aligned = true>
struct SurveyKernel {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  using LaneSet = LanesFor<Real, gpu ? 0 : simd_bytes, Aligned>;
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;

  /// A batch is shared by a warp's threads on a GPU, and by a vector's lanes on a CPU.
  static constexpr int slices = gpu ? 32 : 1;
  static constexpr int sums_per_string = slices * LaneSet::width;
  static constexpr int team_size = 128;
  using Bounds = Kokkos::LaunchBounds<team_size, 4>;

  SpaceView<ExecSpace, Real> state;
  SpaceView<ExecSpace, const SurveyBatch> batches;
  SpaceView<ExecSpace, const std::uint64_t> offsets;  ///< Of each lane vector of a tile.
  SpaceView<ExecSpace, double> partial_sums;
  std::uint64_t pivots;  ///< The lowest bit of each basis vector.
  std::int64_t tiles_per_run;
  int num_vectors;
  int num_batches;

  template <class Team>
  KOKKOS_INLINE_FUNCTION void operator()(const Team& team, std::int64_t run, void* scratch) const {
    assume_fast_scratch(scratch);
    auto* tile = static_cast<Value*>(scratch);
    for (std::int64_t i = 0; i < tiles_per_run; ++i) {
      const std::uint64_t base = skip_bits(run * tiles_per_run + i, pivots);
      if (i > 0) team.team_barrier();
      for (int v = team.team_rank(); v < num_vectors; v += team.team_size()) {
        tile[v] = LaneSet::load(state.data() + 2 * (base ^ offsets(v)));
      }
      team.team_barrier();
      for (int unit = team.team_rank(); unit < num_batches * slices; unit += team.team_size()) {
        const std::int64_t first_string = (run * num_batches + unit / slices) * SurveyBatch::size;
        add_batch(batches(unit / slices), unit % slices, tile, base, i == 0,
                  partial_sums.data() + first_string * sums_per_string + unit % slices);
      }
    }
  }

 private:
  PSIFOS_FLAT_FUNCTION void add_batch(const SurveyBatch batch, int slice, const Value* tile,
                                      std::uint64_t base, bool first, double* sums) const {
    const std::uint32_t flips = batch.tile_flips >> LaneSet::bits;
    // The products at v and v ^ flips add the same, so one of each pair is enough.
    const std::uint32_t from_pivot = flips | (0 - flips);
    const int count = flips != 0 ? num_vectors / 2 : num_vectors;
    Lane sum[SurveyBatch::size] = {};
    for (int i = slice; i < count; i += slices) {
      const std::uint32_t v = i + (i & from_pivot);
      const Value a = tile[v];
      Value b = tile[v ^ flips];
      LaneSet::flip_lanes(batch.tile_flips, b);
      const Lane product = batch.imaginary != 0 ? b.re * a.im - b.im * a.re : b.re * a.re + b.im * a.im;
      unroll<SurveyBatch::size>([&](int k) PSIFOS_INLINED {
        sum[k] += sign_of<Real>(v << LaneSet::bits & batch.tile_signs[k]) * product;
      });
    }
    unroll<SurveyBatch::size>([&](int k) PSIFOS_INLINED {
      const double factor = sign_of<double>(base & batch.signs[k]) * (flips != 0 ? 2 : 1);
      for (int lane = 0; lane < LaneSet::width; ++lane) {
        double& total = sums[k * sums_per_string + lane];
        total = (first ? 0 : total) + factor * LaneSet::get(sum[k], lane);
      }
    });
  }
};

/// Adds up the runs' partial sums, in order.
template <class ExecSpace>
struct FoldKernel {
  SpaceView<ExecSpace, const double> partial_sums;
  SpaceView<ExecSpace, double> sums;
  std::int64_t sums_per_run;
  std::int64_t runs;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t i) const {
    double sum = 0;
    for (std::int64_t run = 0; run < runs; ++run) sum += partial_sums(run * sums_per_run + i);
    sums(i) = sum;
  }
};

}  // namespace psifos::kernels
