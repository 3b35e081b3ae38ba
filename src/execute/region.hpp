#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "circuit/circuit.hpp"

namespace psifos {

class ObservableSet;
class Trial;
struct InitialState;
struct SmallDemand;
struct Tangent;

/// The tangents of a gate; none if it does not depend on inputs.
using TangentsOf = std::function<std::span<const Tangent>(const Gate&)>;

/// How the gates change with the circuit's inputs, at one set of their values.
struct Derivatives {
  TangentsOf tangents_of;
  std::size_t num_parameters = 0;
};

/// What will be asked of a region's last state.
struct Demand {
  std::uint64_t shots = 0;
  bool probabilities = false;
  bool amplitudes = false;    ///< For `--state`, or to hand the state over.
  bool global_phase = false;  ///< The amplitudes must have the right global phase.
  /// Null, or those whose expectations are wanted, on the region's qubits, before the final measurements.
  std::shared_ptr<const ObservableSet> observables = nullptr;
  /// Set if the engine itself is to give the gradient of each expectation.
  std::shared_ptr<const Derivatives> gradient = nullptr;
  /// Null, or the amplitudes, density matrices and entropies that are wanted, on the region's qubits. The
  /// region then has one pure state before its final measurements.
  std::shared_ptr<const SmallDemand> small_outputs = nullptr;

  /// Shots follow only the branches that they happen to take.
  bool needs_every_branch() const { return probabilities || observables != nullptr; }
};

/// The most branches that a demand follows: shots can split no further than one to a branch.
inline double max_paths(const Demand& demand) {
  constexpr double for_exact_results = 1 << 20;
  return std::max(
      {1.0, static_cast<double>(demand.shots), demand.needs_every_branch() ? for_exact_results : 0});
}

/// The state that a region's gates act on.
enum class Start : std::uint8_t {
  Zero,        ///< |0...0>.
  Given,       ///< The caller's amplitudes.
  HandedOver,  ///< What other regions have made.
};

/// How often the dynamic operations of a region are run.
struct BranchCount {
  double paths = 1;  ///< See Region.
  double turns = 1;  ///< How many times Loops make one shot repeat an average operation.
};

/// A piece of a circuit that one engine runs, on qubits numbered from 0. It does `gates`, then `dynamic`,
/// then `measurements`. What the spans view must outlive any trial or program that is made of the region.
struct Region {
  std::uint32_t num_qubits = 0;
  std::uint32_t num_bits = 0;
  std::span<const Gate> gates = {};            ///< Straight-line, with every angle bound.
  std::span<const Operation> dynamic = {};     ///< Empty in a static circuit, unless it is `compact`.
  std::span<const Measure> measurements = {};  ///< The final ones. A qubit may appear more than once.
  std::span<const double> parameters = {};     ///< For the expressions left in `dynamic`.
  Demand demand = {};
  std::span<const Bit> hidden_bits = {};  ///< Those that no register reports.

  /// For estimates: the gates of `dynamic`, each once, and how many measurements and resets it has.
  /// An angle that depends on classical bits is replaced here by a value that is not special.
  std::span<const Gate> dynamic_gates = {};
  /// How many gates of one shot each of them stands for: loops repeat them, and a compact region lists a
  /// sample.
  double gate_weight = 1;
  double collapses = 0;
  /// How many times the shots, splitting at each branch, repeat an average operation of `dynamic`.
  double paths = 1;
  double loop_turns = 1;  ///< See BranchCount. `gate_weight` and `collapses` allow for it.
  bool compact = false;   ///< `dynamic` has a Repeat or PackedGates.
  bool noisy = false;     ///< `dynamic` has noise channels.

  Start start = Start::Zero;
  /// The amplitudes of a start other than zero. Estimates do without them.
  std::shared_ptr<const InitialState> initial = nullptr;
  /// Set if the engine has begun on the region in a trial. `gates` are then those that it has left.
  Trial* trial = nullptr;

  double num_dynamic_gates() const { return gate_weight * static_cast<double>(dynamic_gates.size()); }
  double num_gates() const { return static_cast<double>(gates.size()) + num_dynamic_gates(); }
};

}  // namespace psifos
