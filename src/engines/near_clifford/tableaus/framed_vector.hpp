#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/clifford.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"
#include "engines/near_clifford/tableaus/phase_keeper.hpp"
#include "execute/state.hpp"

namespace psifos::near_clifford::tableaus {

using kernels::tableau::ActivePauli;
using kernels::tableau::Amplitude;

/// A smaller probability is zero but for rounding.
constexpr double impossible = 1e-24;

/// Multiplies a vector by `kept` + `factor` P, where P is no scalar.
void mix(const StateContext& context, std::span<Amplitude> vector, ActivePauli pauli, double kept,
         Amplitude factor);

/// A Clifford frame times a unit vector on its active coordinates, and a squared norm. See
/// kernels::tableau::Frame.
class FramedVector {
 public:
  /// A *dry* one has no vector, and shows only the dimensions and the work.
  enum class Kind : std::uint8_t { Full, Dry };

  FramedVector(std::uint32_t num_qubits, StateContext context, Kind kind, bool keeps_phase = false);

  /// Its angles must hold values.
  void apply(const Gate& gate);

  /// For one that keeps the global phase, and that no outcome has changed.
  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) const;

  /// That the Pauli has the eigenvalue -1.
  double chance_of_one(const PauliString& string);

  /// Keeps the norm, and returns the outcome's chance. If that is zero, nothing changes.
  double project(const PauliString& string, bool outcome);

  /// Not divided by the squared norm.
  double expectation(const PauliString& string);

  /// For a dry one that stands for many shots: every control that is certain is taken to hold from now on.
  void forget_signs() { knows_signs_ = false; }

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

  const StateContext& context() const { return context_; }
  const HostFrame& frame() const { return frame_; }
  std::span<const Amplitude> amplitudes() const { return amplitudes_; }

  std::uint32_t peak_dimension() const { return peak_dimension_; }
  double operations() const { return operations_ + vector_operations_; }
  double vector_operations() const { return vector_operations_; }
  double bytes() const;

  /// Throws LimitError unless it fits beside `more_bytes`.
  void require_room(double more_bytes) const;

 private:
  void apply_steps(std::span<const CliffordStep> steps);
  bool apply_as_rotations(const Gate& gate);
  bool apply_as_projection(const Gate& gate);
  void apply_as_sum(const Gate& gate);
  void rotate(const PauliString& axis, double angle);

  void take(const PauliRows& pauli);

  /// Takes the Pauli, and activates a coordinate if it flips a dormant one.
  void expose(const PauliRows& pauli);

  /// Of the Pauli in hand, which flips nothing dormant. They add up to 1.
  kernels::tableau::Weights weigh();

  void normalise();
  void forget_phase();

  /// Counts the work of passes over the vector, and returns whether there is one.
  bool begin_passes(double passes);

  StateContext context_;
  Kind kind_;
  HostFrame frame_;
  bool keeps_phase_;
  std::optional<PhaseKeeper> phase_;  ///< A dry one only counts its work.
  std::vector<Amplitude> amplitudes_{{1, 0}};
  double squared_norm_ = 1;
  bool knows_signs_ = true;
  std::uint32_t peak_dimension_ = 0;
  double operations_ = 0;  ///< All but the passes over the vector.
  double vector_operations_ = 0;
  CliffordCircuit scratch_;
};

}  // namespace psifos::near_clifford::tableaus
