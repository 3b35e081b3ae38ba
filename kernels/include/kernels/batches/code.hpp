#pragma once

#include <cstdint>
#include <vector>

#include "kernels/space_kind.hpp"

// The program that every row of a batch runs, in double precision and up to a global phase.
//
// A qubit is not a bit of an amplitude's index. It is a pair of masks: XOR with `flip` flips it, and its
// value is the parity of the index within `sign`. So a CX moves no amplitude: it only changes the masks of
// later steps. A tile is the span of its steps' flips, and so is the group that a thread holds in registers.
// Every pass works in place, so one whose coefficients are all the identity's changes nothing.

namespace psifos::kernels::batches {

using Mask = std::uint32_t;

constexpr int fewest_bits = 4;
constexpr int most_bits = 24;
constexpr int most_register_bits = 4;
constexpr std::uint32_t none = UINT32_MAX;

/// The most rows that any CPU holds across one vector.
constexpr std::size_t most_lanes = 8;

struct Shape {
  int register_bits = 0;
  int tile_bits = 0;
  int low_bits = 0;   ///< A tile holds so many of the lowest bits, to use whole memory transactions.
  int bank_bits = 0;  ///< The lowest bits of a scratch offset that pick a bank.
};

/// The adjoint method keeps two states in the room of one.
constexpr Shape shape_for(SpaceKind space, bool adjoint) {
  const int second = adjoint ? 1 : 0;
  return space == SpaceKind::Gpu ? Shape{4 - second, 11 - second, 1, 3} : Shape{3 - second, 12 - second};
}

/// `a` and `b` are two amplitudes that a step's flip joins, and `s` is the sign of a's index.
enum class StepKind : std::uint8_t {
  Phase,  ///< exp(-i angle s / 2) on each amplitude, which has no partner.
  Twist,  ///< RX(s angle) on (a, b).
  Turn,   ///< RY(s angle) on (a, b).
  Mix,    ///< A 2x2 matrix on (a, b), or on (b, a) if s is negative.
  Pair,   ///< A 4x4 matrix on the first two registers. It has a stage to itself.
};

/// How many complex coefficients each row has for a step. A rotation's is exp(i angle / 2).
constexpr std::uint32_t coefficients_of(StepKind kind) {
  if (kind == StepKind::Pair) return 16;
  return kind == StepKind::Mix ? 4 : 1;
}

struct alignas(16) Step {
  Mask sign = 0;
  std::uint32_t coefficient = 0;
  std::uint32_t slot = none;  ///< Of its derivatives among a row's sums: three for a Mix, and else one.
  std::uint16_t signs = 0;    ///< Bit k is the parity of register k's offset within `sign`.
  StepKind kind = StepKind::Phase;
  std::uint8_t register_bit = 0;
};

enum class FactorKind : std::uint8_t { RX, RY, RZ, Matrix };

/// A step is the product of its factors. Those of a Phase, a Twist or a Turn are all written as RZ.
struct Factor {
  double scale = 0;  ///< A rotation's angle is `offset`, plus this times the row's value in `column`.
  double offset = 0;
  double cosine = 1;  ///< Of half of `offset`, like the next.
  double sine = 0;
  std::uint32_t column = 0;
  std::uint32_t matrix = 0;  ///< An offset into Code::matrices, in complex numbers.
  std::uint32_t place = 0;   ///< In the circuit: see Script.
  FactorKind kind = FactorKind::RZ;
  std::uint8_t by_x = 0;  ///< The qubits of a matrix on which it is conjugated by X, and by Z.
  std::uint8_t by_z = 0;
};

/// What binding needs of a step. The second masks are a Pair's.
struct StepSource {
  Mask flips[2] = {};
  Mask signs[2] = {};
  std::uint32_t first_factor = 0;
  std::uint32_t end_factor = 0;
  int part_bits = 0;  ///< Its pass has 2^part_bits tiles.
};

/// One offset, both in the state and in a tile's scratch.
struct alignas(8) Offset {
  Mask state = 0;
  Mask tile = 0;
};

/// A group's offset is the XOR of two table entries, for so many of its number's bits and for the rest.
constexpr int group_table_bits = 5;

struct Stage {
  Offset registers[most_register_bits] = {};
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
  std::uint32_t groups = 0;  ///< Where its two tables start in Code::group_offsets.
  bool is_pair = false;
};

struct Pass {
  std::uint32_t first_stage = 0;
  std::uint32_t end_stage = 0;
  Mask pivots = 0;  ///< The bits that are zero in every tile's base.
  /// From |0...0>, an amplitude is zero if its index has other bits than these, before and after the pass.
  Mask touched_before = 0;
  Mask touched = 0;
};

/// The three highest bits of a tile are summed in registers.
constexpr int term_bits = 3;

/// `weight` times the parity of an index within `sign`.
struct Term {
  double weight = 0;
  double high_signs[term_bits] = {};  ///< 1 or -1, for each of those three bits.
  Mask sign = 0;
};

/// An operator that takes |p> to its terms' sum times |p XOR flip>, and times i if it is imaginary.
struct Band {
  Mask flip = 0;
  std::uint32_t first_term = 0;
  std::uint32_t end_term = 0;
  bool imaginary = false;
};

/// An order in which to add up squared moduli: step j flips the index by carries[i], for j's lowest bit i.
struct Order {
  Mask carries[most_bits] = {};
  int run_bits = 0;  ///< Each 2^run_bits steps make one sum.
};

struct Code {
  int bits = 0;
  int tile_bits = 0;
  bool adjoint = false;
  std::uint32_t columns = 0;
  std::uint32_t coefficients = 0;  ///< Of one row.
  std::uint32_t slots = 0;         ///< Of one row: its observables, and then its steps' derivatives.

  std::vector<Pass> passes;
  std::vector<Stage> stages;
  std::vector<Offset> group_offsets;
  std::vector<Step> steps;
  std::vector<StepSource> sources;  ///< By step.
  std::vector<Factor> factors;
  std::vector<double> matrices;  ///< Row-major, with real and imaginary parts in turn.

  /// Observable i has the bands from first_bands[i] up to the next's. The list ends with their number.
  std::vector<std::uint32_t> first_bands{0};
  std::vector<Band> bands;
  std::vector<Term> terms;
  /// Nothing but the observables reads the last state, and they do so in the last pass, which writes nothing.
  /// Their masks are then for an index whose low bits are an offset in scratch, and the rest a tile's number.
  bool reads_last_tiles = false;
  std::vector<Mask> last_tile;  ///< For each bit of such an offset, what it flips in the state.

  /// The factors that depend on each column, listed in the same way.
  std::vector<std::uint32_t> first_uses{0};
  std::vector<std::uint32_t> uses;

  std::vector<Order> shot_order;  ///< Each has one order, or none if it is not wanted.
  std::vector<Order> marginal_order;

  std::size_t observables() const { return first_bands.size() - 1; }

  std::uint32_t first_step_of(std::size_t pass) const {
    return pass < passes.size() ? stages[passes[pass].first_stage].first_step : stages.back().end_step;
  }

  std::uint32_t steps_in(std::size_t first_pass, std::size_t end_pass) const {
    return first_step_of(end_pass) - first_step_of(first_pass);
  }

  std::size_t runs_of(const std::vector<Order>& order) const {
    return order.empty() ? 0 : std::size_t{1} << (bits - order[0].run_bits);
  }
};

}  // namespace psifos::kernels::batches
