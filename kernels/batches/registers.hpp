#pragma once

#include "crew.hpp"

namespace psifos::kernels::batches {

/// A group's amplitudes, and the steps of code.hpp on them. Going backwards it undoes each step, on a state
/// and on the observable's image of it, and adds up the derivatives between the two.
/// Every index into `x` is a constant once all is inlined: one that is not would move them to memory.
template <int Bits, bool Backwards>
struct Registers {
  static constexpr int size = 1 << Bits;
  static constexpr int states = Backwards ? 2 : 1;

  Value x[states * size];

  /// `index` is that of the first amplitude.
  KOKKOS_FORCEINLINE_FUNCTION void run(const Step step, const Value* coefficients, Mask index,
                                       const Crew& crew, bool first_group) {
    const Value* own = coefficients + step.coefficient;
    const bool odd = is_odd(index & step.sign);
    const unsigned signs = odd ? ~unsigned{step.signs} : step.signs;
    const bool differentiates = Backwards && step.slot != none;
    if (step.kind == StepKind::Phase) {
      phase(*own, signs);
      if (differentiates) crew.add(step.slot, z_slope(signs), first_group);
      return;
    }
    unroll<Bits>([&](int bit) PSIFOS_INLINED {
      if (bit != step.register_bit) return;
      if (step.kind == StepKind::Mix) {
        mix(bit, own, odd ? 3 : 0);
        if (!differentiates) return;
        const Lane y = y_slope(bit, 0);
        const Lane z = z_slope(where_set(bit));
        crew.add(step.slot, x_slope(bit, 0), first_group);
        crew.add(step.slot + 1, odd ? -y : y, first_group);
        crew.add(step.slot + 2, odd ? -z : z, first_group);
      } else if (step.kind == StepKind::Turn) {
        turn(bit, *own, signs);
        if (differentiates) crew.add(step.slot, y_slope(bit, signs), first_group);
      } else {
        twist(bit, *own, signs);
        if (differentiates) crew.add(step.slot, x_slope(bit, signs), first_group);
      }
    });
  }

 private:
  /// A number with the sign of each register. A CPU reads it from memory, where a choice would be a branch.
  struct Signed {
    Lane both[2];
    unsigned signs;

    KOKKOS_FORCEINLINE_FUNCTION Lane at(int k) const {
      const unsigned negative = signs >> (k % size) & 1;
      if constexpr (on_gpu) return negative != 0 ? both[1] : both[0];
      return both[negative];
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION static Signed with_signs(const Lane& value, unsigned signs) {
    return {{value, -value}, signs};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Signed sine_of(const Value& rotation, unsigned signs) {
    return with_signs(rotation.im, Backwards ? ~signs : signs);
  }

  KOKKOS_FORCEINLINE_FUNCTION static unsigned where_set(int bit) {
    unsigned registers = 0;
    unroll<size>([&](int k) PSIFOS_INLINED { registers |= (k >> bit & 1U) << k; });
    return registers;
  }

  /// Calls body(register of a, a, b) for the pairs that differ in one register bit.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_pairs(int bit, const Body& body) {
    unroll<states * size>([&](int k) PSIFOS_INLINED {
      if ((k >> bit & 1) == 0) body(k, x[k], x[k | 1 << bit]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void phase(const Value& rotation, unsigned signs) {
    const Signed sine = sine_of(rotation, ~signs);
    unroll<states * size>([&](int k) PSIFOS_INLINED { x[k] = times(Value{rotation.re, sine.at(k)}, x[k]); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void twist(int bit, const Value& rotation, unsigned signs) {
    const Signed sine = sine_of(rotation, signs);
    const Lane c = rotation.re;
    for_pairs(bit, [&](int k, Value& a, Value& b) PSIFOS_INLINED {
      const Lane s = sine.at(k);
      const Value old_a = a;
      a = {c * a.re + s * b.im, c * a.im - s * b.re};
      b = {c * b.re + s * old_a.im, c * b.im - s * old_a.re};
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void turn(int bit, const Value& rotation, unsigned signs) {
    const Signed sine = sine_of(rotation, signs);
    const Lane c = rotation.re;
    for_pairs(bit, [&](int k, Value& a, Value& b) PSIFOS_INLINED {
      const Lane s = sine.at(k);
      const Value old_a = a;
      a = {c * a.re - s * b.re, c * a.im - s * b.im};
      b = {c * b.re + s * old_a.re, c * b.im + s * old_a.im};
    });
  }

  /// XOR of the entries' numbers with 3 exchanges the roles of a and b.
  KOKKOS_FORCEINLINE_FUNCTION void mix(int bit, const Value* entries, int exchange) {
    const auto entry = [&](int row, int column) PSIFOS_INLINED {
      const Value stored = entries[(Backwards ? 2 * column + row : 2 * row + column) ^ exchange];
      return Backwards ? Value{stored.re, -stored.im} : stored;
    };
    const Value m[4] = {entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)};
    for_pairs(bit, [&](int, Value& a, Value& b) PSIFOS_INLINED {
      const Value from_b = times(m[1], b);
      b = plus_times(times(m[3], b), m[2], a);
      a = plus_times(from_b, m[0], a);
    });
  }

  /// Each slope is the imaginary part of <image|P|state>, for one Pauli matrix P times the signs.
  template <class Part>
  KOKKOS_FORCEINLINE_FUNCTION Lane slope(unsigned skipped, unsigned signs, const Part& part) const {
    const Signed one = with_signs(Lane{} + 1, signs);
    Lane sum{};
    unroll<Backwards ? size : 0>([&](int k) PSIFOS_INLINED {
      if ((k & skipped) == 0) sum += one.at(k) * part(k, x + (states - 1) * size);
    });
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane x_slope(int bit, unsigned signs) const {
    return slope(1U << bit, signs, [&](int k, const Value* image) PSIFOS_INLINED {
      return imaginary_overlap(image[k], x[k | 1 << bit]) + imaginary_overlap(image[k | 1 << bit], x[k]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane y_slope(int bit, unsigned signs) const {
    return slope(1U << bit, signs, [&](int k, const Value* image) PSIFOS_INLINED {
      return real_overlap(image[k | 1 << bit], x[k]) - real_overlap(image[k], x[k | 1 << bit]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane z_slope(unsigned signs) const {
    return slope(0, signs,
                 [&](int k, const Value* image) PSIFOS_INLINED { return imaginary_overlap(image[k], x[k]); });
  }
};

}  // namespace psifos::kernels::batches
