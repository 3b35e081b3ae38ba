#pragma once

#include "../amplitudes/index.hpp"
#include "registers.hpp"

namespace psifos::kernels::batches {

/// Where a crew's amplitudes are. The observable's image follows the state, in both places.
struct Workplace {
  Value* state;    ///< Null if it never leaves scratch.
  Value* scratch;  ///< The team's.
  Mask tile;       ///< Where the crew's part of that starts. It is a multiple of the part's size.
  const Value* coefficients;
};

/// Runs a pass on one tile. Its first stage reads the state and its last writes it.
template <int RegisterBits>
struct PassRunner {
  const Pass* passes;
  const Stage* stages;
  const Offset* group_offsets;
  const Step* steps;
  const StepSource* sources;
  int bits;
  int tile_bits;
  bool from_zero;  ///< The first pass makes |0...0> itself, and all keep to the bits that have been touched.

  /// With `stays`, the tile is left in scratch and not written back.
  template <bool Backwards, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(std::uint32_t number, bool stays, const Team& team, const Crew& crew,
                                       const Workplace& place) const {
    const Pass pass = passes[number];
    const Mask untouched = from_zero ? ((Mask{1} << bits) - 1) & ~pass.touched : 0;
    const auto base =
        static_cast<Mask>(bits == tile_bits ? 0 : skip_bits(crew.part, pass.pivots | untouched));
    const Mask zero_bits = from_zero && !Backwards ? ~pass.touched_before : 0;
    const bool has_state = place.state != nullptr;
    const std::uint32_t count = pass.end_stage - pass.first_stage;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t stage = Backwards ? pass.end_stage - 1 - i : pass.first_stage + i;
      team.team_barrier();
      const Route route{place, base, zero_bits, i == 0 && (has_state || zero_bits == all_bits),
                        i + 1 == count && has_state && !stays};
      if (stages[stage].is_pair) {
        run_pair<Backwards>(stages[stage], crew, route);
      } else {
        run_stage<Backwards>(stages[stage], crew, route);
      }
    }
  }

 private:
  static constexpr Mask all_bits = ~Mask{0};

  /// Where a stage's amplitudes come from and go.
  struct Route {
    Workplace place;
    Mask base;
    Mask zero_bits;  ///< An amplitude whose index has one of them is not in the state yet.
    bool reads_state;
    bool writes_state;
  };

  KOKKOS_FORCEINLINE_FUNCTION Offset first_of(const Stage& stage, std::uint32_t group, Mask base) const {
    constexpr std::uint32_t entries = 1U << group_table_bits;
    const Offset low = group_offsets[stage.groups + group % entries];
    const Offset high = group_offsets[stage.groups + entries + group / entries];
    return {base ^ low.state ^ high.state, low.tile ^ high.tile};
  }

  /// Calls body(register, offset) for 2^Bits registers of each state. Each bit of a register's number flips
  /// the offset by `flip_of(bit)`, and the second state's offsets have the bit `second_state`.
  template <int Bits, int States, class FlipOf, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void for_registers(Mask first, Mask second_state, const FlipOf& flip_of,
                                                        const Body& body) {
    Mask flips[Bits + 1];
    unroll<Bits>([&](int j) PSIFOS_INLINED { flips[j] = flip_of(j); });
    flips[Bits] = second_state;
    unroll<(States << Bits)>([&](int k) PSIFOS_INLINED {
      Mask at = first;
      unroll<Bits + 1>([&](int j) PSIFOS_INLINED {
        if ((k >> j & 1) != 0) at ^= flips[j];
      });
      body(k, at);
    });
  }

  template <int Bits, int States, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void in_state(const Stage& stage, Offset first, const Body& body) const {
    const auto flip_of = [&](int j) PSIFOS_INLINED { return stage.registers[j].state; };
    for_registers<Bits, States>(first.state, Mask{1} << bits, flip_of, body);
  }

  /// Its offsets count bytes, which saves a GPU a multiplication for each.
  template <int Bits, int States, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void in_scratch(const Stage& stage, const Workplace& place, Offset first,
                                              const Body& body) const {
    constexpr Mask size = sizeof(Value);
    const auto flip_of = [&](int j) PSIFOS_INLINED { return stage.registers[j].tile * size; };
    for_registers<Bits, States>(
        (place.tile ^ first.tile) * size, size << tile_bits, flip_of, [&](int k, Mask at) PSIFOS_INLINED {
          body(k, *reinterpret_cast<Value*>(reinterpret_cast<char*>(place.scratch) + at));
        });
  }

  template <int Bits, int States>
  KOKKOS_FORCEINLINE_FUNCTION void load(const Stage& stage, const Route& route, Offset first,
                                        Value* x) const {
    if (!route.reads_state) {
      in_scratch<Bits, States>(stage, route.place, first,
                               [&](int k, const Value& stored) PSIFOS_INLINED { x[k] = stored; });
    } else if (route.zero_bits == all_bits) {
      in_state<Bits, States>(stage, first, [&](int k, Mask at) PSIFOS_INLINED {
        x[k] = {Lane{} + (at == 0 ? 1.0 : 0.0), Lane{}};
      });
    } else {
      in_state<Bits, States>(stage, first, [&](int k, Mask at) PSIFOS_INLINED {
        x[k] = (at & route.zero_bits) != 0 ? Value{} : load_once(route.place.state + at);
      });
    }
  }

  template <int Bits, int States>
  KOKKOS_FORCEINLINE_FUNCTION void store(const Stage& stage, const Route& route, Offset first,
                                         const Value* x) const {
    if (route.writes_state) {
      in_state<Bits, States>(
          stage, first, [&](int k, Mask at) PSIFOS_INLINED { store_once(route.place.state + at, x[k]); });
    } else {
      in_scratch<Bits, States>(stage, route.place, first,
                               [&](int k, Value& stored) PSIFOS_INLINED { stored = x[k]; });
    }
  }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_groups(const Crew& crew, const Body& body) const {
    if constexpr (on_gpu) {
      body(crew.rank);
    } else {
      for (std::uint32_t group = 0; group < 1U << (tile_bits - RegisterBits); ++group) body(group);
    }
  }

  template <bool Backwards>
  PSIFOS_FLAT_FUNCTION void run_stage(const Stage& stage, const Crew crew, const Route route) const {
    using Held = Registers<RegisterBits, Backwards>;
    const Step* const own = steps + stage.first_step;
    const std::uint32_t count = stage.end_step - stage.first_step;
    for_groups(crew, [&](std::uint32_t group) PSIFOS_INLINED {
      const Offset first = first_of(stage, group, route.base);
      Held held;
      load<RegisterBits, Held::states>(stage, route, first, held.x);
      PSIFOS_NO_UNROLL
      for (std::uint32_t i = 0; i < count; ++i)
        held.run(own[Backwards ? count - 1 - i : i], route.place.coefficients, first.state, crew, group == 0);
      store<RegisterBits, Held::states>(stage, route, first, held.x);
    });
  }

  /// A 4x4 matrix takes as many registers as a group does, so the group goes by fours.
  template <bool Backwards>
  PSIFOS_FLAT_FUNCTION void run_pair(const Stage& stage, const Crew crew, const Route route) const {
    constexpr int states = Backwards ? 2 : 1;
    const StepSource& source = sources[stage.first_step];
    const Value* const entries = route.place.coefficients + steps[stage.first_step].coefficient;
    for_groups(crew, [&](std::uint32_t group) PSIFOS_INLINED {
      PSIFOS_NO_UNROLL
      for (int four = 0; four < 1 << (RegisterBits - 2); ++four) {
        Offset first = first_of(stage, group, route.base);
        for (int j = 2; j < RegisterBits; ++j) {
          if ((four >> (j - 2) & 1) != 0)
            first = {first.state ^ stage.registers[j].state, first.tile ^ stage.registers[j].tile};
        }
        const int exchange = (is_odd(first.state & source.signs[0]) ? 5 : 0) |
                             (is_odd(first.state & source.signs[1]) ? 10 : 0);
        Value in[4 * states];
        Value out[4 * states] = {};
        load<2, states>(stage, route, first, in);
        unroll<16>([&](int entry) PSIFOS_INLINED {
          const int row = entry / 4;
          const int column = entry % 4;
          const Value stored = entries[(Backwards ? 4 * column + row : entry) ^ exchange];
          const Value m = Backwards ? Value{stored.re, -stored.im} : stored;
          unroll<states>([&](int which) PSIFOS_INLINED {
            out[4 * which + row] = plus_times(out[4 * which + row], m, in[4 * which + column]);
          });
        });
        store<2, states>(stage, route, first, out);
      }
    });
  }
};

}  // namespace psifos::kernels::batches
