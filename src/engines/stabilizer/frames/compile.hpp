#pragma once

#include <memory>

#include "execute/sampler.hpp"

namespace psifos::stabilizer {

/// A sampler whose shots are Pauli frames beside one reference run. Throws LimitError, with the reason,
/// unless every gate is Clifford and every conditional one a Pauli.
std::unique_ptr<Sampler> compile_frames(const record::Circuit& circuit, const SamplerRequest& request);

}  // namespace psifos::stabilizer
