#pragma once

#include <memory>
#include <variant>

#include "circuit/circuit.hpp"
#include "formats/stim/stim.hpp"

namespace psifos {

/// A circuit to sample. Only a Stim program has detectors.
using SamplingSource = std::variant<std::shared_ptr<const Circuit>, stim::Program>;

}  // namespace psifos
