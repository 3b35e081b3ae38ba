#pragma once

#include <cstdint>

#include "../portability.hpp"

// An array stays in a GPU's registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define PSIFOS_UNROLL_ON_DEVICE _Pragma("unroll")
#else
#define PSIFOS_UNROLL_ON_DEVICE
#endif

namespace psifos::kernels {

/// The part of a slot that one thread takes at once. A CPU's compiler keeps it in vector registers.
template <class Word, int Count>
struct alignas(sizeof(Word) * Count) FrameLanes {
  Word words[Count];

  KOKKOS_FORCEINLINE_FUNCTION static FrameLanes load(const Word* from) {
    FrameLanes lanes;
    for (int i = 0; i < Count; ++i) lanes.words[i] = from[i];
    return lanes;
  }

  KOKKOS_FORCEINLINE_FUNCTION static FrameLanes all(Word word) {
    FrameLanes lanes;
    for (int i = 0; i < Count; ++i) lanes.words[i] = word;
    return lanes;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Word* to) const {
    for (int i = 0; i < Count; ++i) to[i] = words[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION FrameLanes operator^(FrameLanes other) const {
    for (int i = 0; i < Count; ++i) other.words[i] ^= words[i];
    return other;
  }

  KOKKOS_FORCEINLINE_FUNCTION FrameLanes operator&(FrameLanes other) const {
    for (int i = 0; i < Count; ++i) other.words[i] &= words[i];
    return other;
  }
};

/// Transposes `Count` squares of bits side by side, by exchanging ever smaller corners.
template <class Word, int Count, int Half = 4 * sizeof(Word)>
KOKKOS_FORCEINLINE_FUNCTION void transpose_squares(FrameLanes<Word, Count>* rows) {
  constexpr Word low_halves = static_cast<Word>(~Word{0}) / ((Word{1} << Half) + 1);
  PSIFOS_UNROLL_ON_DEVICE
  for (int pair = 0; pair < static_cast<int>(4 * sizeof(Word)); ++pair) {
    const int row = pair + (pair & -Half);
    FrameLanes<Word, Count> upper = rows[row];
    FrameLanes<Word, Count> lower = rows[row + Half];
    for (int i = 0; i < Count; ++i) {
      const Word change = ((upper.words[i] >> Half) ^ lower.words[i]) & low_halves;
      lower.words[i] ^= change;
      upper.words[i] ^= change << Half;
    }
    rows[row] = upper;
    rows[row + Half] = lower;
  }
  if constexpr (Half > 1) transpose_squares<Word, Count, Half / 2>(rows);
}

}  // namespace psifos::kernels
