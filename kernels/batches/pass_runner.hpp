#pragma once

#include "../amplitudes/index.hpp"
#include "registers.hpp"

namespace psifos::kernels::batches {

/// Where a crew's amplitudes are. The observable's image follows the state, in both places.
struct Workplace {
  Value* state;
  Value* tile;  ///< In scratch. It is `state` too, if that never leaves scratch.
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

  template <bool Backwards, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(std::uint32_t number, const Team& team, const Crew& crew,
                                       const Workplace& place) const {
    const Pass pass = passes[number];
    const Mask untouched = from_zero ? ((Mask{1} << bits) - 1) & ~pass.touched : 0;
    const auto base =
        static_cast<Mask>(bits == tile_bits ? 0 : skip_bits(crew.part, pass.pivots | untouched));
    const std::uint32_t count = pass.end_stage - pass.first_stage;
    for (std::uint32_t i = 0; i < count; ++i) {
      team.team_barrier();
      const Route route{place, base, from_zero && !Backwards ? ~pass.touched_before : 0, i == 0,
                        i + 1 == count};
      const Stage& stage = stages[Backwards ? pass.end_stage - 1 - i : pass.first_stage + i];
      if (stage.is_pair) {
        run_pair<Backwards>(stage, crew, route);
      } else {
        run_stage<Backwards>(stage, crew, route);
      }
    }
  }

 private:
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

  /// Calls body(register, which state, offset) for 2^Bits registers of each state.
  template <int Bits, int States, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void for_registers(const Stage& stage, bool in_state, Offset first,
                                                        const Body& body) {
    Mask flips[Bits];
    unroll<Bits>([&](int j) PSIFOS_INLINED {
      flips[j] = in_state ? stage.registers[j].state : stage.registers[j].tile;
    });
    unroll<(States << Bits)>([&](int k) PSIFOS_INLINED {
      Mask at = in_state ? first.state : first.tile;
      unroll<Bits>([&](int j) PSIFOS_INLINED {
        if ((k >> j & 1) != 0) at ^= flips[j];
      });
      body(k, static_cast<Mask>(k >> Bits), at);
    });
  }

  template <int Bits, int States>
  KOKKOS_FORCEINLINE_FUNCTION void load(const Stage& stage, const Route& route, Offset first,
                                        Value* x) const {
    const Workplace& place = route.place;
    if (!route.reads_state) {
      for_registers<Bits, States>(stage, false, first, [&](int k, Mask which, Mask at) PSIFOS_INLINED {
        x[k] = place.tile[(which << tile_bits) + at];
      });
    } else if (route.zero_bits == ~Mask{0}) {
      for_registers<Bits, States>(stage, true, first, [&](int k, Mask, Mask at) PSIFOS_INLINED {
        x[k] = {Lane{} + (at == 0 ? 1.0 : 0.0), Lane{}};
      });
    } else {
      for_registers<Bits, States>(stage, true, first, [&](int k, Mask which, Mask at) PSIFOS_INLINED {
        x[k] = (at & route.zero_bits) != 0 ? Value{} : place.state[(which << bits) + at];
      });
    }
  }

  template <int Bits, int States>
  KOKKOS_FORCEINLINE_FUNCTION void store(const Stage& stage, const Route& route, Offset first,
                                         const Value* x) const {
    const Workplace& place = route.place;
    if (route.writes_state) {
      for_registers<Bits, States>(stage, true, first, [&](int k, Mask which, Mask at) PSIFOS_INLINED {
        place.state[(which << bits) + at] = x[k];
      });
    } else {
      for_registers<Bits, States>(stage, false, first, [&](int k, Mask which, Mask at) PSIFOS_INLINED {
        place.tile[(which << tile_bits) + at] = x[k];
      });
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
