#pragma once

#include <type_traits>

#include "block_kernel.hpp"
#include "frame_lanes.hpp"
#include "frame_noise.hpp"
#include "host_calls.hpp"

namespace psifos::kernels {

/// Runs a FrameProgram on a block of 64 * `Words` shots. If the block is `Shared`, each thread of the team
/// takes one word of one operation at a time. Otherwise a lone thread takes whole slots.
template <bool Shared, int Words>
struct FrameFiller {
  static constexpr int team_size = Words == 1 ? 128 : 256;
  using Bounds = Kokkos::LaunchBounds<team_size, 3>;
  static constexpr std::uint64_t fixed_words = 0;

  const FrameInstruction* instructions;
  std::uint32_t num_instructions;
  const std::uint32_t* operands;
  const FrameChannel* channels;
  const FrameError* errors;
  const std::uint64_t* masks;
  const std::uint64_t* reference;
  std::uint64_t reference_words;
  std::uint32_t num_slots;
  std::uint32_t num_channels;
  FrameSlot ones;
  std::uint32_t record_length;
  FrameProgram::Ring row;
  std::uint64_t row_words;
  const FrameProgram* host_program;
  HostCalls* host_calls;  ///< Null on a GPU, and where blocks are short and call nothing.

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, const ShotBlock& block) const {
    Slots slots{static_cast<std::uint64_t*>(block.work), record_length - 1, 0};
    for (std::size_t at = team.team_rank(); at < std::size_t{num_slots} * Words; at += team.team_size())
      slots.words[at] = 0;
    for (std::uint32_t channel = team.team_rank(); channel < num_channels; channel += team.team_size())
      cursors(slots)[channel] = {};
    team.team_barrier();
    for (int word = team.team_rank(); word < Words; word += team.team_size())
      slots.fixed(ones)[word] = ~std::uint64_t{0};
    team.team_barrier();

    std::uint64_t turns_left[FrameProgram::max_depth];
    int depth = 0;
    Progress done;
    const DrawStream coins = block.random.branch(0);
    for (std::uint32_t next = 0; next < num_instructions; ++next, ++done.instructions) {
      const FrameInstruction instruction = instructions[next];
      const std::uint32_t* const values = operands + instruction.first_operand;
      if (instruction.kind == Kind::Repeat) {
        turns_left[depth++] = values[0] | std::uint64_t{values[1]} << 32;
      } else if (instruction.kind == Kind::EndRepeat) {
        if (--turns_left[depth - 1] > 0) {
          next = values[0];
        } else {
          --depth;
        }
      } else if (instruction.kind == Kind::Advance) {
        const std::uint64_t written = done.row_bits / 64;
        done.coins += values[0];
        slots.record_end += values[1];
        done.reference_bits += values[2];
        done.row_bits += values[3];
        if (done.row_bits / 64 > written) write_rows(team, block, slots, written, done.row_bits / 64);
      } else {
        run(team, instruction, slots, done, block.random, coins);
        team.team_barrier();
      }
#ifndef __CUDA_ARCH__
      if (host_calls != nullptr && !call_host(instruction, slots, block, done)) return;
#endif
    }
    write_rows(team, block, slots, done.row_bits / 64, row_words);
  }

 private:
  using Kind = FrameInstruction::Kind;
  using Slots = FrameSlots<Words>;
  static constexpr int lane_words = Shared ? 1 : Words;
  using Lanes = FrameLanes<std::uint64_t, lane_words>;

  struct Progress {
    std::uint64_t instructions = 0;
    std::uint64_t coins = 0;
    std::uint64_t reference_bits = 0;
    std::uint64_t row_bits = 0;
  };

  /// They follow the slots.
  KOKKOS_FORCEINLINE_FUNCTION ChannelCursor* cursors(Slots slots) const {
    return reinterpret_cast<ChannelCursor*>(slots.fixed(num_slots));
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Team& team, const FrameInstruction& instruction, Slots slots,
                                       const Progress& done, DrawStream block_random,
                                       DrawStream coins) const {
    const std::uint32_t* const values = operands + instruction.first_operand;
    const std::uint32_t arity = instruction.arity;
    // `body` is given an operation's operands, and the first of the words that are this thread's.
    const auto for_each = [&](const auto& body) PSIFOS_INLINED {
      constexpr std::uint32_t parts = Words / lane_words;
      for (std::uint32_t item = team.team_rank(); item < instruction.count * parts; item += team.team_size())
        body(values + item / parts * arity, item % parts);
    };
    const auto parity_from = [&](std::uint32_t first, const std::uint32_t* operation, std::uint32_t word)
                                 PSIFOS_INLINED {
                                   Lanes sum = Lanes::all(0);
                                   for (std::uint32_t i = first; i < arity; ++i)
                                     sum = sum ^ Lanes::load(slots[operation[i]] + word);
                                   return sum;
                                 };

    const auto toss = [&](std::uint32_t coin, std::uint32_t word)
                          PSIFOS_INLINED { return coins.bits((done.coins + coin) * Words + word); };

    switch (instruction.kind) {
      case Kind::Xor:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          std::uint64_t* const target = slots.fixed(operation[0]) + word;
          (Lanes::load(target) ^ Lanes::load(slots.fixed(operation[1]) + word)).store(target);
        });
      case Kind::Exchange:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          std::uint64_t* const first = slots.fixed(operation[0]) + word;
          std::uint64_t* const second = slots.fixed(operation[1]) + word;
          const Lanes held = Lanes::load(first);
          Lanes::load(second).store(first);
          held.store(second);
        });
      case Kind::Randomize:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          for (std::uint32_t at = word; at < word + lane_words; ++at) {
            const std::uint64_t heads = toss(operation[0], at);
            for (std::uint32_t i = 1; i < arity; ++i) slots.fixed(operation[i])[at] ^= heads;
          }
        });
      case Kind::Reset:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          Lanes::all(0).store(slots.fixed(operation[1]) + word);
          for (std::uint32_t at = word; at < word + lane_words; ++at)
            slots.fixed(operation[2])[at] = toss(operation[0], at);
        });
      case Kind::And:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          (Lanes::load(slots[operation[1]] + word) & Lanes::load(slots[operation[2]] + word))
              .store(slots[operation[0]] + word);
        });
      case Kind::Parity:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          parity_from(1, operation, word).store(slots[operation[0]] + word);
        });
      case Kind::Measure:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          const std::uint64_t bit = done.reference_bits + operation[1];
          const std::uint64_t outcome =
              bit / 64 < reference_words ? reference[bit / 64] >> (bit % 64) & 1 : 0;
          (parity_from(2, operation, word) ^ Lanes::all(0 - outcome)).store(slots[operation[0]] + word);
        });
      case Kind::Detect:
        return for_each([&](const std::uint32_t* operation, std::uint32_t word) PSIFOS_INLINED {
          parity_from(1, operation, word).store(slots.fixed(row_slot(done.row_bits + operation[0])) + word);
        });
      case Kind::Noise: {
        const FrameChannel channel = channels[instruction.channel];
        const FrameNoise<Shared, Words> noise{
            slots, channel, errors + channel.first_error, masks + channel.first_mask, values, arity};
        return noise.run(team, instruction.count, block_random.branch(1 + instruction.channel),
                         cursors(slots)[instruction.channel]);
      }
      case Kind::Advance:
      case Kind::Repeat:
      case Kind::EndRepeat:
      case Kind::Call:
        return;
    }
  }

  /// False if the block must be given up.
  bool call_host(const FrameInstruction& instruction, Slots slots, const ShotBlock& block,
                 const Progress& done) const {
    if (done.instructions % 256 == 0 &&
        !host_calls->poll_if_due(static_cast<double>(done.instructions) / host_program->instructions_run))
      return false;
    if (instruction.kind != Kind::Call) return true;
    const std::uint32_t* const values = operands + instruction.first_operand;
    const auto before = [](std::uint32_t shot, std::uint32_t word) {
      return shot / 64 > word ? UINT64_MAX : shot / 64 < word ? 0 : (std::uint64_t{1} << (shot % 64)) - 1;
    };
    std::uint64_t shots[Words];
    for (std::uint32_t word = 0; word < Words; ++word)
      shots[word] = slots[values[0]][word] & before(block.end, word) & ~before(block.begin, word);
    return host_calls->call([&] {
      host_program->call(values[1], {slots.words, std::size_t{num_slots} * Words}, shots);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION FrameSlot row_slot(std::uint64_t bit) const {
    return row.first + (static_cast<std::uint32_t>(bit) & (row.length - 1));
  }

  /// Transposes the words from `first` to `end` of every row out of their ring.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void write_rows(const Team& team, const ShotBlock& block, Slots slots,
                                              std::uint64_t first, std::uint64_t end) const {
    // A square of 32 bits fits the registers of a GPU's thread.
    using Word = std::conditional_t<Shared, std::uint32_t, std::uint64_t>;
    using Squares = FrameLanes<Word, lane_words>;
    constexpr std::uint32_t side = 8 * sizeof(Word);
    constexpr std::uint32_t in_word = 64 / side;
    constexpr std::uint32_t parts = Words * in_word / lane_words;
    const auto columns = static_cast<std::uint32_t>(end - first) * in_word;
    const std::uint64_t stride = row_words * in_word;
    for (std::uint32_t item = team.team_rank(); item < columns * parts; item += team.team_size()) {
      const std::uint64_t column = first * in_word + item % columns;
      const std::uint32_t part = item / columns;
      const Word* const from = reinterpret_cast<const Word*>(slots.fixed(row_slot(column * side))) + part;
      Squares squares[side];
      PSIFOS_UNROLL_ON_DEVICE
      for (std::uint32_t bit = 0; bit < side; ++bit)
        squares[bit] = Squares::load(from + bit * Words * in_word);
      transpose_squares(squares);
      Word* const to = reinterpret_cast<Word*>(block.rows) + part * side * stride + column;
      for (int square = 0; square < lane_words; ++square) {
        PSIFOS_UNROLL_ON_DEVICE
        for (std::uint32_t shot = 0; shot < side; ++shot)
          to[(square * side + shot) * stride] = squares[shot].words[square];
      }
    }
    team.team_barrier();
  }
};

}  // namespace psifos::kernels
