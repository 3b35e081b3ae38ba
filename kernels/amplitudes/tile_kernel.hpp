#pragma once

#include <algorithm>

#include "group.hpp"
#include "index.hpp"
#include "kernels/amplitudes/pass.hpp"
#include "program.hpp"

namespace psifos::kernels {

/// Runs a pass on one tile. This is the only kernel that ordinary gates go through.
template <class ExecSpace, class Real, bool Aligned = true, class Program = SentProgram<ExecSpace, Real>>
struct TileKernel {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  static constexpr bool single = sizeof(Real) == 4;
  using LaneSet = LanesFor<Real, gpu ? (single ? sizeof(Duo) : 0) : simd_bytes, Aligned>;

  // Eight vectors of amplitudes take 16 registers. A CPU with no others to spare loops over a larger group.
  static constexpr Holder holder =
      gpu ? Holder::Gpu : (simd_registers > 16 ? Holder::Registers : Holder::Cache);
  static constexpr int register_bits = gpu ? 4 : (holder == Holder::Registers ? 3 : 5);
  using Registers = Group<Real, LaneSet, register_bits, holder, Program::with_rare>;
  using Value = typename Registers::Value;

  // A GPU tile is 32 KiB, since Kokkos gives a team under 48 KiB, and each thread has one group of it.
  // The bounds leave a thread enough registers not to spill, which would cost several times the speed.
  static constexpr int gpu_tile_bits = single ? 12 : 11;
  static constexpr int team_size = gpu ? 1 << (gpu_tile_bits - register_bits - LaneSet::bits) : 1;
  using Bounds = Kokkos::LaunchBounds<team_size, 4>;
  static constexpr bool only_fast_scratch = true;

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
  SpaceView<ExecSpace, const std::uint64_t> offsets;
  SpaceView<ExecSpace, const Real> tables;
  std::uint64_t tile_mask;
  std::uint64_t size_before;
  int num_stages;
  int group_bits;
  bool grows;
  Program program;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t tile, void* scratch) const {
    assume_fast_scratch(scratch);
    const std::uint64_t base = skip_bits(tile, tile_mask);
    for (int stage = 0; stage < num_stages; ++stage) {
      if (stage > 0) team.team_barrier();
      run_stage(stage, tile, base, static_cast<char*>(scratch), team.team_rank());
    }
  }

 private:
  PSIFOS_FLAT_FUNCTION void run_stage(int number, std::uint64_t tile, std::uint64_t base, char* scratch,
                                      int rank) const {
    const PassStage& stage = first_of(program.stages)[number];
    const int groups = 1 << group_bits;
    for (int turn = 0; turn < (gpu ? 1 : groups); ++turn) {
      // A GPU's threads stay in step, so those that a small tile leaves over copy others, and write nothing.
      const int group = gpu ? rank & (groups - 1) : turn;
      Registers registers;
      if (number > 0) {
        in_scratch(scratch, stage.from, group,
                   [&](int k, Value& place) PSIFOS_INLINED { copy(place, registers.x[k]); });
      } else {
        prefetch_after(stage.from, group, base);
        read_state(registers, stage.from, group, base);
      }
      registers.run(first_of(program.instructions), stage.first, stage.end, first_of(program.coefficients),
                    tables.data(), static_cast<typename Registers::Context>(tile << group_bits | group));
      if (gpu && group != rank) break;
      if (number + 1 < num_stages) {
        in_scratch(scratch, stage.to, group,
                   [&](int k, Value& place) PSIFOS_INLINED { copy(registers.x[k], place); });
      } else {
        prefetch_after(stage.to, group, base);
        in_state(stage.to, group, base, [&](int k, std::uint64_t at) PSIFOS_INLINED {
          LaneSet::store(state.data() + 2 * at, registers.x[k]);
        });
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void read_state(Registers& registers, const Addressing& from, int group,
                                              std::uint64_t base) const {
    const auto read_below = [&](const auto& is_written) PSIFOS_INLINED {
      in_state(from, group, base, [&](int k, std::uint64_t at) PSIFOS_INLINED {
        copy(is_written(at) ? LaneSet::load(state.data() + 2 * at) : Value{}, registers.x[k]);
      });
    };
    if (grows) return read_below([&](std::uint64_t at) PSIFOS_INLINED { return at < size_before; });
    read_below([](std::uint64_t) PSIFOS_INLINED { return true; });
  }

  /// GCC would copy a whole Value 16 bytes at a time, and nvcc its parts one by one.
  KOKKOS_FORCEINLINE_FUNCTION static void copy(const Value& from, Value& to) {
    if constexpr (gpu) {
      to = from;
    } else {
      to.re = from.re;
      to.im = from.im;
    }
  }

  /// Calls body(register, index) for each of a group's registers.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void in_state(const Addressing& addressing, int group, std::uint64_t base,
                                            const Body& body) const {
    for_slots<std::uint64_t, 1>(addressing, base ^ offsets(addressing.groups + group), body);
  }

  /// Calls body(register, its place).
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void in_scratch(char* scratch, const Addressing& addressing, int group,
                                              const Body& body) const {
    const auto first = static_cast<std::uint32_t>(offsets(addressing.groups + group));
    for_slots<std::uint32_t, sizeof(Value)>(addressing, first, [&](int k, std::uint32_t byte) PSIFOS_INLINED {
      body(k, *reinterpret_cast<Value*>(scratch + byte));
    });
  }

  /// In the order of a Gray code, each offset takes one XOR. They are multiplied by `Unit`.
  template <class Offset, Offset Unit, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void for_slots(const Addressing& addressing, Offset first,
                                                    const Body& body) {
    Offset slot[register_bits];
    unroll<register_bits>([&](int j)
                              PSIFOS_INLINED { slot[j] = Unit * static_cast<Offset>(addressing.slot[j]); });
    Offset at = Unit * first;
    unroll<Registers::size>([&](int step) PSIFOS_INLINED {
      unroll<register_bits>([&](int j) PSIFOS_INLINED {
        if ((step & -step) == 1 << j) at = opaque(at ^ slot[j]);
      });
      body(step ^ step >> 1, at);
    });
  }

  /// A tile's pieces are too short and too many for a CPU's own prefetcher.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_after(const Addressing& addressing, int group,
                                                  std::uint64_t base) const {
    if constexpr (!gpu) {
      constexpr int distance = 32 / Registers::size;
      if (group + distance >= 1 << group_bits) return;
      in_state(addressing, group + distance, base, [&](int, std::uint64_t at) PSIFOS_INLINED {
        prefetch(state.data() + 2 * at);
        if constexpr (sizeof(Value) > 64) prefetch(state.data() + 2 * at + LaneSet::width);
      });
    }
  }
};

}  // namespace psifos::kernels
