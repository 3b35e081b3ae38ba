#include "execute/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/stopwatch.hpp"
#include "base/units.hpp"

namespace psifos {

void Trial::step(double operations) {
  const Stopwatch stopwatch;
  if (milestones_.empty())
    milestones_.push_back({{}, all_steps(), std::max(static_cast<double>(bytes()), 1.0)});
  work({.operations = operations, .bytes = max_bytes_});
  clock_seconds_ += stopwatch.seconds();
}

const Trial::Milestone* Trial::before_growth() const {
  constexpr double clear_growth = 4;
  if (milestones_.size() < 2 || milestones_.back().gates_left == 0) return nullptr;
  // Every state grows from its start, so that tells only of one that has since found no room to go on.
  const bool is_stuck = milestones_.back().gates_left == milestones_.rbegin()[1].gates_left;
  const auto end = milestones_.rend() - (is_stuck ? 0 : 1);
  const auto earlier = std::find_if(milestones_.rbegin(), end, [&](const Milestone& milestone) {
    return milestone.bytes * clear_growth <= milestones_.back().bytes;
  });
  return earlier == end ? nullptr : &*earlier;
}

double Trial::growth_to_come() const {
  const Milestone* earlier = before_growth();
  if (earlier == nullptr) return 1;
  const Milestone& last = milestones_.back();
  const double span = std::max(earlier->gates_left - last.gates_left, 1.0);
  const double done = std::max(all_steps() - last.gates_left, span + 1);
  // A power law through the two points, which grows more slowly than the exponential that is feared.
  const double exponent = std::log(last.bytes / earlier->bytes) / std::log(done / (done - span));
  return std::max(std::pow(1 + last.gates_left / done, exponent), forecast_bytes() / last.bytes);
}

std::optional<std::string> Trial::runaway_growth(double memory) const {
  constexpr double margin = 16;
  const Milestone* earlier = before_growth();
  if (earlier == nullptr) return std::nullopt;
  const Milestone& last = milestones_.back();
  if (!(last.bytes * growth_to_come() > margin * memory)) return std::nullopt;
  return fmt::format("in its trial the state grew from {} to {} within {} gates, with {} gates still to go",
                     format_bytes(earlier->bytes), format_bytes(last.bytes),
                     std::max(earlier->gates_left - last.gates_left, 1.0), last.gates_left);
}

}  // namespace psifos
