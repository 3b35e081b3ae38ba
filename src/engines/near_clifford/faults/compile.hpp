#pragma once

#include <memory>

#include "execute/sampler.hpp"

namespace psifos::near_clifford {

/// A sampler that looks up what each fault does, and simulates only what the rotations add to that. Its
/// tables grow with the turns of a loop. Throws LimitError if they or the active state would be too large.
std::unique_ptr<Sampler> compile_faults(const record::Circuit& circuit, const SamplerRequest& request);

}  // namespace psifos::near_clifford
