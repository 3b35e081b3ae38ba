#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "circuit/circuit.hpp"
#include "execute/state.hpp"
#include "result/bit_map.hpp"

/// Nested control as a flat list with jumps, so that a branch's place in it is one number and the turns left
/// of its Repeats.
namespace psifos::flat {

struct Gates {
  std::vector<Gate> gates;
  bool bound = true;  ///< False if an angle has to be evaluated each time.
};

struct Jump {
  std::size_t target = 0;
  Expression unless = nullptr;  ///< If set, the jump is not taken when this holds.
};

/// Comes before the body of a Repeat that stands in `depth` others.
struct RepeatStart {
  std::size_t depth = 0;
  std::uint64_t turns = 1;
};

struct RepeatEnd {
  std::size_t depth = 0;
  std::size_t target = 0;
};

struct LoopEnd {
  std::size_t target = 0;
  std::string place;
  bool endless = false;  ///< Every turn takes the same way, so a loop that gets here once never ends.
};

/// Follows a measurement that has a readout error.
struct Misread {
  Bit bit = 0;
  ReadoutError error;

  double chance(std::span<const std::uint64_t> memory) const {
    return get_bit(memory, bit) ? error.p10 : error.p01;
  }
  void write(std::span<std::uint64_t> memory, bool wrong) const {
    set_bit(memory, bit, get_bit(memory, bit) != wrong);
  }
};

using Instruction = std::variant<Gates, PackedGates, Channel, Measure, Misread, Reset, Assign, Jump,
                                 RepeatStart, RepeatEnd, LoopEnd>;

std::vector<Instruction> flatten(std::span<const Operation> operations);

/// Where a branch stands. It takes the instructions that leave nothing to chance.
struct Position {
  std::size_t next = 0;
  std::uint64_t turns = 0;  ///< Of all Loops so far.
  std::vector<std::uint64_t> memory = {};
  std::vector<std::uint64_t> turns_left = {};  ///< Of each Repeat that it is in, by depth.

  void take(const Gates& run, std::span<const double> parameters, State& state);
  /// Returns the gates, which it unpacks into `buffer`.
  std::span<const Gate> take(const PackedGates& run, std::vector<Gate>& buffer, State& state);
  void take(const RepeatStart& start);
  void take(const RepeatEnd& end);
  void take(const Assign& assignment, std::span<const double> parameters);
  void take(const Jump& jump, std::span<const double> parameters);

  /// Throws InputError if the loop is endless, and beyond `max_turns`.
  void take(const LoopEnd& end, std::uint64_t max_turns);
};

/// The final measurements.
struct Ending {
  /// Bounds what an engine holds beside the rows.
  static constexpr std::size_t batch = 1 << 20;

  explicit Ending(std::span<const Measure> measurements);

  /// Fills in the rows of the requested shots, from a branch's state and memory. Row 0 is shot `first_shot`.
  void draw(State& state, const ShotRequest& request, std::span<const std::uint64_t> memory,
            std::uint64_t first_shot, ShotTable& rows) const;

  /// Writes what they find in one basis state, of 64 qubits at most.
  void write(std::uint64_t basis_state, std::span<std::uint64_t> memory) const {
    from_basis_state.copy({&basis_state, 1}, memory);
  }

  std::vector<Qubit> qubits;  ///< Distinct.
  BitMap to_memory;           ///< From their outcomes to classical bits.
  BitMap from_basis_state;
};

}  // namespace psifos::flat
