#pragma once

#include <algorithm>
#include <cmath>

#include "execute/state.hpp"
#include "result/small_outputs.hpp"

namespace psifos {

/// Of a pure state.
inline SmallOutputs read_small_outputs(State& state, const SmallDemand& demand) {
  SmallOutputs found;
  if (demand.has_amplitudes()) found.amplitudes = state.chosen_amplitudes(demand.basis_states);
  for (const Subsystem& qubits : demand.density_matrices)
    found.density_matrices.push_back(qubits.empty() ? Matrix(1, {1}) : state.reduced_density_matrix(qubits));
  for (const Subsystem& qubits : demand.entropies)
    found.entropies.push_back(qubits.empty() ? 0 : state.entropy(qubits));
  return found;
}

/// Adds up what density matrices take beyond the reading of a state, for an engine's estimate.
struct MatrixCosts {
  double operations = 0;
  double bytes = 0;

  /// The result has a copy of its own.
  void add_matrix(double rows) {
    operations += 20 * rows * rows;
    bytes += 2 * sizeof(Complex) * rows * rows;
  }

  void add_spectrum(double rows) {
    operations += rows * rows * (rows + 100);
    bytes = std::max(bytes, 3 * sizeof(Complex) * rows * rows);
  }
};

}  // namespace psifos
