#pragma once

#include <optional>
#include <vector>

#include "formats/stim/instruction_set.hpp"
#include "formats/stim/scanner.hpp"

namespace psifos::stim {

/// A gate that Tsim has written as a tag on one that Stim accepts: S[T], I[R_Z(theta=0.3*pi)].
struct TaggedGate {
  Named gate;
  std::vector<double> arguments = {};
};

/// Reads the tag of `carrier`, from its '['. A tag that names no gate has no effect.
std::optional<TaggedGate> read_tag(Scanner& scanner, const Named& carrier);

}  // namespace psifos::stim
