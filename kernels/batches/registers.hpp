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
    const bool differentiates = Backwards && step.slot != none;
    if (step.kind == StepKind::Mix) {
      // XOR of the entries' numbers with 3 exchanges the roles of a and b.
      const auto entry = [&](int row, int column) PSIFOS_INLINED {
        const Value stored = own[(Backwards ? 2 * column + row : 2 * row + column) ^ (odd ? 3 : 0)];
        return Backwards ? Value{stored.re, -stored.im} : stored;
      };
      const Value m[4] = {entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)};
      Lane slopes[3] = {};
      on_bit(step.register_bit, [&](int bit) PSIFOS_INLINED {
        mix(bit, m);
        if (!differentiates) return;
        slopes[0] = x_slope(bit, 0);
        slopes[1] = y_slope(bit, 0);
        slopes[2] = z_slope(where_set(bit));
      });
      if (!differentiates) return;
      unroll<3>([&](int i) PSIFOS_INLINED {
        crew.add(step.slot + i, i > 0 && odd ? -slopes[i] : slopes[i], first_group);
      });
      return;
    }
    const unsigned signs = odd ? ~unsigned{step.signs} : step.signs;
    const Value rotation = *own;
    Lane slope{};
    if (step.kind == StepKind::Phase) {
      phase(rotation, signs);
      if (differentiates) slope = z_slope(signs);
    } else if (step.kind == StepKind::Turn) {
      on_bit(step.register_bit, [&](int bit) PSIFOS_INLINED {
        turn(bit, rotation, signs);
        if (differentiates) slope = y_slope(bit, signs);
      });
    } else {
      on_bit(step.register_bit, [&](int bit) PSIFOS_INLINED {
        twist(bit, rotation, signs);
        if (differentiates) slope = x_slope(bit, signs);
      });
    }
    if (differentiates) crew.add(step.slot, slope, first_group);
  }

 private:
  /// Calls `body` with a constant that equals `bit`.
  template <int First = 0, int End = Bits, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void on_bit([[maybe_unused]] int bit, const Body& body) {
    constexpr int middle = (First + End) / 2;
    if constexpr (End - First == 1) {
      body(First);
    } else if (bit < middle) {
      on_bit<First, middle>(bit, body);
    } else {
      on_bit<middle, End>(bit, body);
    }
  }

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

  KOKKOS_FORCEINLINE_FUNCTION void mix(int bit, const Value* m) {
    for_pairs(bit, [&](int, Value& a, Value& b) PSIFOS_INLINED {
      const Value from_b = times(m[1], b);
      b = plus_times(times(m[3], b), m[2], a);
      a = plus_times(from_b, m[0], a);
    });
  }

  /// Each slope is the imaginary part of <image|P|state>, for one Pauli matrix P times the signs.
  template <class Part>
  KOKKOS_FORCEINLINE_FUNCTION Lane signed_sum(unsigned skipped, unsigned signs, const Part& part) const {
    const Signed one = with_signs(Lane{} + 1, signs);
    Lane sum{};
    unroll<Backwards ? size : 0>([&](int k) PSIFOS_INLINED {
      if ((k & skipped) == 0) sum += one.at(k) * part(k, x + (states - 1) * size);
    });
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane x_slope(int bit, unsigned signs) const {
    return signed_sum(1U << bit, signs, [&](int k, const Value* image) PSIFOS_INLINED {
      return imaginary_overlap(image[k], x[k | 1 << bit]) + imaginary_overlap(image[k | 1 << bit], x[k]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane y_slope(int bit, unsigned signs) const {
    return signed_sum(1U << bit, signs, [&](int k, const Value* image) PSIFOS_INLINED {
      return real_overlap(image[k | 1 << bit], x[k]) - real_overlap(image[k], x[k | 1 << bit]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Lane z_slope(unsigned signs) const {
    return signed_sum(0, signs, [&](int k, const Value* image) PSIFOS_INLINED {
      return imaginary_overlap(image[k], x[k]);
    });
  }
};

}  // namespace psifos::kernels::batches
