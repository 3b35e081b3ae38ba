#pragma once

#include <cmath>

#include "fault_columns.hpp"
#include "random.hpp"

namespace psifos::kernels {

/// A shot that tables could not finish.
struct WaitingShot {
  std::uint32_t shot;
  std::uint32_t path;  ///< The OutcomePath that it has begun, or `no_path`.
};

constexpr std::uint32_t no_path = UINT32_MAX;

/// Tells whether a row is already sure to be discarded.
struct Postselection {
  const std::uint64_t* settled;  ///< See FaultProgram.
  const std::uint64_t* flips;
  const std::uint64_t* selected;
  std::uint64_t words;  ///< Of a mask, or 0 if no bit is selected.

  KOKKOS_FORCEINLINE_FUNCTION bool discards(const std::uint64_t* row, std::uint64_t mask) const {
    std::uint64_t failed = 0;
    for (std::uint64_t word = 0; word < words; ++word)
      failed |= (row[word] ^ flips[word]) & selected[word] & settled[mask * words + word];
    return failed != 0;
  }
};

template <int Lanes>
struct LanesOfDouble {
  typedef double type __attribute__((vector_size(8 * Lanes)));  // NOLINT(modernize-use-using)
};

template <>
struct LanesOfDouble<1> {
  using type = double;
};

/// The shots that one ActiveVector carries, one in each lane. A lane's arithmetic does not depend on the
/// others.
template <class Columns, int Lanes>
struct ActiveShots {
  using Real = typename LanesOfDouble<Lanes>::type;

  struct Lane {
    std::uint64_t* row;
    DrawStream random;
    OutcomePath path;
    bool wanted;  ///< False for a spare lane, and once the shot is discarded.
  };

  Columns columns;
  Postselection postselection;
  bool even_odds;
  Lane lanes[Lanes] = {};
  std::uint32_t measured = 0;

  KOKKOS_FORCEINLINE_FUNCTION Real sign(std::uint64_t bit) const {
    Real signs{};
    for (int i = 0; i < Lanes; ++i) set(signs, i, 1 - 2 * static_cast<int>(has(lanes[i], bit)));
    return signs;
  }

  KOKKOS_FORCEINLINE_FUNCTION void conjoin(const ActiveStep& step) const {
    for (const Lane& lane : lanes) {
      if (lane.wanted && has(lane, step.x) && has(lane, step.z)) columns.apply(lane.row, step.column);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION bool measure(const ActiveStep& step, Real& zero, Real& one) {
    bool any_wanted = false;
    for (int i = 0; i < Lanes; ++i) {
      Lane& lane = lanes[i];
      const double chance = chance_of_one(get(zero, i), get(one, i), even_odds);
      const bool is_open = chance > 0 && chance < 1;
      const bool outcome = is_open && measured < lane.path.length
                               ? ((lane.path.outcomes >> measured) & 1) != 0
                               : lane.random.uniform(measured) < chance;
      const double factor = 1 / sqrt(outcome ? get(one, i) : get(zero, i));
      set(zero, i, outcome ? 0 : factor);
      set(one, i, outcome ? factor : 0);
      if (!lane.wanted) continue;
      if (outcome) columns.apply(lane.row, step.column);
      lane.wanted = !postselection.discards(lane.row, step.settled);
      any_wanted = any_wanted || lane.wanted;
    }
    ++measured;
    return any_wanted;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static bool has(const Lane& lane, std::uint64_t bit) {
    return ((lane.row[bit / 64] >> (bit % 64)) & 1) != 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION static double get(const Real& values, [[maybe_unused]] int lane) {
    if constexpr (Lanes == 1) {
      return values;
    } else {
      return values[lane];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void set(Real& values, [[maybe_unused]] int lane, double value) {
    if constexpr (Lanes == 1) {
      values = value;
    } else {
      values[lane] = value;
    }
  }
};

}  // namespace psifos::kernels
