#pragma once

#include "kernels/amplitudes/pass.hpp"
#include "lanes.hpp"
#include "wide_steps.hpp"

namespace psifos::kernels {

/// Where a thread keeps its group. In the registers of a GPU or a CPU, every index must be a compile-time
/// constant: one that is not would move them all to memory. In a CPU's first cache, each instruction is a
/// loop.
enum class Holder : std::uint8_t { Gpu, Registers, Cache };

/// The instructions that a Group runs only `WithRare`.
constexpr bool is_rare(const Instruction& instruction) {
  const int code = instruction.code;
  return (code >= Matrix2 && code < Exchange) || (code >= Matrix1 && code != Scale);
}

/// The amplitudes that one thread works on at a time, and the instructions of pass.hpp on them.
template <class Real, class LaneSet, int RegisterBits, Holder Held, bool WithRare>
struct Group {
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;
  using Context = std::conditional_t<Held == Holder::Gpu, std::uint32_t, std::uint64_t>;
  static constexpr int size = 1 << RegisterBits;

  Value x[size];

  /// Runs instructions `next` to `end` - 1. A GPU's threads all take the same branches, even where a
  /// condition holds for only some, so that they never have to find together again.
  KOKKOS_FORCEINLINE_FUNCTION void run(const Instruction* instructions, std::uint32_t next, std::uint32_t end,
                                       const Real* coefficients, const Real* tables, Context context) {
    while (next < end) {
      // A GPU fetches all of an instruction at once; a CPU would only copy it to the stack.
      std::conditional_t<Held == Holder::Gpu, const Instruction, const Instruction&> instruction =
          instructions[next];
      const Instruction* const more = instructions + next + 1;
      const unsigned code = instruction.code;
      next += 1 + instruction.more;
      const auto data = [&]() PSIFOS_INLINED { return coefficients + opaque(instruction.data); };
      if (code < Factored) {
        run_phased(instruction, more, data, tables, context);
      } else if (code < Matrix2) {
        choose<pairs>(code,
                      [&]<int Pair>() PSIFOS_INLINED { factored<low_of<Pair>, high_of<Pair>>(data()); });
      } else if (code < Exchange) {
        choose<WithRare ? pairs : 0>(
            code, [&]<int Pair>() PSIFOS_INLINED { matrix2<low_of<Pair>, high_of<Pair>>(data()); });
      } else if (LaneSet::bits > 0 && code < Shear) {
        choose<RegisterBits * LaneSet::bits>(code, [&]<int Which>() PSIFOS_INLINED {
          exchange<Which % RegisterBits, Which / RegisterBits>();
        });
      } else if (code < Flip) {
        choose<RegisterBits>(code, [&]<int Bit>() PSIFOS_INLINED { shear<Bit>(*data()); });
      } else if (code >= Rotate) {
        std::uint32_t entry = 0;
        PSIFOS_NO_UNROLL
        for (int i = 0; i < instruction.more; ++i) entry |= parity(context & more[i].mask) << i;
        choose<WithRare ? RegisterBits + 1 : 0>(code, [&]<int Bit>() PSIFOS_INLINED {
          Wide::template rotate<(1 << Bit) % size>(x, instruction, tables + instruction.table, opaque(entry));
        });
      } else {
        const std::uint64_t tested = context & instruction.mask;
        const bool holds = instruction.key == where_odd ? parity(tested) != 0 : tested == instruction.key;
        if (!in_any_thread(holds)) continue;
        if (code < Matrix1) {
          choose<RegisterBits>(
              code, [&]<int Bit>() PSIFOS_INLINED { flip<Bit>(instruction.slots, flags(holds, data())); });
        } else if (code < Scale) {
          choose<WithRare ? RegisterBits : 0>(
              code, [&]<int Bit>() PSIFOS_INLINED { matrix1<Bit>(holds, instruction.slots, data()); });
        } else if (code == Scale) {
          scale(holds, instruction.slots, data());
        } else if constexpr (WithRare) {
          Wide::matrix(x, instruction, flags(holds, data()), tables + instruction.table);
        }
      }
    }
  }

  /// Calls body(k) for each register k whose `Bits` are all 0.
  template <int Bits, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void for_each(const Body& body) {
    if constexpr (Held != Holder::Cache) {
      unroll<size>([&](int k) PSIFOS_INLINED {
        if ((k & Bits) == 0) body(k);
      });
    } else {
      for (std::size_t k = 0; k < size; k = opaque((k + Bits + 1) & ~Bits)) body(k);
    }
  }

 private:
  using Wide = WideSteps<Real, LaneSet, Group>;

  static constexpr int pairs = pair_index(0, RegisterBits);

  template <int Pair>
  static constexpr int high_of = high_of_pair(Pair);
  template <int Pair>
  static constexpr int low_of = low_of_pair(Pair);

  /// The instructions that look up a phase. `data()` gives their coefficients.
  template <class Data>
  KOKKOS_FORCEINLINE_FUNCTION void run_phased(const Instruction& instruction, const Instruction* more,
                                              const Data& data, const Real* tables, Context context) {
    const unsigned code = instruction.code;
    Value f = look_up(instruction, tables, context);
    if (code < Turn) {
      const Value g = look_up(*more, tables, context);
      const auto twin = [&]<bool Late>() PSIFOS_INLINED {
        choose<pairs>(code, [&]<int Pair>() PSIFOS_INLINED {
          twin_turn<low_of<Pair>, high_of<Pair>, Late>(anew(f), anew(g), data());
        });
      };
      code < LateTwinTurn ? twin.template operator()<false>() : twin.template operator()<true>();
    } else if (code >= TiedTurn) {
      choose<2 * pairs>(code, [&]<int Which>() PSIFOS_INLINED {
        constexpr int low = low_of<Which / 2>;
        constexpr int high = high_of<Which / 2>;
        tied_turn<Which % 2 == 0 ? low : high, Which % 2 == 0 ? high : low>(anew(f), data());
      });
    } else {
      PSIFOS_NO_UNROLL
      for (int i = 0; i < instruction.more; ++i) f = times(look_up(more[i], tables, context), f);
      if (code >= PairPhase) {
        choose<pairs>(code, [&]<int Pair>() PSIFOS_INLINED { phase<low_of<Pair>, high_of<Pair>>(anew(f)); });
      } else if (code < LateTurn) {
        choose<RegisterBits>(code, [&]<int Bit>() PSIFOS_INLINED { turn<Bit, false>(anew(f), *data()); });
      } else if (code < Phase) {
        choose<RegisterBits>(code, [&]<int Bit>() PSIFOS_INLINED { turn<Bit, true>(anew(f), *data()); });
      } else {
        choose<RegisterBits>(code, [&]<int Bit>() PSIFOS_INLINED { phase<Bit, Bit>(anew(f)); });
      }
    }
  }

  /// Calls body<which>() for the number below Count in the lowest bits of `code`.
  template <int Count, int Bit = 4, int First = 0, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void choose([[maybe_unused]] unsigned code,
                                                 [[maybe_unused]] const Body& body) {
    if constexpr (Bit < 0) {
      if constexpr (First < Count) body.template operator()<First>();
    } else if constexpr (First + (1 << Bit) >= Count) {
      choose<Count, Bit - 1, First>(code, body);
    } else if ((code >> Bit & 1) != 0) {
      choose<Count, Bit - 1, First + (1 << Bit)>(code, body);
    } else {
      choose<Count, Bit - 1, First>(code, body);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Value look_up(const Instruction& instruction, const Real* tables,
                                                   Context context) {
    constexpr int dropped = 64 - 8 * sizeof(Context);
    const Context product =
        (context & static_cast<Context>(instruction.mask)) * static_cast<Context>(instruction.key >> dropped);
    return reinterpret_cast<const Value*>(tables +
                                          instruction.table)[product >> (instruction.shift - dropped)];
  }

  /// Otherwise nvcc moves the products that several branches share in front of them, and runs out of
  /// registers.
  KOKKOS_FORCEINLINE_FUNCTION static Value anew(const Value& f) {
    if constexpr (Held == Holder::Gpu) return {opaque(f.re), opaque(f.im)};
    return f;
  }

  /// `value` where an instruction's condition holds, and a real number elsewhere.
  KOKKOS_FORCEINLINE_FUNCTION static Value where(bool holds, const Value& value, Real otherwise) {
    return holds ? value : Value{LaneSet::all(otherwise), LaneSet::all(0)};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Lane flags(bool holds, const Real* data) {
    return holds ? *reinterpret_cast<const Lane*>(data) : LaneSet::all(0);
  }

  /// Calls body(slot of a, a, b) for the pairs that differ in one register bit.
  template <int Bit, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_pairs(const Body& body) {
    for_each<1 << Bit>([&](int k) PSIFOS_INLINED { body(k, x[k], x[k + (1 << Bit)]); });
  }

  /// Calls body(q) so that it meets every register once. Bit 0 of an index into `q` is the register bit
  /// `First`, and bit 1 is `Second`, unless that is the same.
  template <int First, int Second, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void transform(const Body& body) {
    constexpr int bits = 1 << First | 1 << Second;
    constexpr int parts = First == Second ? 2 : 4;
    const auto at = [&](Value* first) PSIFOS_INLINED {
      Value q[parts];
      unroll<parts>([&](int i) PSIFOS_INLINED { q[i] = first[(i & 1) << First | i / 2 << Second]; });
      body(q);
      unroll<parts>([&](int i) PSIFOS_INLINED { first[(i & 1) << First | i / 2 << Second] = q[i]; });
    };
    if constexpr (Held != Holder::Cache) {
      for_each<bits>([&](int k) PSIFOS_INLINED { at(x + k); });
    } else {
      // Counting in bytes spares a CPU most of the arithmetic on addresses.
      constexpr std::size_t skipped = bits * sizeof(Value);
      for (std::size_t byte = 0; byte < sizeof(x);
           byte = opaque((byte + skipped + sizeof(Value)) & ~skipped)) {
        at(reinterpret_cast<Value*>(reinterpret_cast<char*>(x) + byte));
      }
    }
  }

  template <int Low, int High>
  KOKKOS_FORCEINLINE_FUNCTION void phase(const Value& f) {
    transform<Low, High>([&](Value* q)
                             PSIFOS_INLINED { q[Low == High ? 1 : 3] = times(f, q[Low == High ? 1 : 3]); });
  }

  /// (a, b) = (a + upper b, b + lower a).
  KOKKOS_FORCEINLINE_FUNCTION static void mix(Real upper, Real lower, Value& a, Value& b) {
    const Value old_b = b;
    b = {old_b.re + lower * a.re, old_b.im + lower * a.im};
    a = {a.re + upper * old_b.re, a.im + upper * old_b.im};
  }

  KOKKOS_FORCEINLINE_FUNCTION static void shear(Real t, Value& a, Value& b) {
    const Value old_b = b;
    b = {old_b.re + t * a.re, old_b.im + t * a.im};
    a = {a.re - t * old_b.re, a.im - t * old_b.im};
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void shear(Real t) {
    transform<Bit, Bit>([&](Value* q) PSIFOS_INLINED { shear(t, q[0], q[1]); });
  }

  template <int Bit, bool Late>
  KOKKOS_FORCEINLINE_FUNCTION void turn(const Value& f, Real t) {
    transform<Bit, Bit>([&](Value* q) PSIFOS_INLINED {
      if constexpr (Late) shear(t, q[0], q[1]);
      q[1] = times(f, q[1]);
      if constexpr (!Late) shear(t, q[0], q[1]);
    });
  }

  template <int Bit, int Other>
  KOKKOS_FORCEINLINE_FUNCTION void tied_turn(const Value& f, const Real* data) {
    const Value both = times(f, *reinterpret_cast<const Value*>(data));
    const Real t = data[2 * LaneSet::width];
    transform<Bit, Other>([&](Value* q) PSIFOS_INLINED {
      shear(t, q[0], q[1] = times(f, q[1]));
      shear(t, q[2], q[3] = times(both, q[3]));
    });
  }

  template <int Low, int High, bool Late>
  KOKKOS_FORCEINLINE_FUNCTION void twin_turn(const Value& on_low, const Value& on_high, const Real* data) {
    const Value both = times(on_high, times(on_low, *reinterpret_cast<const Value*>(data)));
    const Packed<Real> t{data[2 * LaneSet::width], data[2 * LaneSet::width + 1]};
    const auto shear_both = [&](Value* q) PSIFOS_INLINED {
      shear(t.re, q[0], q[1]);
      shear(t.re, q[2], q[3]);
      shear(t.im, q[0], q[2]);
      shear(t.im, q[1], q[3]);
    };
    transform<Low, High>([&](Value* q) PSIFOS_INLINED {
      if constexpr (Late) shear_both(q);
      q[1] = times(on_low, q[1]);
      q[2] = times(on_high, q[2]);
      q[3] = times(both, q[3]);
      if constexpr (!Late) shear_both(q);
    });
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void flip(unsigned slots, const Lane& chosen) {
    for_pairs<Bit>([&](int k, Value& a, Value& b) PSIFOS_INLINED {
      if ((slots >> k & 1) == 0) return;
      LaneSet::swap_where(chosen, a.re, b.re);
      LaneSet::swap_where(chosen, a.im, b.im);
    });
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void matrix1(bool holds, unsigned slots, const Real* data) {
    const auto* entries = reinterpret_cast<const Value*>(data);
    const Value m[4] = {where(holds, entries[0], 1), where(holds, entries[1], 0), where(holds, entries[2], 0),
                        where(holds, entries[3], 1)};
    for_pairs<Bit>([&](int k, Value& a, Value& b) PSIFOS_INLINED {
      if ((slots >> k & 1) == 0) return;
      const Value from_b = times(m[1], b);
      b = plus_times(times(m[3], b), m[2], a);
      a = plus_times(from_b, m[0], a);
    });
  }

  template <int Low, int High>
  KOKKOS_FORCEINLINE_FUNCTION void matrix2(const Real* data) {
    const auto* m = reinterpret_cast<const Packed<Real>*>(data);
    transform<Low, High>([&](Value* q) PSIFOS_INLINED {
      const Value in[4] = {q[0], q[1], q[2], q[3]};
      unroll<4>([&](int r) PSIFOS_INLINED {
        const Value half = plus_times(times(m[4 * r], in[0]), m[4 * r + 1], in[1]);
        q[r] = plus_times(plus_times(half, m[4 * r + 2], in[2]), m[4 * r + 3], in[3]);
      });
    });
  }

  /// On each bit, b times 1 + i slant and then a mix; a diagonal; and (1, i t; i t, 1) on |00>, |11> and on
  /// |01>, |10>. The coefficients come in twos: both slants, each bit's upper and lower, three complex
  /// factors, and both t.
  template <int Low, int High>
  KOKKOS_FORCEINLINE_FUNCTION void factored(const Real* data) {
    const auto* c = reinterpret_cast<const Packed<Real>*>(data);
    transform<Low, High>([&](Value* q) PSIFOS_INLINED {
      q[1] = plus_i_times(q[1], c[0].re, q[1]);
      q[3] = plus_i_times(q[3], c[0].re, q[3]);
      mix(c[1].re, c[1].im, q[0], q[1]);
      mix(c[1].re, c[1].im, q[2], q[3]);
      q[2] = plus_i_times(q[2], c[0].im, q[2]);
      q[3] = plus_i_times(q[3], c[0].im, q[3]);
      mix(c[2].re, c[2].im, q[0], q[2]);
      mix(c[2].re, c[2].im, q[1], q[3]);
      const Value low = times(c[3], q[1]);
      const Value high = times(c[4], q[2]);
      q[1] = plus_i_times(low, c[6].im, high);
      q[2] = plus_i_times(high, c[6].im, low);
      const Value both = times(c[5], q[3]);
      q[3] = plus_i_times(both, c[6].re, q[0]);
      q[0] = plus_i_times(q[0], c[6].re, both);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void scale(bool holds, unsigned slots, const Real* data) {
    const Value f = where(holds, *reinterpret_cast<const Value*>(data), 1);
    for_each<0>([&](int k) PSIFOS_INLINED {
      if ((slots >> k & 1) != 0) x[k] = times(f, x[k]);
    });
  }

  template <int Bit, int LaneBit>
  KOKKOS_FORCEINLINE_FUNCTION void exchange() {
    transform<Bit, Bit>([&](Value* q) PSIFOS_INLINED {
      LaneSet::template exchange<LaneBit>(q[0].re, q[1].re);
      LaneSet::template exchange<LaneBit>(q[0].im, q[1].im);
    });
  }
};

}  // namespace psifos::kernels
