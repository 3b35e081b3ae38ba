#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "circuit/clifford.hpp"
#include "circuit/pauli.hpp"

/// The circuits that samplers compile. Their gates are Clifford steps and Pauli rotations, and their results
/// go to a *record* that only grows. Instructions look back from its end, so a loop that measures stays a
/// loop.
namespace psifos::record {

struct Instruction;
using Block = std::vector<Instruction>;

/// A scratch bit, which starts at 0 and is never reported.
using Variable = std::uint32_t;

/// An XOR of classical bits.
struct Parity {
  std::vector<std::uint64_t> lookbacks = {};  ///< 1 is the latest bit of the record.
  std::vector<Variable> variables = {};
  bool inverted = false;
};

/// Where a bit is written: to a variable, or else to the end of the record.
using Destination = std::optional<Variable>;

struct Cliffords {
  std::vector<CliffordStep> steps;
};

/// exp(-i angle axis / 2). The axis is not the identity, and the angle is no multiple of pi/2.
struct Rotation {
  PauliString axis;
  double angle = 0;
};

/// Writes 1 for the eigenvalue -1. The identity always gives 0.
struct Measurement {
  PauliString observable;
  bool inverted = false;
  double misreading = 0;  ///< The chance that the wrong bit is written.
  Destination destination = {};
};

/// To |0>.
struct Reset {
  Qubit qubit = 0;
};

/// Applies at most one of `errors` to each group of `width` qubits in turn.
struct PauliNoise {
  /// A coefficient is a probability, and a factor's `qubit` is a position in the group. They add up to 1 at
  /// most, and the rest is the chance of no error.
  std::shared_ptr<const std::vector<PauliTerm>> errors;
  std::uint32_t width = 1;  ///< At least 1.
  std::vector<Qubit> qubits = {};
  /// Each group adds a bit to the record, which is 1 if one of `errors` was drawn, even the identity.
  bool heralded = false;
};

/// Runs at most one of `bodies`, each with its probability.
struct Mixture {
  std::vector<double> probabilities;
  std::vector<Block> bodies;
};

/// Writes `value`, or its AND with `factor`.
struct Store {
  Parity value;
  std::optional<Parity> factor = {};
  Destination destination = {};
};

/// Runs its body if the condition is 1 on entry.
struct When {
  Parity condition;
  Block body;
};

struct Repeat {
  Block body;
  std::uint64_t turns = 1;  ///< At least 1.
};

struct Detector {
  Parity parity;
};

/// Adds to the parity of one logical observable.
struct ObservablePart {
  std::uint32_t index = 0;
  Parity parity = {};
  /// The observable also flips if the errors so far anticommute with this. Nothing is measured, so only
  /// Pauli frames give it a meaning.
  PauliString tracked = {};
};

/// Inside a When or a Mixture nothing adds to the record, and there is no Detector or ObservablePart.
struct Instruction : std::variant<Cliffords, Rotation, Measurement, Reset, PauliNoise, Mixture, Store, When,
                                  Repeat, Detector, ObservablePart> {
  using variant::variant;
};

/// Qubits start in |0>. No lookback reaches past the start of the record.
struct Circuit {
  std::uint32_t num_qubits = 0;
  std::uint32_t num_variables = 0;
  Block instructions = {};
};

/// What a sampler gives for each shot.
enum class RowKind : std::uint8_t {
  Measurements,  ///< The record.
  Parities,      ///< That of each detector, and then of each observable.
};

}  // namespace psifos::record
