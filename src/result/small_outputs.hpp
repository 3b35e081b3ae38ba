#pragma once

#include <vector>

#include "circuit/matrix.hpp"
#include "result/expectation.hpp"
#include "result/shots.hpp"

/// What can be had of a state without its whole vector.
namespace psifos {

/// Distinct qubits, of which the first is the lowest bit of an index.
using Subsystem = std::vector<Qubit>;

/// What is wanted of the state before the final measurements. A subsystem of a region may have no qubits.
struct SmallDemand {
  ShotTable basis_states = {};  ///< Those whose amplitudes are wanted, with qubit i in bit i.
  std::vector<Subsystem> density_matrices = {};
  std::vector<Subsystem> entropies = {};

  bool has_amplitudes() const { return basis_states.shots() > 0; }
  bool has_subsystems() const { return !density_matrices.empty() || !entropies.empty(); }
};

/// An answer to each, in order.
struct SmallOutputs {
  std::vector<Complex> amplitudes = {};
  std::vector<Matrix> density_matrices = {};
  std::vector<double> entropies = {};  ///< Von Neumann's, in bits.
  /// In a result: the largest trace distance of a subsystem's state from the exact one.
  double error = 0;
  ErrorKind error_kind = ErrorKind::None;
};

}  // namespace psifos
