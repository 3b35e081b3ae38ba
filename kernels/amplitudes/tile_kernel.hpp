#pragma once

#include <algorithm>

#include "group.hpp"
#include "index.hpp"
#include "kernels/amplitudes/pass.hpp"

namespace psifos::kernels {

/// Runs a pass on one tile. This is the only kernel that ordinary gates go through.
///
/// A 4x4 matrix takes as many of a GPU's registers as the amplitudes do, so passes without one run faster
/// in a build that leaves it out.
template <class ExecSpace, class Real, bool WithMatrix2 = true, bool Aligned = true>
struct TileKernel {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  static constexpr bool single = sizeof(Real) == 4;
  using LaneSet = LanesFor<Real, gpu ? (single ? sizeof(Duo) : 0) : simd_bytes, Aligned>;

  // A CPU has 32 vector registers at most, and 8 amplitudes take half of them.
  static constexpr int register_bits = gpu ? 4 : 3;
  using Registers = Group<Real, LaneSet, register_bits, WithMatrix2>;
  using Value = typename Registers::Value;

  // A GPU tile is 32 KiB, since Kokkos gives a team under 48 KiB, and each thread has one group of it.
  // The bounds leave a thread enough registers not to spill, which would cost several times the speed.
  static constexpr int gpu_tile_bits = single ? 12 : 11;
  static constexpr int team_size = 1 << (gpu_tile_bits - register_bits - LaneSet::bits);
  using Bounds = Kokkos::LaunchBounds<team_size, WithMatrix2 ? 3 : 4>;

  static Geometry geometry() {
    Geometry shape;
    shape.lane_bits = LaneSet::bits;
    shape.register_bits = register_bits;
    // 128 bytes on a GPU; a CPU's prefetcher needs 512.
    shape.low_bits = (gpu ? 3 : 5) + (single ? 1 : 0);
    shape.bank_bits = gpu ? shape.low_bits - LaneSet::bits : 0;
    shape.min_tile_bits = std::max(shape.low_bits, (gpu ? shape.low_bits : LaneSet::bits) + register_bits);
    shape.max_tile_bits = gpu ? gpu_tile_bits : 0;
    shape.survey_bits = gpu_tile_bits;  // It suits a CPU's first-level cache too.
    return gpu ? with_gpu_costs(shape) : shape;
  }

  SpaceView<ExecSpace, Real> state;
  SpaceView<ExecSpace, const PassStage> stages;
  SpaceView<ExecSpace, const Instruction> instructions;
  SpaceView<ExecSpace, const std::uint64_t> offsets;
  SpaceView<ExecSpace, const Real> coefficients;
  std::uint64_t tile_mask;
  std::uint64_t size_before;
  int num_stages;
  int group_bits;
  bool grows;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t tile, void* scratch) const {
    assume_fast_scratch(scratch);
    const std::uint64_t base = skip_bits(tile, tile_mask);
    for (int stage = 0; stage < num_stages; ++stage) {
      if (stage > 0) team.team_barrier();
      run_stage(stage, tile, base, static_cast<Value*>(scratch), team.team_rank(), team.team_size());
    }
  }

 private:
  PSIFOS_FLAT_FUNCTION void run_stage(int number, std::uint64_t tile, std::uint64_t base, Value* scratch,
                                      int rank, int stride) const {
    const PassStage& stage = stages(number);
    for (int group = rank; group < 1 << group_bits; group += stride) {
      Registers registers;
      if (number > 0) {
        for_slots<std::uint32_t>(stage.from, group, 0,
                                 [&](int k, auto at) PSIFOS_INLINED { registers.x[k] = scratch[at]; });
      } else {
        prefetch_after(stage.from, group, base);
        for_slots<std::uint64_t>(stage.from, group, base, [&](int k, auto at) PSIFOS_INLINED {
          registers.x[k] = grows && at >= size_before ? Value{} : LaneSet::load(state.data() + 2 * at);
        });
      }
      registers.run(instructions.data() + stage.first, instructions.data() + stage.end, coefficients.data(),
                    tile << group_bits | group);
      if (number + 1 < num_stages) {
        for_slots<std::uint32_t>(stage.to, group, 0,
                                 [&](int k, auto at) PSIFOS_INLINED { scratch[at] = registers.x[k]; });
      } else {
        prefetch_after(stage.to, group, base);
        for_slots<std::uint64_t>(stage.to, group, base, [&](int k, auto at) PSIFOS_INLINED {
          LaneSet::store(state.data() + 2 * at, registers.x[k]);
        });
      }
    }
  }

  /// Calls body(register, offset) for each of a group's registers.
  template <class Offset, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_slots(const Addressing& addressing, int group, Offset base,
                                             const Body& body) const {
    Offset slot[register_bits];
    unroll<register_bits>([&](int j) PSIFOS_INLINED { slot[j] = static_cast<Offset>(addressing.slot[j]); });
    const Offset first = base ^ static_cast<Offset>(offsets(addressing.groups + group));
    unroll<Registers::size>([&](int k) PSIFOS_INLINED {
      Offset at = first;
      unroll<register_bits>([&](int j) PSIFOS_INLINED {
        if ((k >> j & 1) != 0) at ^= slot[j];
      });
      body(k, at);
    });
  }

  /// A tile's pieces are too short and too many for a CPU's own prefetcher.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_after(const Addressing& addressing, int group,
                                                  std::uint64_t base) const {
    if constexpr (!gpu) {
      constexpr int distance = 4;
      if (group + distance >= 1 << group_bits) return;
      for_slots<std::uint64_t>(addressing, group + distance, base, [&](int, auto at) PSIFOS_INLINED {
        prefetch(state.data() + 2 * at);
        if constexpr (sizeof(Value) > 64) prefetch(state.data() + 2 * at + LaneSet::width);
      });
    }
  }
};

}  // namespace psifos::kernels
