#pragma once

#include "kernels/amplitudes/pass.hpp"
#include "lanes.hpp"
#include "wide_steps.hpp"

namespace psifos::kernels {

/// The amplitudes that one thread holds in registers, and the instructions of pass.hpp on them.
/// Every index into `x` is a compile-time constant: one that is not would move them all to memory.
template <class Real, class LaneSet, int RegisterBits, bool WithMatrix2>
struct Group {
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;
  static constexpr int size = 1 << RegisterBits;

  Value x[size];

  KOKKOS_FORCEINLINE_FUNCTION void run(const Instruction* next, const Instruction* end,
                                       const Real* coefficients, std::uint64_t context) {
    while (next != end) {
      // A GPU fetches all of an instruction at once; a CPU would only copy it to the stack.
      std::conditional_t<sizeof(Lane) < 16, const Instruction, const Instruction&> instruction = *next++;
      const int code = instruction.code;
      const Real* data = coefficients + instruction.data;
      if (code < Shear) {
        Value f = look_up(instruction, coefficients, context);
        const Real tangent = *data;
        PSIFOS_NO_UNROLL
        for (std::uint32_t i = 0; i < instruction.more; ++i) {
          f = times(look_up(*next++, coefficients, context), f);
        }
        if (code < Phase) {
          choose<RegisterBits>(code - Turn, [&]<int Bit>() PSIFOS_INLINED {
            phase<1 << Bit>(f);
            shear<Bit>(tangent);
          });
        } else if (code < PairPhase) {
          choose<RegisterBits>(code - Phase, [&]<int Bit>() PSIFOS_INLINED { phase<1 << Bit>(f); });
        } else {
          choose<pairs>(code - PairPhase,
                        [&]<int Pair>() PSIFOS_INLINED { phase<1 << low_of<Pair> | 1 << high_of<Pair>>(f); });
        }
      } else if (code < Matrix2) {
        choose<RegisterBits>(code - Shear, [&]<int Bit>() PSIFOS_INLINED { shear<Bit>(*data); });
      } else if (code < Factored) {
        choose<WithMatrix2 ? pairs : 0>(
            code - Matrix2, [&]<int Pair>() PSIFOS_INLINED { matrix2<low_of<Pair>, high_of<Pair>>(data); });
      } else if (code < Exchange) {
        choose<pairs>(code - Factored,
                      [&]<int Pair>() PSIFOS_INLINED { factored<low_of<Pair>, high_of<Pair>>(data); });
      } else if (code < Flip) {
        choose<RegisterBits * LaneSet::bits>(code - Exchange, [&]<int Which>() PSIFOS_INLINED {
          exchange<Which % RegisterBits, Which / RegisterBits>();
        });
      } else if (code >= Rotate) {
        std::uint32_t entry = 0;
        PSIFOS_NO_UNROLL
        for (std::uint32_t i = 0; i < instruction.more; ++i) entry |= parity(context & next++->mask) << i;
        choose<WithMatrix2 ? RegisterBits + 1 : 0>(code - Rotate, [&]<int Bit>() PSIFOS_INLINED {
          Wide::template rotate<(1 << Bit) % size>(x, instruction, coefficients + instruction.table, entry);
        });
      } else if (instruction.key == where_odd ? parity(context & instruction.mask) == 0
                                              : (context & instruction.mask) != instruction.key) {
        continue;
      } else if (code < Matrix1) {
        choose<RegisterBits>(code - Flip,
                             [&]<int Bit>() PSIFOS_INLINED { flip<Bit>(instruction.slots, data); });
      } else if (code < Scale) {
        choose<RegisterBits>(code - Matrix1,
                             [&]<int Bit>() PSIFOS_INLINED { matrix1<Bit>(instruction.slots, data); });
      } else if (code == Scale || !WithMatrix2) {
        scale(instruction.slots, data);
      } else {
        Wide::matrix(x, instruction, data, coefficients + instruction.table);
      }
    }
  }

  /// Calls body(k) for each register k whose `Bits` are all 0.
  template <int Bits, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void for_each(const Body& body) {
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((k & Bits) == 0) body(k);
    });
  }

 private:
  using Wide = WideSteps<Real, LaneSet, Group>;

  static constexpr int pairs = pair_index(0, RegisterBits);

  // The inverse of pair_index.
  template <int Pair>
  static constexpr int high_of = Pair < 1 ? 1 : (Pair < 3 ? 2 : 3);
  template <int Pair>
  static constexpr int low_of = Pair - pair_index(0, high_of<Pair>);

  /// Calls body<which>() by a binary search, for `which` from First to End - 1.
  template <int End, int First = 0, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void choose([[maybe_unused]] int which,
                                                 [[maybe_unused]] const Body& body) {
    constexpr int middle = (First + End) / 2;
    if constexpr (End - First == 1) {
      body.template operator()<First>();
    } else if constexpr (End - First > 1) {
      if (which < middle) {
        choose<middle, First>(which, body);
      } else {
        choose<End, middle>(which, body);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Value look_up(const Instruction& instruction, const Real* coefficients,
                                                   std::uint64_t context) {
    const auto entry =
        static_cast<std::uint32_t>((context & instruction.mask) * instruction.key >> instruction.shift);
    return reinterpret_cast<const Value*>(coefficients + instruction.table)[entry];
  }

  /// Calls body(slot of a, a, b) for the pairs that differ in one register bit.
  template <int Bit, class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_pairs(const Body& body) {
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((k >> Bit & 1) == 0) body(k, x[k], x[k | 1 << Bit]);
    });
  }

  template <int Bits>
  KOKKOS_FORCEINLINE_FUNCTION void phase(const Value& f) {
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((k & Bits) == Bits) x[k] = times(f, x[k]);
    });
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void shear(Real t) {
    for_pairs<Bit>([&](int, Value& a, Value& b) PSIFOS_INLINED {
      const Value old_b = b;
      b = {old_b.re + t * a.re, old_b.im + t * a.im};
      a = {a.re - t * old_b.re, a.im - t * old_b.im};
    });
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void flip(unsigned slots, const Real* data) {
    const Lane flags = *reinterpret_cast<const Lane*>(data);
    for_pairs<Bit>([&](int k, Value& a, Value& b) PSIFOS_INLINED {
      if ((slots >> k & 1) == 0) return;
      LaneSet::swap_where(flags, a.re, b.re);
      LaneSet::swap_where(flags, a.im, b.im);
    });
  }

  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void matrix1(unsigned slots, const Real* data) {
    const auto* entries = reinterpret_cast<const Value*>(data);
    const Value m[4] = {entries[0], entries[1], entries[2], entries[3]};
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
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((k >> Low & 1) == 0 && (k >> High & 1) == 0) {
        const Value in[4] = {x[k], x[k | 1 << Low], x[k | 1 << High], x[k | 1 << Low | 1 << High]};
        unroll<4>([&](int r) PSIFOS_INLINED {
          Value sum = times(m[4 * r], in[0]);
          sum = plus_times(sum, m[4 * r + 1], in[1]);
          sum = plus_times(sum, m[4 * r + 2], in[2]);
          x[k | (r & 1) << Low | (r >> 1) << High] = plus_times(sum, m[4 * r + 3], in[3]);
        });
      }
    });
  }

  /// b times 1 + i slant, and then (a, b) = (a + upper b, b + lower a).
  template <int Bit>
  KOKKOS_FORCEINLINE_FUNCTION void skew(Real slant, Real upper, Real lower) {
    for_pairs<Bit>([&](int, Value& a, Value& b) PSIFOS_INLINED {
      const Value slanted = plus_i_times(b, slant, b);
      b = {slanted.re + lower * a.re, slanted.im + lower * a.im};
      a = {a.re + upper * slanted.re, a.im + upper * slanted.im};
    });
  }

  /// The coefficients come in twos: both slants, each bit's upper and lower, three complex factors, and the
  /// tangents that mix |00> with |11> and |01> with |10>.
  template <int Low, int High>
  KOKKOS_FORCEINLINE_FUNCTION void factored(const Real* data) {
    const auto* c = reinterpret_cast<const Packed<Real>*>(data);
    skew<Low>(c[0].re, c[1].re, c[1].im);
    skew<High>(c[0].im, c[2].re, c[2].im);
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((k >> Low & 1) == 0 && (k >> High & 1) == 0) {
        const Value low = times(c[3], x[k | 1 << Low]);
        const Value high = times(c[4], x[k | 1 << High]);
        x[k | 1 << Low] = plus_i_times(low, c[6].im, high);
        x[k | 1 << High] = plus_i_times(high, c[6].im, low);
        const Value both = times(c[5], x[k | 1 << Low | 1 << High]);
        x[k | 1 << Low | 1 << High] = plus_i_times(both, c[6].re, x[k]);
        x[k] = plus_i_times(x[k], c[6].re, both);
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void scale(unsigned slots, const Real* data) {
    const Value f = *reinterpret_cast<const Value*>(data);
    unroll<size>([&](int k) PSIFOS_INLINED {
      if ((slots >> k & 1) != 0) x[k] = times(f, x[k]);
    });
  }

  template <int Bit, int LaneBit>
  KOKKOS_FORCEINLINE_FUNCTION void exchange() {
    for_pairs<Bit>([&](int, Value& a, Value& b) PSIFOS_INLINED {
      LaneSet::template exchange<LaneBit>(a.re, b.re);
      LaneSet::template exchange<LaneBit>(a.im, b.im);
    });
  }
};

}  // namespace psifos::kernels
