#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/shots/frames.hpp"
#include "random.hpp"

namespace psifos::kernels {

/// The slots of one block, of `Words` words each.
template <int Words>
struct FrameSlots {
  std::uint64_t* words;
  std::uint32_t record_mask;
  std::uint32_t record_end;

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t* fixed(FrameSlot slot) const {
    return words + std::size_t{slot} * Words;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t* operator[](FrameSlot slot) const {
    return fixed((slot & in_record) != 0 ? (record_end + slot) & record_mask : slot);
  }
};

/// Keeps each bit of `among` with the given chance. Each stands for a uniform number, whose binary digits are
/// drawn only until one differs from the chance's. It takes up to 64 draws, from `draw` on.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t keep_bits(std::uint64_t among, double chance, DrawStream random,
                                                    std::uint64_t draw) {
  if (chance >= 1) return among;
  std::uint64_t kept = 0;
  for (auto digits = static_cast<std::uint64_t>(chance * 0x1p64); among != 0 && digits != 0; digits <<= 1) {
    const std::uint64_t differing = among & random.bits(draw++);
    kept |= differing & (0 - (digits >> 63));
    among ^= differing;
  }
  return kept;
}

/// How far a channel has come in a block. It starts as zeros.
struct ChannelCursor {
  std::uint64_t sites_done;
  std::uint64_t next_error;  ///< Its site, or `stretch_end` if the stretch has no more.
  std::uint64_t stretch_end;
  DrawStream random;  ///< The stretch's.
  std::uint64_t draw;
};

/// One Noise instruction in one block. If the block is `Shared`, several threads may flip one word.
template <bool Shared, int Words>
struct FrameNoise {
  FrameSlots<Words> slots;
  FrameChannel channel;
  const FrameError* errors;
  const std::uint64_t* masks;
  const std::uint32_t* operands;
  std::uint32_t arity;

  /// The work comes in pieces with random streams of their own, so it does not matter who takes which.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Team& team, std::uint32_t count, DrawStream random,
                                       ChannelCursor& cursor) const {
    const std::uint64_t first = cursor.sites_done;
    const std::uint64_t end = first + std::uint64_t{count} * shots;
    team.team_barrier();
    if (team.team_rank() == 0) cursor.sites_done = end;
    if (channel.stretch == 0) {
      for (std::uint32_t piece = team.team_rank(); piece < count * Words; piece += team.team_size())
        draw_word(operands + piece / Words * arity, piece % Words, random.branch(first / 64 + piece));
    } else if constexpr (Shared) {
      // A stretch that began in an earlier instruction is drawn again from its start.
      for (std::uint64_t start = (first / channel.stretch + team.team_rank()) * channel.stretch; start < end;
           start += team.team_size() * channel.stretch) {
        const std::uint64_t stop = start + channel.stretch < end ? start + channel.stretch : end;
        skip_through({0, start, start, {}, 0}, first, stop, random);
      }
    } else if (cursor.next_error < end) {
      cursor = skip_through(cursor, first, end, random);
    }
  }

 private:
  static constexpr std::uint32_t shots = 64 * Words;

  /// Goes from error to error up to site `end`. The instruction's sites begin at `first`.
  KOKKOS_FORCEINLINE_FUNCTION ChannelCursor skip_through(ChannelCursor at, std::uint64_t first,
                                                         std::uint64_t end, DrawStream random) const {
    while (at.next_error < end) {
      if (at.next_error == at.stretch_end) {
        at.random = random.branch(at.stretch_end);
        at.stretch_end += channel.stretch;
        at.draw = 0;
      } else {
        if (!Shared || at.next_error >= first) strike_site(at.next_error - first, at);
        ++at.next_error;
        at.draw += 2;
      }
      const double misses = ::log(1 - at.random.uniform(at.draw)) * channel.skip_scale;
      const auto left = static_cast<double>(static_cast<std::int64_t>(at.stretch_end - at.next_error));
      at.next_error += static_cast<std::int64_t>(misses < left ? misses : left);
    }
    return at;
  }

  KOKKOS_FORCEINLINE_FUNCTION void strike_site(std::uint64_t site, const ChannelCursor& at) const {
    const std::uint32_t* const operation = operands + site / shots * arity;
    const auto word = static_cast<std::uint32_t>(site % shots / 64);
    strike(operation, word, channel.errors == 1 ? 0 : choose(at.random.uniform(at.draw + 1)),
           slots[operation[0]][word] & (std::uint64_t{1} << (site % 64)));
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t choose(double uniform) const {
    const double scaled = uniform * channel.errors;
    const auto drawn = static_cast<std::uint32_t>(scaled);
    return scaled - drawn < errors[drawn].keep ? drawn : errors[drawn].alias;
  }

  KOKKOS_FORCEINLINE_FUNCTION void draw_word(const std::uint32_t* operation, std::uint32_t word,
                                             DrawStream random) const {
    std::uint64_t left = keep_bits(slots[operation[0]][word], channel.chance, random, 0);
    for (std::uint32_t error = 0; left != 0; ++error) {
      const std::uint64_t struck =
          keep_bits(left, errors[error].share, random, 64 * (error + std::uint64_t{1}));
      strike(operation, word, error, struck);
      left ^= struck;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void strike(const std::uint32_t* operation, std::uint32_t word,
                                          std::uint32_t error, std::uint64_t struck) const {
    const std::uint32_t* const targets = operation + 1;
    if (!Shared && arity <= 5) {
      // Flipping nothing costs a CPU less than a branch that it cannot predict.
      const std::uint64_t mask = masks[error];
      for (std::uint32_t i = 0; i + 1 < arity; ++i) slots[targets[i]][word] ^= struck & (0 - (mask >> i & 1));
      return;
    }
    for (std::uint32_t i = 0; i < channel.mask_words; ++i) {
      for (std::uint64_t mask = masks[error * channel.mask_words + i]; mask != 0; mask &= mask - 1)
        flip(slots[targets[64 * i + lowest_bit(mask)]] + word, struck);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void flip(std::uint64_t* word, std::uint64_t bits) {
    if constexpr (Shared) {
      flip_atomically(word, bits);
    } else {
      *word ^= bits;
    }
  }
};

}  // namespace psifos::kernels
