#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "base/random.hpp"
#include "circuit/gate.hpp"
#include "circuit/matrix.hpp"
#include "circuit/pauli.hpp"
#include "kernels/module.hpp"
#include "kernels/space_kind.hpp"
#include "psifos/batching.hpp"
#include "psifos/precision.hpp"
#include "result/shots.hpp"
#include "result/truncation.hpp"

namespace psifos {

struct Channel;
class Saveable;

/// Where and under which limits a state lives. The modules outlive it.
struct StateContext {
  kernels::Module* host = nullptr;   ///< Owns the host's threads.
  kernels::Module* space = nullptr;  ///< Runs the kernels: `host`, or a GPU's module.
  Precision precision = Precision::Double;
  int threads = 1;
  std::uint64_t cache_bytes = 1 << 20;  ///< One core's L2 cache.
  std::uint64_t memory_limit = UINT64_MAX;
  double tolerance = 0;
  Caps caps = {};
  /// Called at least every 0.1 s of work, from the calling thread, with the number of gates finished
  /// since the last call. It throws to stop the run.
  std::function<void(double gates)> tick = [](double) {};
  Batching batching = Batching::Auto;

  SpaceKind space_kind() const { return space == host ? SpaceKind::Cpu : SpaceKind::Gpu; }
};

/// The shots to draw. Shot s uses draws `first_draw` onwards of `random`, and no others.
struct ShotRequest {
  RandomStream random;
  std::span<const std::uint64_t> shots;
  std::uint64_t first_draw = 0;
};

/// Receives an outcome, with the i-th requested qubit in bit i, and its probability.
using OutcomeSink = std::function<void(std::span<const std::uint64_t> outcome, double probability)>;

/// Receives the next amplitudes of a state vector. Qubit 0 is the lowest bit of an index.
using AmplitudeSink = std::function<void(std::span<const Complex>)>;

/// Streams every amplitude of a state in order, and may be called once.
using AmplitudeSource = std::function<void(const AmplitudeSink&)>;

/// Where a trial stops. Both are totals since the state was made, so that stopping points repeat.
struct Budget {
  double operations = 0;  ///< See `seconds_per_operation`. Never measured by a clock.
  double bytes = 0;
};

/// The bytes of a state vector, as a real number because it may exceed every integer type.
inline double state_vector_bytes(std::uint32_t num_qubits, Precision precision) {
  return std::ldexp(precision == Precision::Single ? 8.0 : 16.0,
                    static_cast<int>(std::min(num_qubits, 4096U)));
}

/// A quantum state in one engine's form. Engines may defer work, so even queries are not const.
class State {
 public:
  virtual ~State() = default;

  /// Applies gates whose angles all hold values.
  virtual void apply(std::span<const Gate> gates) = 0;

  /// Whether it is a density matrix, on which channels and resets act without branching.
  virtual bool holds_mixtures() const { return false; }

  virtual void apply_channel(const Channel& /*channel*/) {
    throw std::logic_error("this state holds no mixture");
  }

  /// Does the work that was deferred, as `clone` would. Where that happens decides how results round.
  virtual void flush() {}

  /// Applies gates until the next step would take `operations()` or `bytes()` well past the budget, and
  /// returns what is left to apply, in order; nothing once all is done. What is left may be reordered or
  /// fused, global phase kept. Only engines that grow need to stop early.
  virtual std::vector<Gate> advance(std::span<const Gate> gates, const Budget& /*budget*/) {
    apply(gates);
    return {};
  }

  /// The work done so far by an engine that grows, the same on any number of threads. A clone inherits it.
  virtual double operations() const { return 0; }

  /// Exactly 0 or 1 where the outcome is certain but for rounding.
  virtual double probability_of_one(Qubit qubit) = 0;

  /// Projects on an outcome whose probability is not zero, and renormalises.
  virtual void collapse(Qubit qubit, bool outcome, double probability) = 0;

  /// Draws joint outcomes of distinct qubits: a row per shot, with `qubits[i]` in bit i.
  virtual ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) = 0;

  /// Reports each outcome of distinct qubits that is not zero but for rounding, in any order.
  virtual void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) = 0;

  /// Streams the whole state vector in order, global phase included, in pieces of a few megabytes.
  virtual void amplitudes(const AmplitudeSink& sink) = 0;

  /// The expectation of each string, in order.
  virtual std::vector<double> expectations(std::span<const PauliString> strings) = 0;

  /// The amplitude of each basis state, global phase included. A row has qubit i in bit i.
  virtual std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states);

  /// Of distinct qubits, of which the first is the lowest bit of an index.
  virtual Matrix reduced_density_matrix(std::span<const Qubit> qubits);

  /// The eigenvalues of that matrix, in any order. Those that are zero may be left out.
  virtual std::vector<double> schmidt_weights(std::span<const Qubit> qubits);

  /// Von Neumann's entropy of those weights, in bits.
  virtual double entropy(std::span<const Qubit> qubits);

  virtual std::unique_ptr<State> clone() = 0;

  /// Takes a state that grows from where its trial ran to the space and the limits of its run.
  virtual void move_to(const StateContext& /*context*/) {}

  /// The memory that a clone would take.
  virtual std::uint64_t bytes() const = 0;

  /// A bound on the 2-norm distance from the exact state; zero unless something was truncated.
  virtual double truncation_error() const { return 0; }
  virtual Truncation truncation() const { return {}; }

  /// What a checkpoint needs of the state; null if its engine cannot save it.
  virtual Saveable* saveable() { return nullptr; }
};

}  // namespace psifos
