#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/sampling/circuit_forms.hpp"

namespace psifos {

struct NoiselessValues {
  /// A bit for each detector and observable, set where it is certain to be 1 without noise. Empty if none is.
  std::vector<std::uint64_t> ones;
  std::optional<std::string> doubt = {};  ///< Set if they were found with less than the usual care.
};

/// Draws shots without noise, and keeps the bits that are 1 in all of them: see docs/sampling.md. They depend
/// on the circuit alone, not on the seed, the engine that is named or the space.
NoiselessValues find_noiseless_values(const SamplingTask& task, const CircuitForms& noisy,
                                      const ShotWatch& watch);

}  // namespace psifos
