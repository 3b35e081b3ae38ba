#pragma once

#include "engines/dense/batch/drafter.hpp"
#include "kernels/space_kind.hpp"

namespace psifos::dense::batch {

/// Cuts the steps into passes and stages. The code reads nothing yet, but has slots for so many observables.
kernels::batches::Code schedule(const Drafts& drafts, SpaceKind space, std::size_t observables, bool adjoint);

}  // namespace psifos::dense::batch
