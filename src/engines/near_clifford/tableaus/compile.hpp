#pragma once

#include <memory>

#include "circuit/record/circuit.hpp"
#include "execute/sampler.hpp"

namespace psifos::near_clifford {

/// A sampler that gives each shot a tableau and an active state of its own, so that conditional operations
/// cost only what they do. Throws LimitError if the circuit tracks a Pauli, or is past the request's limits.
std::unique_ptr<Sampler> compile_tableaus(const record::Circuit& circuit, const SamplerRequest& request);

}  // namespace psifos::near_clifford
