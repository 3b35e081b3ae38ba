#pragma once

#include "../portability.hpp"
#include "kernels/shots/faults.hpp"

namespace psifos::kernels {

/// The slot, or its alias, that 64 random bits choose among `count`. The lowest bits barely matter.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t draw_alias(const AliasSlot* slots, std::uint32_t count,
                                                     std::uint64_t bits) {
  const auto slot = static_cast<std::uint32_t>(high_product(bits, count));
  const AliasSlot found = slots[slot];
  const auto alias = static_cast<std::uint32_t>(found) & (UINT32_MAX >> leading_zeros(count));
  const std::uint32_t keeps = 0 - static_cast<std::uint32_t>(bits * count < found);
  return alias ^ ((alias ^ slot) & keeps);
}

/// A FaultProgram's columns, for rows of `Words` words, or of any number if that is 0.
template <class ExecSpace, int Words>
struct FaultColumns {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  static constexpr bool is_wide = Words == 0;

  const std::uint64_t* narrow;
  const ShortColumn* shorts;
  const ColumnWord* longs;

  /// Set `Shared` if other threads of the team may change the row meanwhile. Only a short column can have a
  /// shift.
  template <bool Shared = false>
  KOKKOS_FORCEINLINE_FUNCTION void apply(std::uint64_t* row, std::uint64_t column,
                                         [[maybe_unused]] std::uint32_t shift = 0) const {
    if constexpr (Words != 0) {
      std::uint64_t bits[Words];
      for (int word = 0; word < Words; ++word) bits[word] = narrow[column * Words + word];
      for (int word = 0; word < Words; ++word) flip<Shared>(row + word, bits[word]);
    } else {
      const ShortColumn found = shorts[column];
      if (found.bits[0] >= ShortColumn::used) {
        for (const std::uint32_t bit : found.bits) {
          const std::uint32_t number = (bit & ~ShortColumn::used) + shift;
          if constexpr (gpu) {
            if (bit >= ShortColumn::used) flip<Shared>(row + number / 64, std::uint64_t{1} << (number % 64));
          } else {
            // Near bits seldom share a byte, so their stores do not wait for each other.
            reinterpret_cast<unsigned char*>(row)[number / 8] ^=
                static_cast<unsigned char>((bit >> 31) << (number % 8));
          }
        }
      } else {
        for (std::uint32_t at = found.bits[1]; at < found.bits[2]; ++at)
          flip<Shared>(row + longs[at].word, longs[at].bits);
      }
    }
  }

 private:
  template <bool Shared>
  KOKKOS_FORCEINLINE_FUNCTION static void flip(std::uint64_t* word, std::uint64_t bits) {
    if constexpr (Shared && gpu) {
      flip_atomically(word, bits);
    } else {
      *word ^= bits;
    }
  }
};

}  // namespace psifos::kernels
