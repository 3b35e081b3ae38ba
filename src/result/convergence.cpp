#include "result/convergence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace psifos {

bool is_coarser(const Caps& one, const Caps& other) {
  // Zero wraps round to the largest.
  const auto fineness = [](const Caps& caps) {
    return std::tuple(caps.max_bond - 1, caps.max_terms - 1, -caps.cutoff);
  };
  return fineness(one) < fineness(other);
}

std::string flags_of(const Caps& caps) {
  std::string text;
  if (caps.max_bond > 0) text += fmt::format(" --max-bond {}", caps.max_bond);
  if (caps.cutoff > 0 || !caps.any()) text += fmt::format(" --cutoff {}", caps.cutoff);
  if (caps.max_terms > 0) text += fmt::format(" --max-terms {}", caps.max_terms);
  return text.substr(1);
}

Result with_convergence(std::vector<Result> runs, std::vector<Caps> unfinished) {
  const Result& finest = *std::ranges::max_element(runs, is_coarser, &Result::caps);
  Result result = finest;
  for (const Result& run : runs) {
    if (&run == &finest) continue;
    plan::Report times = run.plan;
    times.regions.clear();
    times.candidates.clear();
    times.notes.clear();
    plan::append(result.plan, times);
    result.seconds.plan += run.seconds.plan;
    result.seconds.execute += run.seconds.execute;
    result.seconds.total += run.seconds.total;
  }
  result.plan.notes.push_back(fmt::format("the times are of {} run{}, and the regions are those with {}",
                                          runs.size(), runs.size() == 1 ? "" : "s", flags_of(finest.caps)));
  for (const Caps& caps : unfinished)
    result.plan.notes.push_back(fmt::format("the run with {} did not fit the limits", flags_of(caps)));
  result.convergence = std::move(runs);
  result.unfinished = std::move(unfinished);
  return result;
}

}  // namespace psifos
