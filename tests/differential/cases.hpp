#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "circuit/circuit.hpp"
#include "support/reference.hpp"

namespace psifos::test {

/// A random circuit, and what the reference makes of it.
struct Case {
  std::string_view shape;
  Circuit circuit;
  std::vector<ReadoutError> readout;  ///< By qubit; empty without noise.
  std::vector<Observable> observables;

  Probabilities probabilities;
  std::vector<double> expectations;
  std::optional<StateVector> state;  ///< Unset if the circuit has none, or is too wide to hold it.
};

/// Consecutive seeds go through the shapes in turn. Most have up to `most_qubits` busy qubits.
Case draw_case(std::uint64_t seed, std::uint32_t most_qubits);

}  // namespace psifos::test
