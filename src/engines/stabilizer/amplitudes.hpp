#pragma once

#include <cstdint>

#include "engines/stabilizer/tableau.hpp"
#include "execute/state.hpp"

namespace psifos::stabilizer {

/// One nonzero amplitude's index and argument. A tableau fixes the ratios of all others to it, so following
/// it through a circuit keeps the global phase exactly.
struct Anchor {
  std::uint64_t index = 0;
  std::uint32_t eighths = 0;  ///< Of a turn.

  /// Both take the tableau as it is before the change.
  void follow_step(const Tableau& tableau, const CliffordStep& step);
  void follow_collapse(const Tableau& tableau, Qubit qubit, bool outcome);
};

/// The memory that streaming takes.
double stream_bytes(std::uint32_t num_qubits);

/// Some of the amplitudes that `stream_amplitudes` gives.
std::vector<Complex> amplitudes_at(const Tableau& tableau, const Anchor& anchor, Complex phase,
                                   const ShotTable& basis_states);

/// Streams the state vector that has the anchor, times `phase`.
void stream_amplitudes(const Tableau& tableau, const Anchor& anchor, Complex phase,
                       const StateContext& context, const AmplitudeSink& sink);

}  // namespace psifos::stabilizer
