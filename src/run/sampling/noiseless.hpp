#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/sampling/circuit_forms.hpp"

namespace psifos {

class Sampler;

struct NoiselessValues {
  /// A bit for each of a row's, set where it is to be flipped. Empty if none is.
  std::vector<std::uint64_t> ones;
  std::optional<std::string> doubt =
      {};  ///< For the user, where a value could not be settled or may surprise.
};

/// Draws shots without noise, and keeps the bits that are 1 in all of them: see docs/sampling.md. A task that
/// gives flips takes one shot. `compiled` is the noisy circuit's sampler, if it has one.
NoiselessValues find_noiseless_values(const SamplingTask& task, const CircuitForms& noisy,
                                      const Sampler* compiled, const ShotWatch& watch);

/// Throws InputError unless every noiseless shot would give the flips the same distribution.
void require_reference_sample(const SamplingTask& task, const CircuitForms& forms);

}  // namespace psifos
