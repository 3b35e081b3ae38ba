#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// The program that the tile kernel runs. A pass cuts the state into tiles. A stage cuts each tile into
// groups, and holds one group at a time in registers while it runs its instructions. So the bits of an
// amplitude's index fall into four sets: lanes, register slots, the group's number and the tile's number.
// The last two make up the `context`, (tile << group_bits) | group, which is constant while a group is held.

namespace psifos::kernels {

constexpr int max_register_bits = 5;
constexpr int max_lane_bits = 4;

/// The shapes that one module's tile kernel takes, in bits of an index, and what a schedule must know of
/// its speed. The defaults are a CPU's.
struct Geometry {
  int lane_bits = 0;  ///< The lowest bits, which lie across a SIMD vector; 0 on a GPU.
  int register_bits = 0;
  int low_bits = 0;   ///< The lowest bits, which a tile should hold to use whole memory transactions.
  int bank_bits = 0;  ///< The lowest bits of a scratch offset that pick a bank; 0 without banks.
  int min_tile_bits = 0;
  int max_tile_bits = 0;  ///< 0 where scratch is ordinary memory, and the cache sets the size.
  int survey_bits = 0;    ///< The largest tile of a Survey.

  /// Neighbouring threads must read and write the state along the lowest bits, so that their accesses merge.
  bool coalesced = false;
  int busy_bits = 12;  ///< A launch of 2^busy_bits items keeps every thread busy.
  int speed_bits = 0;  ///< A pass takes as long as a CPU's over a state 2^speed_bits times smaller.
  int pass_cost = 64;  ///< About what moving the state costs, in multiply-adds for each amplitude.
};

/// `shape`, at the speed of a GPU.
constexpr Geometry with_gpu_costs(Geometry shape) {
  shape.coalesced = true;
  shape.busy_bits = 18;
  shape.speed_bits = 6;
  shape.pass_cost = 160;
  return shape;
}

/// Numbers the pairs low < high of register bits.
constexpr int pair_index(int low, int high) {
  return high * (high - 1) / 2 + low;
}

constexpr int high_of_pair(int pair) {
  int high = 1;
  while (pair_index(0, high + 1) <= pair) ++high;
  return high;
}

constexpr int low_of_pair(int pair) {
  return pair - pair_index(0, high_of_pair(pair));
}

/// The first code of each kind of instruction, to which its register bit or pair_index is added. It is a
/// multiple of a power of two above all those, so that the kernel can branch on a code's bits.
///
/// `a` and `b` are the amplitudes whose register bit is 0 and 1. A *packed* coefficient is a real part
/// for every lane followed by an imaginary part for every lane. `f` is the packed coefficient number
/// ((context & mask) * key) >> shift of `table`, times the same for each of the next `more` instructions.
/// That shift is at least 32, and where the mask fits in 32 bits the key's lower half is 0. A *conditional*
/// instruction runs if (context & mask) == key, on the registers listed in `slots`.
enum Code : std::uint8_t {
  /// A PairPhase by the packed coefficient at `data`, and a Turn on each of its bits, whose tangents follow
  /// that
  /// coefficient. Each Turn has one table, and the higher bit's is that of the one `more`.
  TwinTurn = 0,
  LateTwinTurn = 16,  ///< The same, with the phases after both shears.
  Turn = 32,          ///< Phase, then Shear.
  LateTurn = 40,      ///< Shear, then Phase.
  Phase = 48,         ///< b = f b.
  PairPhase = 64,     ///< Multiplies by f where both register bits are 1.
  TiedTurn = 96,      ///< Plus 2 * pair_index, and 1 for the higher bit: a TwinTurn that turns only that bit.
  Factored = 128,     ///< A unitary on a pair, in steps: see Group::factored.
  Matrix2 = 144,      ///< A 4x4 matrix of plain complex numbers; the lower register bit is its low bit.
  Exchange = 160,     ///< Plus register_bits * lane bit: swaps the roles of a register bit and a lane bit.
  Shear = 192,        ///< (a, b) = (a - t b, b + t a), for the real t at `data`.
  Flip = 200,         ///< Conditional: swaps a and b in the lanes whose real at `data` is not zero.
  Matrix1 = 208,      ///< Conditional: a 2x2 matrix of packed coefficients.
  Scale = 216,        ///< Conditional: multiplies by a packed coefficient.
  /// Conditional: mixes the register bits in `shift`, which has the first two, in the lanes whose real at
  /// `data` is not zero. For every four registers in `slots`, `table` has their four rows, column by column.
  MatrixN = Scale + 1,
  /// (a, b) = (c a + s b, c b - s a), with i s for both s and -s if `shift` is set. The lanes' numbers in b
  /// are first XORed with `slots`, and then back. One past the last register bit stands for none: then b is
  /// a. c + i s is a packed coefficient of `table`. Bit i of its number is the parity of the context within
  /// the `mask` of instruction i of the next `more`. For register k, that number is XORed with byte k % 8 of
  /// `key` and byte k / 8 of `mask`.
  Rotate = 224,
};

/// The key of a conditional instruction that runs if (context & mask) has an odd number of ones.
constexpr std::uint64_t where_odd = UINT64_MAX;

constexpr std::size_t most_more = UINT16_MAX;

struct alignas(16) Instruction {
  std::uint64_t mask = 0;
  std::uint64_t key = 0;
  std::uint32_t data = 0;   ///< An offset into Pass::coefficients.
  std::uint32_t table = 0;  ///< An offset into Pass::tables.
  std::uint32_t slots = 0;  ///< Bit k stands for register k; of a pair, for its `a`.
  std::uint8_t code = 0;
  std::uint8_t shift = 0;
  std::uint16_t more = 0;  ///< The instructions after it that only add to it.
};

/// Where a group's amplitudes lie: offsets[groups + group], XOR slot[j] for each register bit j that is set.
/// In the state, that is XORed with the tile's number, spread over the bits outside Pass::tile_mask.
/// Offsets count amplitudes in the state, and lane vectors in scratch.
struct Addressing {
  std::uint64_t slot[max_register_bits] = {};
  std::uint64_t groups = 0;
};

/// The first stage reads the state and the last one writes it; all else goes through scratch.
struct PassStage {
  Addressing from;
  Addressing to;
  std::uint32_t first = 0;  ///< Its instructions are first to end - 1.
  std::uint32_t end = 0;
};

struct Pass {
  int bits = 0;         ///< The pass writes 2^bits amplitudes.
  int bits_before = 0;  ///< Amplitudes from 2^bits_before on are taken as zero, and never read.
  std::uint64_t tile_mask = 0;
  std::vector<PassStage> stages;
  std::vector<Instruction> instructions;
  std::vector<std::uint64_t> offsets;
  std::vector<double> coefficients;  ///< Packed ones start at a multiple of their size.
  std::vector<double> tables;        ///< Likewise. They are large, or each group reads entries of its own.
};

}  // namespace psifos::kernels
