#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace psifos::kernels {

/// A slot holds one bit for each shot of a block: half of a qubit's Pauli frame, or a classical bit.
using FrameSlot = std::uint32_t;

/// Marks a slot of the record's ring. The other bits count on from where the last Advance left its end.
constexpr FrameSlot in_record = FrameSlot{1} << 31;

/// Some operations of one kind, none of which writes a slot that another reads or writes. Only those of Noise
/// may flip the same slot.
struct FrameInstruction {
  /// With the operands of each operation. Those of the first four are never in the record. A number n counts
  /// on from the last Advance.
  enum class Kind : std::uint8_t {
    Xor,        ///< a, b: a ^= b.
    Exchange,   ///< a, b.
    Randomize,  ///< n, slots: they all flip in the shots where coin n shows 1.
    Reset,      ///< n, x, z: x is 0, and z is coin n.
    And,        ///< a, b, c: a = b & c.
    Parity,     ///< a, slots: a is their XOR.
    Measure,    ///< a, n, slots: the same, with bit n of the reference.
    Detect,     ///< n, slots: their XOR is bit n of the row.
    Noise,      ///< A condition, and the slots that an error of `channel` may flip where that is 1.
    Advance,    ///< How many coins, and bits of the record, the reference and the row, are done.
    Repeat,     ///< The low and high halves of the number of turns.
    EndRepeat,  ///< The index of its Repeat.
    Call,       ///< A condition, and a number for FrameProgram::call.
  };

  Kind kind = Kind::Xor;
  std::uint32_t count = 1;
  std::uint32_t arity = 0;
  std::uint32_t first_operand = 0;
  std::uint32_t channel = 0;
};

struct FrameError {
  /// Its chance, given that it or a later error of the channel strikes.
  double share = 1;
  /// Walker's alias method: whoever draws this error keeps it with chance `keep`, and else takes `alias`.
  double keep = 1;
  std::uint32_t alias = 0;
};

/// Errors of which at most one strikes each site, which is one operation in one shot. A channel numbers its
/// sites through the whole block, so errors do not depend on how operations share instructions.
struct FrameChannel {
  double chance = 0;
  double skip_scale = 0;  ///< 1 / log(1 - chance).
  /// So many sites share a random stream, which skips from one error to the next. If it is 0, errors are
  /// common, and are drawn for 64 shots at once.
  std::uint64_t stretch = 0;
  std::uint32_t first_error = 0;
  std::uint32_t errors = 0;
  /// Each error has `mask_words` of FrameProgram::masks, with a bit for each slot that it may flip.
  std::uint32_t first_mask = 0;
  std::uint32_t mask_words = 1;
};

/// A Clifford circuit as it acts on Pauli frames: the differences between each shot and one reference run.
struct FrameProgram {
  static constexpr int max_depth = 48;  ///< Of Repeats.
  static constexpr int max_slot_words = 8;

  /// A ring's length is a power of two, and at least 64.
  struct Ring {
    FrameSlot first = 0;
    std::uint32_t length = 64;
  };

  std::vector<FrameInstruction> instructions;
  std::vector<std::uint32_t> operands;
  std::vector<FrameChannel> channels;
  std::vector<FrameError> errors;
  std::vector<std::uint64_t> masks;
  std::vector<std::uint64_t> reference;  ///< The reference run's outcomes. Those past its end are 0.

  /// Changes the slots as it likes, for the `shots` that are wanted and meet the condition. Threads call it
  /// at once, and it may throw. A program that has it runs only on the host.
  std::function<void(std::uint32_t number, std::span<std::uint64_t> slots,
                     std::span<const std::uint64_t> shots)>
      call;

  std::uint32_t slots = 0;  ///< They start at 0, except `ones`.
  FrameSlot ones = 0;
  std::uint32_t record_length = 64;  ///< Of its ring, which takes the first slots.
  Ring row;  ///< Where a row's bits wait to be transposed. It may be the record's ring.
  std::uint64_t width = 0;

  std::uint32_t slot_words = 1;  ///< 1, 4 or 8. A block has 64 shots for each.
  double instructions_run = 0;   ///< With every turn of a Repeat.
  double nanoseconds = 0;        ///< For a block, on one core.
};

}  // namespace psifos::kernels
