#include "plan/fitting_caps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plan/capped_cost.hpp"

namespace psifos::plan {
namespace {

/// A first try should not take long, but the lowest cap is worth naming even if it takes a day.
constexpr double patient_seconds = 60;
constexpr double longest_seconds = 86400;
/// Of each limit. The rest is for trials, and for what estimates miss.
constexpr double share_of_limits = 0.5;

struct SizeCap {
  Cap cap;
  std::string_view flag;
  std::uint64_t Caps::*member;
  std::uint64_t lowest;
};

constexpr std::array size_caps{SizeCap{Cap::MaxBond, "--max-bond", &Caps::max_bond, 2},
                               SizeCap{Cap::MaxTerms, "--max-terms", &Caps::max_terms, 1000}};

/// No cap shortens a list of every amplitude or outcome.
bool has_endless_output(const Group& group) {
  constexpr double bytes_per_outcome = 48;
  const Part& part = *group.part;
  const double outcomes = std::exp2(std::min<std::size_t>(part.measurements.size(), part.num_qubits()));
  return part.demand.probabilities && !part.noisy &&
         outcomes * bytes_per_outcome > static_cast<double>(group.host_memory);
}

/// On the best space that is known to be there; infinite if none has room.
double capped_seconds(const Engine& engine, const Group& group, std::uint64_t host_memory, const Caps& caps,
                      const Spaces& spaces) {
  const Stage stage{.part = group.part, .engine = &engine, .host_memory = host_memory};
  double seconds = HUGE_VAL;
  for (Quote& quoted : quotes_at_caps(stage, caps, Purpose::Predict, spaces)) {
    const SpaceKind kind = quoted.placement.kind;
    quoted.estimate.bytes[quoted.placement.state_pool()] /= share_of_limits;
    if ((kind == SpaceKind::Gpu && spaces.card() == nullptr) || obstacle(stage, quoted, spaces)) continue;
    seconds = std::min(seconds, quoted.estimate.seconds + spaces.start_seconds(kind, Purpose::Predict));
  }
  return seconds;
}

/// The groups that come after a refused one have not been planned, and are taken to need the cap too.
double job_seconds(const Engine& engine, const Group& refused, std::span<const Group> all, const Caps& caps,
                   const Spaces& spaces) {
  double seconds = 0;
  for (const Group& group : all) {
    if (group.done) continue;
    if (group.choice.stage && &group != &refused) {
      if (!group.stage().predicted.empty()) seconds += group.stage().predicted.front().estimate.seconds;
    } else if (!engine.refusal(group.part->region())) {
      seconds += capped_seconds(engine, group, refused.host_memory, caps, spaces);
    }
  }
  return seconds;
}

std::optional<FittingCap> highest_fitting(const SizeCap& kind, const Engine& engine, const Group& group,
                                          std::span<const Group> all, const Spaces& spaces) {
  constexpr std::uint64_t highest = std::uint64_t{1} << 40;
  Caps caps = spaces.caps();
  const std::uint64_t given = caps.*kind.member > 0 ? caps.*kind.member : highest;
  const std::optional<double> limit = spaces.time_for_plan();
  std::optional<FittingCap> found;
  for (std::uint64_t value = kind.lowest; value < given; value *= 2) {
    caps.*kind.member = value;
    const double seconds = job_seconds(engine, group, all, caps, spaces);
    const double allowed = limit ? share_of_limits * *limit : found ? patient_seconds : longest_seconds;
    // A cap that costs no more than the one before is above all that the state can reach.
    if (!(seconds <= allowed) || (found && seconds <= found->seconds)) break;
    found = {kind.flag, value, seconds};
  }
  return found;
}

}  // namespace

std::vector<FittingCap> fitting_caps(const Group& group, std::span<const Group> all, const Spaces& spaces) {
  std::vector<FittingCap> found;
  if (has_endless_output(group)) return found;
  for (const Candidate& candidate : group.choice.candidates) {
    const Engine& engine = *candidate.engine;
    if (candidate.hopeless == Hopeless::Branches || engine.refusal(group.part->region())) continue;
    for (const SizeCap& kind : size_caps) {
      if (!engine.repertoire().caps.contains(kind.cap)) continue;
      if (const auto cap = highest_fitting(kind, engine, group, all, spaces)) found.push_back(*cap);
    }
  }
  return found;
}

}  // namespace psifos::plan
