#pragma once

#include <string>
#include <string_view>

#include "base/deadline.hpp"
#include "circuit/circuit.hpp"
#include "psifos/limits.hpp"

/// qsim's circuit format: see docs/qsim.md.
namespace psifos::qsim {

/// Reads UTF-8 or UTF-16. Throws InputError with the place, the line and the rule broken, and LimitError at
/// the deadline.
Circuit parse(std::string_view text, const std::string& name, const Limits& limits = {},
              const Deadline& deadline = {});

}  // namespace psifos::qsim
