#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plan/plan.hpp"

namespace psifos::plan {
namespace {

/// Candidates are listed for this many groups, the widest; a circuit may have thousands.
constexpr std::size_t max_groups_listed = 8;

/// Appends a stage's regions after those of its inputs, and returns where they stand.
std::vector<std::size_t> add_regions(const Stage& stage, std::size_t group, const Spaces& spaces,
                                     std::vector<RegionReport>& regions) {
  RegionReport region;
  for (const Stage& input : stage.inputs) {
    const std::vector<std::size_t> added = add_regions(input, group, spaces, regions);
    region.after.insert(region.after.end(), added.begin(), added.end());
  }
  const Estimate& estimate = stage.estimate();
  region.group = group;
  region.engine = stage.engine->name();

  std::vector<Piece> pieces = estimate.pieces;
  for (Piece& piece : pieces) {
    for (Qubit& qubit : piece.qubits) qubit = stage.part->qubits[qubit];
  }
  if (pieces.empty()) pieces.push_back({stage.part->qubits, stage.num_gates(), stage.placement.kind});

  // A trial's work was done while planning, but belongs to its region.
  const double trial_seconds = stage.trial ? stage.trial->operations() * seconds_per_operation : 0;
  const double seconds =
      stage.placed().likely_seconds() + trial_seconds * spaces.correction(*stage.engine, Purpose::Predict);
  const double share = 1 / static_cast<double>(pieces.size());
  std::vector<std::size_t> added;
  for (Piece& piece : pieces) {
    region.qubits = std::move(piece.qubits);
    region.gates = piece.gates;
    const bool left_behind = piece.space != stage.placement.kind;
    region.reason =
        fmt::format("{}; {}", estimate.reason,
                    left_behind ? "on the CPU: this part is too small to gain from a GPU" : stage.why_space);
    region.backend = names_of(piece.space).backend;
    const bool uses_kernels = !stage.predicted.front().host_only || grows_in_kernels(*stage.engine);
    region.space = uses_kernels ? spaces.space_name(piece.space) : "Host";
    region.estimated_seconds = share * seconds;
    if (stage.actual_seconds) {
      region.actual_seconds =
          share * (*stage.actual_seconds + (stage.trial ? stage.trial->clock_seconds() : 0));
    }
    added.push_back(regions.size());
    regions.push_back(region);
  }
  return added;
}

const char* strategy_of(std::span<const Group> groups) {
  if (groups.size() > 1) return "factorized";
  const Stage& stage = groups.front().stage();
  if (!stage.inputs.empty()) return "staged";
  return stage.estimate().pieces.empty() ? "single" : "cut";
}

/// Gives the report the top of its range, and a note for each kind of doubt.
void add_upper_estimates(std::span<const Group> groups, std::uint64_t host_memory, Report& report) {
  for (const Group& group : groups) {
    for_each_stage(group.stage(), [&](const Stage& stage) {
      if (!stage.upper) return;
      const double more = std::max(
          stage.upper->time_factor * stage.estimate().seconds - stage.placed().likely_seconds(), 0.0);
      report.most_seconds = std::min(report.most_seconds.value_or(report.estimated_seconds) + more,
                                     std::max(hopeless_seconds, report.estimated_seconds));
      report.most_host_bytes =
          std::max(report.most_host_bytes.value_or(report.host_bytes),
                   static_cast<double>(host_memory - group.host_memory) + stage.upper->host_bytes);
      if (std::ranges::count(report.notes, stage.upper->doubt) == 0)
        report.notes.push_back(stage.upper->doubt);
    });
  }
}

/// Says once for each engine that it would have used the GPU, but for what this node lacks.
void add_notes_on_libraries(std::span<const Group> groups, const Spaces& spaces,
                            std::vector<std::string>& notes) {
  if (spaces.card() == nullptr) return;
  for (const Group& group : groups) {
    for_each_stage(group.stage(), [&](const Stage& stage) {
      if (!grows_in_kernels(*stage.engine)) return;
      const std::string& lack = quote_on(stage.predicted, SpaceKind::Gpu)->estimate.obstacle;
      if (lack.empty()) return;
      std::string note = fmt::format("the {} engine runs on the CPU: {}", stage.engine->name(), lack);
      if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
    });
  }
}

void add_note_on_rounding(std::span<const Group> groups, std::vector<std::string>& notes) {
  Rounding all;
  for (const Group& group : groups)
    all = {all.gates + group.rounding.gates, all.error + group.rounding.error};
  if (all.gates == 0) return;
  notes.push_back(fmt::format(
      "gates rounded to multiples of pi/2, as --tolerance allows: {}, which move the state by at most {:.3g}",
      all.gates, all.error));
}

}  // namespace

std::vector<CandidateReport> Plan::candidates_of(const Group& group) const {
  std::vector<CandidateReport> reports;
  for (const Candidate& candidate : group.choice.candidates) {
    for (const SpaceKind kind : spaces_of(*candidate.engine)) {
      CandidateReport& report = reports.emplace_back();
      report.group = group.number;
      report.engine = candidate.engine->name();
      report.after = candidate.after;
      report.backend = names_of(kind).backend;
      report.reason = candidate.refusal.value_or("");
      const Quote* quoted = quote_on(candidate.quotes, kind);
      if (quoted == nullptr) continue;

      const auto& [placement, estimate, host_only, growth_seconds] = *quoted;
      std::optional<std::string> found =
          spaces_.obstacle(*candidate.engine, estimate, placement, group.host_memory, host_only);
      if (!found && kind == SpaceKind::Gpu && !spaces_.gpu_probed())
        found = fmt::format("{} was not started, since the job would not gain", names_of(kind).runtime);
      report.feasible = !found;
      report.chosen = candidate.chosen && group.stage().placement.kind == kind;
      report.reason = found.value_or(estimate.reason);
      report.estimated_seconds =
          estimate.seconds + growth_seconds + spaces_.start_seconds(kind, Purpose::Predict);
      report.bytes = estimate.bytes[placement.state_pool()];
    }
  }
  return reports;
}

Report Plan::report() const {
  Report report;
  report.strategy = in_cones_ ? "cones" : strategy_of(groups_);
  report.calibrated = spaces_.calibration().has_value();
  report.notes = notes_;
  add_note_on_rounding(groups_, report.notes);
  add_notes_on_libraries(groups_, spaces_, report.notes);
  if (groups_.size() > max_groups_listed) {
    report.notes.push_back(fmt::format("candidates are listed for the {} widest of {} groups",
                                       max_groups_listed, groups_.size()));
  }

  std::vector<std::size_t> order(groups_.size());
  for (std::size_t index = 0; index < groups_.size(); ++index) order[groups_[index].number] = index;
  bool gpu = false;
  for (const std::size_t index : order) {
    const Group& group = groups_[index];
    add_regions(group.stage(), group.number, spaces_, report.regions);
    if (index + max_groups_listed >= groups_.size()) {
      for (CandidateReport& candidate : candidates_of(group))
        report.candidates.push_back(std::move(candidate));
    }
    const auto held_elsewhere = static_cast<double>(spaces_.host_memory() - group.host_memory);
    for_each_stage(group.stage(), [&](const Stage& stage) {
      report.host_bytes = std::max(report.host_bytes, held_elsewhere + stage.estimate().bytes.host);
      report.device_bytes = std::max(report.device_bytes, stage.estimate().bytes.device);
    });
    gpu = gpu || group.uses_gpu();
  }

  report.estimated_seconds = gpu ? spaces_.start_seconds(SpaceKind::Gpu, Purpose::Predict) : 0;
  for (const RegionReport& region : report.regions) {
    report.estimated_seconds += region.estimated_seconds;
    if (region.actual_seconds)
      report.actual_seconds = report.actual_seconds.value_or(0) + *region.actual_seconds;
  }
  if (report.actual_seconds) *report.actual_seconds += spaces_.seconds_starting_gpu();
  add_upper_estimates(groups_, spaces_.host_memory(), report);
  if (spaces_.described()) report.allocation = allocation_for(report, spaces_.threads());
  return report;
}

}  // namespace psifos::plan
