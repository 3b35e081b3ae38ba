#pragma once

#include <span>

#include "circuit/gate.hpp"
#include "engines/dense/batch/drafter.hpp"

namespace psifos::dense::batch {

/// Drafts a gate, up to a global phase. `angles` replace its own, unless there are none. Returns false for a
/// gate that a batch cannot take, which leaves the drafter of no use.
[[nodiscard]] bool draft_gate(Drafter& drafter, const Gate& gate, std::span<const AffineAngle> angles = {});

}  // namespace psifos::dense::batch
