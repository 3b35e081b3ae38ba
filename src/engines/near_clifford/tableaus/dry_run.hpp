#pragma once

#include <cstdint>
#include <span>

#include "circuit/record/census.hpp"
#include "execute/sampler.hpp"

namespace psifos::near_clifford::tableaus {

struct DryRun {
  /// No shot passes it. It is exact if only Paulis are conditional, unless a loop is very long.
  std::uint32_t largest_dimension = 0;
  double amplitudes = 0;   ///< That a shot's passes over its vector visit, at most.
  double reflections = 0;  ///< About how often a shot calls Frame::reflect,
  double activations = 0;  ///< and Frame::activate or Frame::retire.
  double operations = 0;   ///< Of the dry run itself.
};

/// Follows a frame on `num_qubits` with no vector and no outcomes. `numbers` gives the frame's qubit for each
/// that the circuit uses. It stops as soon as the bound passes `largest_dimension`.
DryRun dry_run(const record::Circuit& circuit, const record::Census& census, std::span<const Qubit> numbers,
               std::uint32_t num_qubits, const SamplerRequest& request);

}  // namespace psifos::near_clifford::tableaus
