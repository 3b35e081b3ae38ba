#pragma once

#include "kernels/amplitudes/pass.hpp"
#include "lanes.hpp"

namespace psifos::kernels {

/// The instructions of pass.hpp for gates on many wires, on a Group's amplitudes.
template <class Real, class LaneSet, class Group>
struct WideSteps {
  using Lane = typename LaneSet::Lane;
  using Value = Packed<Lane>;

  /// `Toggle` is 1 << the register bit, or 0 for none. `first` is the entry of register 0.
  template <int Toggle>
  KOKKOS_FORCEINLINE_FUNCTION static void rotate(Value* x, const Instruction& instruction, const Real* table,
                                                 std::uint32_t first) {
    if (instruction.shift != 0) {
      rotate_as<Toggle, true>(x, instruction, reinterpret_cast<const Value*>(table), first);
    } else {
      rotate_as<Toggle, false>(x, instruction, reinterpret_cast<const Value*>(table), first);
    }
  }

  /// A copy of the group takes the indices that are not constants, so that the group can stay in registers.
  KOKKOS_FORCEINLINE_FUNCTION static void matrix(Value* x, const Instruction& instruction, const Lane& flags,
                                                 const Real* table) {
    Value old[Group::size];
    Group::template for_each<0>([&](int k) PSIFOS_INLINED { old[k] = x[k]; });
    const auto* entries = reinterpret_cast<const Packed<Real>*>(table);
    const int mixed = instruction.shift;
    Group::template for_each<3>([&](int k) PSIFOS_INLINED {
      if ((instruction.slots >> k & 1) == 0) return;
      Value sums[4] = {};
      int column = 0;
      PSIFOS_NO_UNROLL
      do {
        const Value input = old[(k & ~mixed) | column];
        unroll<4>([&](int row) PSIFOS_INLINED { sums[row] = plus_times(sums[row], entries[row], input); });
        entries += 4;
        column = (column - mixed) & mixed;
      } while (column != 0);
      unroll<4>([&](int row) PSIFOS_INLINED {
        LaneSet::swap_where(flags, x[k + row].re, sums[row].re);
        LaneSet::swap_where(flags, x[k + row].im, sums[row].im);
      });
    });
  }

 private:
  /// cosine a + sine b, times i if `Imaginary`, and otherwise negated if `Minus`.
  template <bool Imaginary, bool Minus>
  KOKKOS_FORCEINLINE_FUNCTION static Value mix(const Value& turn, const Value& a, const Value& b) {
    if constexpr (Imaginary) {
      return {turn.re * a.re - turn.im * b.im, turn.re * a.im + turn.im * b.re};
    } else if constexpr (Minus) {
      return {turn.re * a.re - turn.im * b.re, turn.re * a.im - turn.im * b.im};
    } else {
      return {turn.re * a.re + turn.im * b.re, turn.re * a.im + turn.im * b.im};
    }
  }

  template <int Toggle, bool Imaginary>
  KOKKOS_FORCEINLINE_FUNCTION static void rotate_as(Value* x, const Instruction& instruction,
                                                    const Value* table, std::uint32_t first) {
    const std::uint64_t low = instruction.key;
    const std::uint64_t high = instruction.mask;
    const std::uint32_t lane_flips = instruction.slots;
    Group::template for_each<Toggle>([&](int k) PSIFOS_INLINED {
      const Value turn = table[(first ^ low >> 8 * (k % 8) ^ high >> 8 * (k / 8)) & 0xff];
      const Value a = x[k];
      Value b = x[k + Toggle];
      LaneSet::flip_lanes(lane_flips, b);
      x[k] = mix<Imaginary, false>(turn, a, b);
      if constexpr (Toggle != 0) {
        b = mix<Imaginary, true>(turn, b, a);
        LaneSet::flip_lanes(lane_flips, b);
        x[k + Toggle] = b;
      }
    });
  }
};

}  // namespace psifos::kernels
