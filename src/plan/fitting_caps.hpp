#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"

namespace psifos::plan {

/// A setting under which a job fits its limits, however far its state would grow.
struct FittingCap {
  std::string_view flag;
  std::uint64_t value = 0;
  double seconds = 0;  ///< At the most, for the whole job.
};

/// For a group of `all` that has no plan, or has outgrown its own: the highest value of each cap that would
/// fit. Without a time limit, it is one that takes about a minute.
std::vector<FittingCap> fitting_caps(const Group& group, std::span<const Group> all, const Spaces& spaces);

}  // namespace psifos::plan
