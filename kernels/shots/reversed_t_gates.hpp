#pragma once

#include "fault_columns.hpp"
#include "random.hpp"

namespace psifos::kernels {

/// Finishes a shot of commuting T gates whose noiseless outcome is certain, without any amplitude.
///
/// A reversed T gate is the right one and an S gate. The right ones cancel in every reported parity, so the
/// shot is that of the S gates alone. With a variable w for each independent axis, those are the phases
/// i^q(w) of a quadratic form q modulo 4, and the axes that strike as errors are drawn from its Fourier
/// transform.
struct ReversedTGates {
  const TGate* gates;
  const TAxis* axes;
  std::uint32_t axis_words;

  template <class Columns>
  KOKKOS_INLINE_FUNCTION void finish(const Columns& columns, std::uint64_t* row, const std::uint64_t* signs,
                                     std::uint64_t sign_words, std::uint64_t random) const {
    Powers powers[TGate::most_axes / 64] = {};
    for (std::uint64_t word = 0; word < sign_words; ++word) {
      for (std::uint64_t bits = signs[word]; bits != 0; bits &= bits - 1) {
        const TGate gate = gates[64 * word + lowest_bit(bits)];
        powers[gate.axis / 64].add(std::uint64_t{1} << (gate.axis % 64), gate.inverse);
      }
    }
    Form form;
    for (std::uint32_t word = 0; word < axis_words; ++word) {
      const Powers each = powers[word];
      for (std::uint64_t bits = each.twos & ~each.ones; bits != 0; bits &= bits - 1)
        columns.apply(row, axes[64 * word + lowest_bit(bits)].column);
      for (std::uint64_t bits = each.ones; bits != 0; bits &= bits - 1) {
        const int bit = lowest_bit(bits);
        const std::uint32_t axis = 64 * word + bit;
        form.add_axis(axis, axes[axis].coins, ((each.twos >> bit) & 1) != 0);
      }
    }
    for (std::uint64_t bits = form.draw(random); bits != 0; bits &= bits - 1)
      columns.apply(row, axes[form.axis_of[lowest_bit(bits)]].column);
  }

 private:
  /// 64 numbers modulo 4.
  struct Powers {
    std::uint64_t ones;
    std::uint64_t twos;

    KOKKOS_FORCEINLINE_FUNCTION void add(std::uint64_t which, bool subtract) {
      twos ^= (ones ^ (0 - std::uint64_t{subtract})) & which;
      ones ^= which;
    }
  };

  /// q(w) is the sum of `linear` times each variable, and of twice each product that `pairs` marks.
  struct Form {
    std::uint64_t pairs[64];      ///< Symmetric. The diagonal means nothing.
    std::uint64_t reduced[64];    ///< The coins of independent axes, in echelon form.
    std::uint64_t made_from[64];  ///< The variables whose sum each of those is.
    std::uint8_t axis_of[64];
    Powers linear = {};
    std::uint64_t coupled = 0;  ///< The variables that share a gate with others.
    int variables = 0;

    KOKKOS_FORCEINLINE_FUNCTION void add_axis(std::uint32_t axis, std::uint64_t coins, bool inverse) {
      std::uint64_t sum = 0;
      for (int i = 0; i < variables; ++i) {
        const std::uint64_t has = 0 - std::uint64_t{(coins ^ reduced[i]) < coins};
        coins ^= reduced[i] & has;
        sum ^= made_from[i] & has;
      }
      if (coins == 0) {
        coupled |= sum;
        return add_gate(sum, inverse);
      }
      const std::uint64_t own = std::uint64_t{1} << variables;
      pairs[variables] = 0;
      reduced[variables] = coins;
      made_from[variables] = sum | own;
      axis_of[variables++] = static_cast<std::uint8_t>(axis);
      linear.add(own, inverse);
    }

    /// Adds, or subtracts, the parity of some variables.
    KOKKOS_FORCEINLINE_FUNCTION void add_gate(std::uint64_t some, bool inverse) {
      linear.add(some, inverse);
      toggle_pairs(some, some);
    }

    KOKKOS_FORCEINLINE_FUNCTION void toggle_pairs(std::uint64_t rows, std::uint64_t others) {
      for (; rows != 0; rows &= rows - 1) pairs[lowest_bit(rows)] ^= others;
    }

    /// Sums over the variables, one or two at a time. The outcome of each is then a fair coin, or certain.
    KOKKOS_FORCEINLINE_FUNCTION std::uint64_t draw(std::uint64_t coins) {
      std::uint64_t outcomes = variables == 64 ? coins : coins & ((std::uint64_t{1} << variables) - 1);
      for (std::uint64_t left = coupled; left != 0;) {
        const bool is_odd = (left & linear.ones) != 0;
        const int i = lowest_bit(is_odd ? left & linear.ones : left);
        left ^= std::uint64_t{1} << i;
        const std::uint64_t alpha = ((outcomes ^ linear.twos) >> i) & 1;
        if (is_odd) {
          add_gate(pairs[i] & left, alpha == 0);
        } else if ((pairs[i] & left) == 0) {
          outcomes ^= alpha << i;
        } else {
          const int j = lowest_bit(pairs[i] & left);
          left ^= std::uint64_t{1} << j;
          const std::uint64_t beta = ((outcomes ^ linear.twos) >> j) & 1;
          const std::uint64_t a = pairs[i] & left;
          const std::uint64_t b = pairs[j] & left;
          linear.twos ^= (a & b) ^ (b & (0 - alpha)) ^ (a & (0 - beta));
          toggle_pairs(a, b);
          toggle_pairs(b, a);
        }
      }
      return outcomes;
    }
  };
};

}  // namespace psifos::kernels
