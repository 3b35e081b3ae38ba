#pragma once

#include <span>
#include <vector>

#include "circuit/record/circuit.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"
#include "engines/stabilizer/phased_state.hpp"
#include "execute/state.hpp"

namespace psifos::near_clifford::tableaus {

/// A frame holds its Clifford C only up to a phase. This holds C|0...0> with that phase, which settles it.
/// Activating a coordinate leaves that state alone, so only the gates have to be followed.
class PhaseKeeper {
 public:
  explicit PhaseKeeper(std::uint32_t num_qubits) : origin_(num_qubits) {}

  void apply(std::span<const CliffordStep> steps) { origin_.apply(steps); }
  void multiply(Complex phase) { phase_ *= phase; }

  /// Of C (v x |0...0>). Each is a sum over the whole vector.
  std::vector<Complex> amplitudes(const HostFrame& frame, std::span<const kernels::tableau::Amplitude> vector,
                                  const ShotTable& basis_states, const StateContext& context) const;

  /// See `seconds_per_operation`.
  static double amplitude_operations(std::uint32_t num_qubits, std::uint32_t dimension);

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  stabilizer::PhasedState origin_;
  Complex phase_ = 1;
};

/// What the block must be multiplied by to equal the gate, of which record::append_gate made it.
Complex dropped_phase(const Gate& gate, const record::Block& block);

}  // namespace psifos::near_clifford::tableaus
