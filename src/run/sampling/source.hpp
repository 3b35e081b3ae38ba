#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "circuit/circuit.hpp"
#include "circuit/record/circuit.hpp"

namespace psifos {

/// A circuit to sample. A Stim file has both members, and any other circuit only the first.
struct SamplingSource {
  /// Gives the circuit as every engine takes it. Its registers hold the measurements, in order.
  std::function<std::shared_ptr<const Circuit>()> general;
  std::shared_ptr<const record::Circuit> recorded = nullptr;
  std::vector<std::string> warnings = {};  ///< From reading it.
};

}  // namespace psifos
