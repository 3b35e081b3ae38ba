#pragma once

#include <cstring>

#include "../launcher.hpp"
#include "random.hpp"

namespace psifos::kernels {

/// Shots are drawn in blocks, which start at multiples of their size. One team fills the rows of a block.
struct BlockShape {
  std::uint32_t shots = 1;
  std::uint64_t width = 0;      ///< The bits that a row reports. Any further ones are the filler's own.
  std::uint64_t row_words = 1;  ///< From one row to the next; at least 1.
  std::size_t work_bytes = 0;   ///< What else a team needs.
  double nanoseconds = 0;       ///< For a block, on one core.
};

/// What a team is given to fill.
struct ShotBlock {
  DrawStream random;
  std::uint32_t begin;  ///< Only the rows from here to `end` are read, but none may depend on that.
  std::uint32_t end;
  std::uint64_t* rows;  ///< Uninitialised, like `work`, which is aligned for any SIMD load.
  void* work;
  const std::uint64_t* flips;  ///< See ShotRange. Both have `row_words`; the filler need not use them.
  const std::uint64_t* postselected;
};

/// Adds to a count that a GPU's threads share. A host thread has counts of its own.
template <class ExecSpace>
KOKKOS_FORCEINLINE_FUNCTION void add_to_count(std::uint64_t* count, std::uint64_t amount) {
  if constexpr (is_gpu<ExecSpace>) {
    Kokkos::atomic_add(reinterpret_cast<unsigned long long*>(count), static_cast<unsigned long long>(amount));
  } else {
    *count += amount;
  }
}

/// Has `Filler` fill blocks, and packs or tallies their rows while those are still in the nearest memory.
///
/// A Filler has a GPU's `team_size` and `Bounds`; `fixed_words`, which is BlockShape::row_words or else 0;
/// and `operator()(team, block)`, which all threads of the team call.
template <class ExecSpace, class Filler>
struct BlockKernel {
  static constexpr bool gpu = is_gpu<ExecSpace>;
  static constexpr int team_size = Filler::team_size;
  using Bounds = typename Filler::Bounds;

  /// A set of counts has these two, and then one for each bit.
  enum Count : std::uint8_t { Discards, Errors, FirstBit };

  Filler filler;
  BlockShape shape;
  std::size_t rows_bytes = 0;  ///< Of a block, padded so that the work is aligned.
  std::size_t team_bytes = 0;
  char* workspace = nullptr;  ///< `team_bytes` for each team; null if they fit its scratch.
  std::int64_t teams = 1;
  std::int64_t* claimed = nullptr;  ///< On the host: how many blocks have been taken.

  DrawStream random = {};
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  /// The flips, the post-selected bits, the bits to pack or count, and the observables; `row_words` each.
  const std::uint64_t* masks = nullptr;

  unsigned char* packed = nullptr;  ///< Null for a tally.
  std::size_t packed_row_bytes = 0;
  std::uint64_t* counts = nullptr;
  std::uint64_t counts_in_set = 0;
  std::int64_t count_sets = 1;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, std::int64_t number, void* scratch) const {
    if constexpr (gpu) {
      assume_fast_scratch(scratch);
      if (workspace == nullptr) return run(team, number, static_cast<char*>(scratch));
    }
    run(team, number, workspace + number * team_bytes);
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t words() const {
    return Filler::fixed_words != 0 ? Filler::fixed_words : shape.row_words;
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Team& team, std::int64_t number, char* memory) const {
    const std::uint64_t first_block = first / shape.shots;
    const auto blocks = static_cast<std::int64_t>((end - 1) / shape.shots + 1 - first_block);
    std::uint64_t* const own_counts = counts + number % count_sets * counts_in_set;
    std::uint64_t discards = 0;
    std::uint64_t errors = 0;
    // Host threads take a few blocks at a time, so that none waits for a slower core.
    const std::int64_t few = gpu ? 1 : blocks / (16 * teams) + 1;
    for (std::int64_t turn = 0;; ++turn) {
      std::int64_t next = number + turn * teams;
      if constexpr (!gpu) next = Kokkos::atomic_fetch_add(claimed, few);
      if (next >= blocks) break;
      for (const std::int64_t stop = next + few < blocks ? next + few : blocks; next < stop; ++next) {
        const std::uint64_t start = (first_block + next) * shape.shots;
        const ShotBlock block{
            random.branch(first_block + next),
            static_cast<std::uint32_t>(first > start ? first - start : 0),
            static_cast<std::uint32_t>(end - start < shape.shots ? end - start : shape.shots),
            reinterpret_cast<std::uint64_t*>(memory),
            memory + rows_bytes,
            masks,
            masks + words()};
        filler(team, block);
        team.team_barrier();
        if (packed != nullptr) {
          pack(team, block, packed + (start + block.begin - first) * packed_row_bytes);
        } else {
          tally(team, block, own_counts + FirstBit, discards, errors);
        }
        team.team_barrier();
      }
    }
    if (discards > 0) add_to_count<ExecSpace>(own_counts + Discards, discards);
    if (errors > 0) add_to_count<ExecSpace>(own_counts + Errors, errors);
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void tally(const Team& team, const ShotBlock& block, std::uint64_t* ones,
                                         std::uint64_t& discards, std::uint64_t& errors) const {
    const std::uint64_t* const reported = masks + 2 * words();
    const std::uint64_t* const observables = masks + 3 * words();
    // Gives 0 unless the shot is kept and has a 1. That cannot be predicted, so it must be no branch.
    const auto look_at = [&](std::uint64_t shot, std::uint64_t& discarded) PSIFOS_INLINED {
      const std::uint64_t* const row = block.rows + shot * words();
      std::uint64_t failed = 0;
      std::uint64_t any = 0;
      for (std::uint64_t word = 0; word < words(); ++word) {
        failed |= (row[word] ^ block.flips[word]) & block.postselected[word];
        any |= (row[word] ^ block.flips[word]) & reported[word];
      }
      discarded += failed != 0 ? 1 : 0;
      return failed == 0 ? any : 0;
    };
    // A core looks at many shots in a loop that vectorises, and again only if one of them has bits to count.
    constexpr std::uint64_t many = gpu ? 1 : 128;
    for (std::uint64_t shot = block.begin + team.team_rank(); shot < block.end;
         shot += many * team.team_size()) {
      const std::uint64_t stop = gpu || shot + many < block.end ? shot + many : block.end;
      std::uint64_t discarded = 0;
      std::uint64_t any = 0;
      for (std::uint64_t each = shot; each < stop; ++each) any |= look_at(each, discarded);
      discards += discarded;
      if (any == 0) continue;
      for (std::uint64_t each = shot; each < stop; ++each) {
        if (!gpu && look_at(each, discarded) == 0) continue;
        const std::uint64_t* const row = block.rows + each * words();
        std::uint64_t flipped = 0;
        for (std::uint64_t word = 0; word < words(); ++word) {
          std::uint64_t bits = (row[word] ^ block.flips[word]) & reported[word];
          flipped |= bits & observables[word];
          for (; bits != 0; bits &= bits - 1) add_to_count<ExecSpace>(ones + 64 * word + lowest_bit(bits), 1);
        }
        errors += flipped != 0 ? 1 : 0;
      }
    }
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void pack(const Team& team, const ShotBlock& block,
                                        unsigned char* __restrict out) const {
    const std::uint64_t* __restrict const rows = block.rows + block.begin * words();
    const std::uint64_t* __restrict const flips = block.flips;
    const std::uint64_t* __restrict const reported = masks + 2 * words();
    const std::size_t each = words();
    const std::size_t row_bytes = packed_row_bytes;
    const std::size_t bytes = (block.end - block.begin) * row_bytes;
    const auto word_of = [&](std::size_t shot, std::size_t word) PSIFOS_INLINED {
      return (rows[shot * each + word] ^ flips[word]) & reported[word];
    };
    if constexpr (gpu) {
      // Neighbouring threads write neighbouring bytes.
      std::size_t shot = team.team_rank() / row_bytes;
      std::size_t byte = team.team_rank() % row_bytes;
      const std::size_t shot_step = team.team_size() / row_bytes;
      const std::size_t byte_step = team.team_size() % row_bytes;
      for (std::size_t at = team.team_rank(); at < bytes; at += team.team_size()) {
        out[at] = static_cast<unsigned char>(word_of(shot, byte / 8) >> (byte % 8 * 8));
        shot += shot_step;
        byte += byte_step;
        if (byte >= row_bytes) byte -= row_bytes, ++shot;
      }
    } else {
      const std::size_t last = (row_bytes - 1) / 8;
      const std::size_t before_last = last < each ? last : each - 1;  // This bound lets short loops unroll.
      for (std::size_t shot = 0, at = 0; at < bytes; ++shot, at += row_bytes) {
        for (std::size_t word = 0; word < before_last; ++word) {
          const std::uint64_t value = word_of(shot, word);
          std::memcpy(out + at + 8 * word, &value, 8);
        }
        // Where there is room, a row's last word is written whole too, and the next row overwrites its end.
        const std::uint64_t value = word_of(shot, last);
        if (at + 8 * last + 8 <= bytes) {
          std::memcpy(out + at + 8 * last, &value, 8);
        } else {
          for (std::size_t byte = 8 * last; byte < row_bytes; ++byte)
            out[at + byte] = static_cast<unsigned char>(value >> (byte % 8 * 8));
        }
      }
    }
  }
};

}  // namespace psifos::kernels
