#pragma once

#include <span>
#include <string>

#include "plan/plan.hpp"

namespace psifos::plan {

/// A sentence on what would give a plan to a group that has none. It names only changes that could.
/// `all` are the job's groups, which share its time.
std::string advice(const Group& group, std::span<const Group> all, const Spaces& spaces);

/// What to add to the message of a group whose state has grown past a limit in its run: the caps that would
/// fit.
std::string advice_after_stop(const Group& group, std::span<const Group> all, const Spaces& spaces);

}  // namespace psifos::plan
