#pragma once

#include <cstdint>
#include <vector>

#include "kernels/any_space.hpp"
#include "kernels/shots/active_state.hpp"

/// A shot is a row of bits: those that it reports, and after them *signs*, which steer its rotations. Every
/// fault, coin and outcome XORs a fixed *column* into the row.
namespace psifos::kernels {

/// The bits of a column that lie in one word.
struct ColumnWord {
  std::uint64_t word = 0;
  std::uint64_t bits = 0;

  bool operator==(const ColumnWord&) const = default;
};

/// A column of a wide row: up to four bit numbers, each marked by `used`. If the first has no mark, the next
/// two are the ends of a range of FaultProgram::long_columns.
struct alignas(16) ShortColumn {
  static constexpr std::uint32_t used = 1U << 31;

  std::uint32_t bits[4] = {};
};

/// One slot of Walker's alias table. Its low bits, as many as the slots' numbers have, name the alias; the
/// whole is the share of 2^64 that the slot keeps for itself.
using AliasSlot = std::uint64_t;

/// Faults of one rate whose short columns differ only by a shift. See FaultProgram::shifts.
struct ShiftedFaults {
  std::uint32_t first_shift = 0;
  std::uint32_t shifts = 0;
};

/// Noise that is no sum of independent flips: at each site, a shot meets at most one outcome.
struct SiteOutcome {
  double below = 0;  ///< The chances of this outcome and the site's earlier ones together.
  std::uint64_t column = 0;
};

/// Trials that are drawn together. Trial t is that of site t / block size, in shot t % block size.
struct TrialRun {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  double chance = 0;          ///< At least that of each of its sites.
  double trials_per_log = 0;  ///< 1 / log(1 - chance).
};

/// The first outcomes of the active state's measurements, or all of them.
struct OutcomePath {
  static constexpr std::uint32_t complete = UINT32_MAX;

  std::uint64_t outcomes = 0;
  std::uint32_t length = 0;  ///< At most 64, or `complete`.
  std::uint32_t column = 0;  ///< What they do to the reported bits.
};

/// The paths of shots with certain signs, and an alias slot for each. No class has none.
struct SignClass {
  std::uint32_t first_path = 0;
  std::uint32_t paths = 0;
};

PSIFOS_ON_ANY_SPACE std::uint64_t hash_of_signs(const std::uint64_t* signs, std::uint64_t words) {
  std::uint64_t hash = 0;
  for (std::uint64_t word = 0; word < words; ++word)
    hash = (hash ^ (hash >> 29) ^ signs[word]) * 0x9e3779b97f4a7c15;
  return hash >> 40;
}

/// An axis of T gates that commute. Reversing one of them adds an S gate about it, or its inverse.
struct TAxis {
  /// Without the T gates, its eigenvalue is the parity of these among some independent fair coins.
  std::uint64_t coins = 0;
  std::uint64_t column = 0;  ///< What the axis does as an error.
};

struct TGate {
  static constexpr std::uint32_t most_axes = 256;

  std::uint8_t axis = 0;
  bool inverse = false;
};

struct FaultProgram {
  /// Up to this many words, a row is *narrow*: it has 1, 2 or 4, and its columns are stored whole.
  static constexpr std::uint64_t most_narrow_words = 4;

  std::uint64_t width = 0;
  std::uint64_t first_sign_word = 0;
  std::uint64_t sign_words = 0;
  std::uint64_t row_words = 1;
  std::uint32_t block_bits = 0;  ///< A block has 2 to this power shots.
  double nanoseconds = 0;        ///< For a shot, on one core.

  std::vector<std::uint64_t> start;  ///< The row before any column.
  std::vector<std::uint64_t> narrow_columns;
  std::vector<ShortColumn> short_columns;
  std::vector<ColumnWord> long_columns;

  /// Independent flips are one Poisson process, since two hits on a column cancel. Slot i has column i.
  std::vector<AliasSlot> faults;
  /// If there are any, slot i stands for a family of faults, and its column is moved up by one of their
  /// shifts. The faults of a large code then fit a core's cache.
  std::vector<ShiftedFaults> families;
  std::vector<std::uint32_t> shifts;
  /// A block has `fewest_faults`, and one more for each of these that a draw reaches.
  std::vector<std::uint64_t> count_thresholds;
  std::uint64_t fewest_faults = 0;

  std::vector<TrialRun> trial_runs;
  std::vector<std::uint32_t> site_starts;  ///< Into `site_outcomes`, and one for the end.
  std::vector<SiteOutcome> site_outcomes;

  /// Fair coins are tossed `coin_bits` at a time, and each group has a column for each result, in order.
  std::uint32_t coin_bits = 8;
  std::uint32_t coin_groups = 0;
  std::uint32_t first_coin_column = 0;

  // What the rotations do follows either from `t_gates`, or from `steps`.

  std::vector<TGate> t_gates;  ///< By sign.
  std::vector<TAxis> t_axes;

  std::vector<ActiveStep> steps;
  std::vector<AngleTerm> terms;
  std::uint32_t peak_dimension = 0;
  bool shots_in_lanes =
      true;  ///< A CPU gives each SIMD lane a shot. Otherwise the lanes share one shot's amplitudes.
  bool even_odds = false;

  /// A hash table of the commonest signs, with linear probing; a power of two long, or empty.
  std::vector<SignClass> classes;
  std::vector<std::uint64_t> class_signs;
  std::vector<OutcomePath> paths;
  std::vector<AliasSlot> path_slots;

  /// Masks, each `first_sign_word` long, of the reported bits that can no longer change. Up to 64, mask m
  /// holds after m measurements.
  std::vector<std::uint64_t> settled;
};

}  // namespace psifos::kernels
