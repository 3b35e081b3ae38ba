#pragma once

#include <cstdint>
#include <vector>

#include "engines/near_clifford/faults/model.hpp"

namespace psifos::near_clifford::faults {

/// Some first outcomes of a model's steps. See kernels::OutcomePath.
struct Path {
  static constexpr std::uint32_t longest = 64;

  std::uint64_t outcomes = 0;
  std::uint32_t length = 0;
  double chance = 1;
  SparseBits reported = {};  ///< What they flip.

  bool is_complete() const { return length == kernels::OutcomePath::complete; }
  bool can_grow() const { return length < longest; }
};

/// Simulates a model's steps on the host, for given signs.
class PathFinder {
 public:
  PathFinder(const Model& model, bool even_odds, Effort& effort);

  double seconds_to_extend() const { return operations_ * seconds_per_operation; }

  /// Goes on from a path with the likelier outcome each time. Returns paths that share out its chance: one
  /// for each outcome that was passed over, and last the one that was followed.
  std::vector<Path> extend(BitsView signs, const Path& begun);

 private:
  class Walk;

  const Model& model_;
  bool even_odds_;
  Effort& effort_;
  KernelSteps steps_;
  double operations_;
  std::vector<kernels::ActiveVector<double>::Amplitude> vector_;
};

}  // namespace psifos::near_clifford::faults
