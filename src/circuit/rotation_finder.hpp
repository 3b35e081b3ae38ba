#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "circuit/gate.hpp"
#include "circuit/one_qubit.hpp"
#include "circuit/pauli.hpp"

// Circuits write a Pauli rotation as Clifford gates, a small rotation, and the same Clifford gates undone.
// This finds it again. A Clifford gate is dropped together with its inverse if only rotations lie between
// them on their qubits, and those are then about other axes. The global phase is kept exactly.
namespace psifos {

/// Plus or minus a Pauli string on the first 64 qubits. X flips a qubit, Z takes a sign from it, and Y does
/// both.
struct PauliBits {
  std::uint64_t flips = 0;
  std::uint64_t signs = 0;
  bool negative = false;

  std::uint64_t qubits() const { return flips | signs; }

  bool commutes_with(const PauliBits& other) const {
    return std::popcount((flips & other.signs) ^ (signs & other.flips)) % 2 == 0;
  }

  /// Without the sign.
  PauliString string() const;

  bool operator==(const PauliBits&) const = default;
};

/// The axis of RX, RY, RZ, RXX, RYY, RZZ, RZX or Phase, whatever its power and controls.
std::optional<PauliBits> rotation_axis(const Gate& gate);

/// A gate that was not dropped.
struct KeptGate {
  std::size_t index = 0;  ///< Among the gates that were given.
  /// Set if the gate now stands for exp(-i power angle axis / 2), where its controls hold. Its kind is then
  /// RX, RY, RZ, RXX, RYY, RZZ, RZX or Phase, and its power is 1 or -1. A Phase has no controls, and also
  /// stands for the global phase exp(i power angle / 2).
  std::optional<PauliBits> axis = {};
};

/// The gates that remain, in order. No angle of a gate that `is_open` is read, so the result holds for all
/// their values. The gates must be on the first 64 qubits.
std::vector<KeptGate> find_rotations(std::span<const Gate> gates,
                                     const std::function<bool(const Gate&)>& is_open);

/// The same for gates that come one at a time. It keeps no reference to them.
class RotationFinder {
 public:
  static constexpr std::size_t most_controls = 4;

  /// The most gates that it holds, and so the furthest that a gate can lie from its inverse.
  static constexpr std::size_t reach = 512;

  /// Whether a gate whose angles are fixed could be part of a ladder, or the rotation in it.
  static bool has_use_for(const Gate& gate) { return classify(gate, false).role != Role::Other; }

  /// Calls take(KeptGate) for the oldest gate, if there is no room for another.
  template <class Take>
  void add(const Gate& gate, bool is_open, const Take& take) {
    release(reach - 1, take);
    hold(gate, is_open);
  }

  /// Calls it for all that are held. The gates that follow are counted from 0 again.
  template <class Take>
  void release_all(const Take& take) {
    if (end_ == 0) return;
    release(0, take);
    held_.clear();
    first_ = end_ = last_rotation_ = 0;
    top_ = {};
  }

  std::size_t num_added() const { return end_; }

 private:
  enum class Role : std::uint8_t { Other, Dropped, OneQubit, CX, CZ, Rotation, MovedRotation };

  /// A Clifford gate on one qubit.
  struct Name {
    GateKind kind = GateKind::I;
    bool inverted = false;
    std::array<std::int8_t, 3> quarter_turns = {};

    bool operator==(const Name&) const = default;
  };

  struct Action {
    Name name;
    one_qubit::Matrix2 matrix;
    std::array<PauliBits, 4> images;  ///< Of I, X, Z and Y on qubit 0.
  };

  /// Numbers count the gates from 1, and one that is not held stands for none.
  struct Held {
    Role role = Role::Other;
    Name name = {};
    std::array<std::uint8_t, 2> qubits = {};  ///< Of a Clifford gate: the control first, or one qubit twice.
    /// The number of the last gate before it on each of these, leaving out rotations and dropped gates.
    std::array<std::size_t, 2> below = {};
    std::size_t last_rotation = 0;  ///< The number of the last rotation before it.
    PauliBits axis = {};
    std::uint64_t controls = 0;  ///< Of a rotation.
  };

  template <class Take>
  void release(std::size_t kept, const Take& take) {
    while (end_ - first_ > kept) {
      const Held& gate = at(++first_);
      if (gate.role == Role::Dropped) continue;
      take(KeptGate{first_ - 1, gate.role == Role::MovedRotation ? std::optional(gate.axis) : std::nullopt});
    }
  }

  Held& at(std::size_t number) { return held_[(number - 1) % reach]; }
  static Held classify(const Gate& gate, bool is_open);
  void hold(const Gate& gate, bool is_open);
  bool drop_with_inverse(const Held& later);
  bool undoes(const Held& later, const Held& earlier);
  PauliBits conjugated(PauliBits axis, const Held& by);
  const Action& action_of(const Name& name);

  std::vector<Held> held_;  ///< A ring.
  std::size_t first_ = 0;   ///< The number of the last gate released.
  std::size_t end_ = 0;
  std::size_t last_rotation_ = 0;
  std::array<std::size_t, 64> top_ = {};  ///< By qubit, like Held::below.
  std::vector<Action> actions_;
};

}  // namespace psifos
