#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/proposals.hpp"

namespace psifos::plan {

/// A way of running a part that the search looked at.
struct Candidate {
  const Engine* engine = nullptr;
  std::string after = {};  ///< See CandidateReport.
  Quotes quotes = {};      ///< Predicted, with the time of what runs before; none if it is refused.
  std::optional<std::string> refusal = {};
  Hopeless hopeless = Hopeless::No;
  bool chosen = false;
};

struct Choice {
  std::optional<Stage> stage;               ///< Unset if nothing fits. Its spaces are yet to be chosen.
  double seconds = 0;                       ///< At the rates that chose it.
  double sure_seconds = HUGE_VAL;           ///< Infinite if it rests on a state whose growth nothing bounds.
  std::optional<double> runner_up_seconds;  ///< Of the best way that ends in another engine.
  std::vector<Candidate> candidates;
};

/// Engines that have failed on a part, with the reason.
using Exclusions = std::map<const Engine*, std::string>;

/// Finds the fastest engine, or sequence of engines, for one part. It probes the GPU only if the fastest way
/// would use it. `ceiling` is the time of an alternative, and bounds the trials as a way's own would.
Choice choose(const std::shared_ptr<const Part>& part, std::uint64_t host_memory, const Exclusions& excluded,
              Spaces& spaces, double ceiling = HUGE_VAL);

}  // namespace psifos::plan
