#pragma once

#include <memory>

#include "engines/stabilizer/frames/formulas.hpp"
#include "execute/sampler.hpp"

namespace psifos::stabilizer {

/// A sampler whose shots are Pauli frames beside one reference run. Throws LimitError, with the reason,
/// unless every gate is Clifford and every conditional one a Pauli. One with formulas runs only on the host.
std::unique_ptr<Sampler> compile_frames(const record::Circuit& circuit, const SamplerRequest& request,
                                        Formulas formulas = {});

}  // namespace psifos::stabilizer
