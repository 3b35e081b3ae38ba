#pragma once

#include "engines/dense/dense.hpp"

namespace psifos::dense {

/// The density matrix of some of a state's qubits, with trace 1. It reads the state once, a piece at a time.
Matrix reduced_matrix(StateVector& state, int num_qubits, std::span<const Qubit> qubits,
                      const StateContext& context);

}  // namespace psifos::dense
