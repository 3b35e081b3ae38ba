#pragma once

#include <cmath>
#include <optional>

#include "plan/stage.hpp"

/// The top of a stage's range, where its estimate rests on a guess. The stages must have their predictions.
namespace psifos::plan {

/// Work grows faster than memory: a bond's cube against its square.
inline double work_for_growth(double growth) {
  return std::pow(growth, 1.5);
}

/// For a stage whose trial stopped early: if the state goes on growing, until the memory is full, it
/// reaches its cap, or the `successor`, which may be null, takes over.
UpperEstimate upper_for_growth(const Stage& stage, const Stage* successor, const Spaces& spaces);

/// If the stage has as many branches and turns as `most`. Unset if that makes little difference.
std::optional<UpperEstimate> upper_for_branches(const Stage& stage, const BranchCount& most,
                                                const Spaces& spaces);

}  // namespace psifos::plan
