#pragma once

#include <cstdint>

#include "circuit/record/circuit.hpp"

namespace psifos::record {

/// What one shot of a circuit holds, with every turn of a Repeat and every conditional body counted.
struct Census {
  double records = 0;
  double detectors = 0;
  std::uint32_t observables = 0;
  std::uint64_t longest_lookback = 0;

  double clifford_steps = 0;
  double rotations = 0;
  double measurements = 0;
  double resets = 0;
  double classical_terms = 0;  ///< The bits that parities read.
  double noise_sites = 0;      ///< Groups of a PauliNoise, Mixtures, and measurements that may be misread.
  double noise_outcomes = 0;   ///< The errors that those sites can bring.
  double expected_faults = 0;
  /// Of the steps, rotations, measurements and resets, those in a When or a Mixture that are not Paulis.
  double conditional_operations = 0;
  bool tracks_paulis = false;  ///< See ObservablePart::tracked.

  double row_bits(RowKind kind) const {
    return kind == RowKind::Measurements ? records : detectors + observables;
  }
};

/// It visits the body of a Repeat once.
Census census_of(const Circuit& circuit);

/// The circuit with no error and no misreading. Heralds are still recorded, as 0.
Circuit without_noise(const Circuit& circuit);

}  // namespace psifos::record
