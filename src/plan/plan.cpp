#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/final_limit_error.hpp"
#include "base/units.hpp"
#include "circuit/nesting.hpp"
#include "circuit/unrolling.hpp"
#include "engines/registry.hpp"
#include "machine/profiling.hpp"
#include "plan/place.hpp"
#include "plan/remedies.hpp"
#include "plan/rough_cost.hpp"
#include "psifos/errors.hpp"
#include "result/shard_range.hpp"

namespace psifos::plan {
namespace {

/// The rows of classical memory, the rows that an engine draws and the shots' numbers; and room to sort and
/// search for the shots that are drawn at one time.
double bytes_for_shots(std::uint64_t shots, std::uint32_t num_bits) {
  constexpr std::uint64_t drawn_at_once = 1 << 20;
  constexpr std::uint64_t bytes_to_draw = 60;
  return static_cast<double>(shots) * static_cast<double>(2 * words_for(num_bits) + 1) *
             sizeof(std::uint64_t) +
         static_cast<double>(std::min(shots, drawn_at_once) * bytes_to_draw);
}

/// `reported` is by the circuit's bits.
void find_hidden_bits(Part& part, const std::vector<bool>& reported) {
  if (part.dynamic.empty() || !part.demand.needs_every_branch()) return;
  for (Bit bit = 0; bit < part.num_bits; ++bit) {
    const bool shows = part.bits.empty() ? bit < reported.size() && reported[bit]
                                         : bit < part.bits.size() && reported[part.bits[bit]];
    if (!shows) part.hidden_bits.push_back(bit);
  }
}

/// A trial's state is held until its group runs. So the widest group is planned first and run last.
std::vector<Group> groups_of(std::vector<Part> parts, const Demand& demand,
                             const std::vector<bool>& reported) {
  std::vector<Group> groups;
  for (Part& part : parts) {
    summarize(part);
    find_hidden_bits(part, reported);
    part.demand.gradient = demand.gradient;
    groups.push_back({.number = groups.size(), .part = std::make_shared<Part>(std::move(part))});
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.part->num_qubits(); });
  return groups;
}

RoughCost rough_cost_of(std::span<const Group> groups, std::uint64_t memory, const Spaces& spaces) {
  RoughCost total;
  for (const Group& group : groups) {
    const RoughCost cost = rough_cost(*group.part, memory, spaces);
    total.seconds += cost.seconds;
    total.fitting_seconds += cost.fitting_seconds;
  }
  return total;
}

bool all_planned(std::span<const Group> groups) {
  return std::ranges::all_of(groups, [](const Group& group) { return group.choice.stage.has_value(); });
}

std::uint64_t bytes_held(const Stage& root) {
  std::uint64_t bytes = 0;
  for_each_stage(root, [&](const Stage& stage) { bytes += stage.trial ? stage.trial->bytes() : 0; });
  return bytes;
}

/// How many outcomes there are shows only in the run, so no estimate holds their table. Says so if it
/// matters.
std::optional<std::string> note_on_outcomes(const PreparedCircuit& circuit, const Demand& demand) {
  constexpr double least_bytes = 0x1p26;
  const double possible =
      std::exp2(has_only_gates(circuit.dynamic) ? circuit.measurements.size() : circuit.num_bits);
  const double outcomes =
      demand.probabilities ? possible : std::min(possible, static_cast<double>(demand.shots));
  const std::size_t bytes_each = (2 * words_for(circuit.num_bits) + 4) * sizeof(std::uint64_t);
  if (outcomes * static_cast<double>(bytes_each) < least_bytes) return std::nullopt;
  return fmt::format("the estimated memory leaves out {} bytes for each distinct outcome", bytes_each);
}

}  // namespace

bool Group::uses_gpu() const {
  bool found = false;
  for_each_stage(stage(), [&](const Stage& each) { found = found || each.placement.kind == SpaceKind::Gpu; });
  return found;
}

double Group::seconds() const {
  double total = 0;
  for_each_stage(stage(), [&](const Stage& each) { total += each.estimate().seconds; });
  return total;
}

Stage& Group::stage() {
  if (!choice.stage) throw std::logic_error("a group has no plan");
  return *choice.stage;
}

const Stage& Group::stage() const {
  if (!choice.stage) throw std::logic_error("a group has no plan");
  return *choice.stage;
}

Plan::Plan(PreparedCircuit circuit, const Demand& demand, Start start, Spaces& spaces, Spaces::Warn warn,
           bool may_round_gates)
    : spaces_(spaces), warn_(std::move(warn)), may_round_gates_(may_round_gates) {
  const auto marked = machine::mark_region("psifos::plan");
  const Options& options = spaces.options();
  // A shard leaves its engines the memory that the whole job would, unless that job could not run at all.
  const bool all_fit =
      bytes_for_shots(demand.shots, circuit.num_bits) <= static_cast<double>(spaces.host_memory());
  const std::uint64_t shots = all_fit ? demand.shots : shard::range_of(demand.shots, options.shard).count;
  const double result_bytes = bytes_for_shots(shots, circuit.num_bits);
  if (spaces.demanded() == SpaceKind::Gpu) spaces.probe_gpu();
  if (result_bytes > static_cast<double>(spaces.host_memory())) {
    throw FinalLimitError(fmt::format("{} shots of {} bits need {} of memory, and {} is available ({})",
                                      shots, circuit.num_bits, format_bytes(result_bytes),
                                      format_bytes(static_cast<double>(spaces.host_memory())),
                                      spaces.host_memory_source()));
  }

  const std::optional<std::string> outcomes_note = note_on_outcomes(circuit, demand);
  const std::vector<Register> registers = circuit.registers;
  std::vector<bool> reported(circuit.num_bits);
  for (const Register& each : registers) std::fill_n(reported.begin() + each.first, each.size, true);
  std::vector<Layout> layouts = layouts_for(whole_part(std::move(circuit), demand, start, options.tolerance),
                                            registers, find_engine(options.engine));
  const std::uint64_t memory = spaces.host_memory() - static_cast<std::uint64_t>(result_bytes);
  groups_ = groups_of(std::move(layouts.front().parts), demand, reported);
  if (layouts.size() > 1) {
    plan_cheaper_of(groups_of(std::move(layouts.back().parts), demand, reported), memory);
  } else {
    plan_groups(groups_, memory, HUGE_VAL, false);
  }
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    if (!group->choice.stage) refuse(*group);
  }
  Layout& layout = in_cones_ ? layouts.back() : layouts.front();
  assembly_ = std::move(layout.assembly);
  notes_ = std::move(layout.notes);
  if (outcomes_note) add_note(*outcomes_note);
  choose_spaces();
}

Plan::Plan(const Plan& other, Spaces& spaces, Spaces::Warn warn)
    : spaces_(spaces),
      warn_(std::move(warn)),
      may_round_gates_(other.may_round_gates_),
      groups_(other.groups_),
      assembly_(other.assembly_),
      in_cones_(other.in_cones_),
      notes_(other.notes_) {}

void Plan::fix_angles(const Binding& binding) {
  for (Group& group : groups_) {
    if (group.done) continue;
    // Unless a copy of the plan shares it, only the group and its stage hold the part, which was not made
    // const.
    const bool is_own = group.part.use_count() == 2 && group.rounding.gates == 0;
    auto part = is_own ? std::const_pointer_cast<Part>(group.part) : std::make_shared<Part>(*group.part);
    std::ranges::for_each(part->gates, binding.bind);
    for_each_gate(part->dynamic, binding.bind);
    group.stage().part = group.part = std::move(part);
  }
}

bool Plan::holds_for_any_angles() const {
  return std::ranges::all_of(groups_, [](const Group& group) {
    return !group.stage().trial && group.stage().inputs.empty() && group.rounding.gates == 0;
  });
}

/// Returns the groups' time; infinite if one has no plan, or one whose growth nothing bounds. It stops
/// at a group without a plan and, if they must beat the ceiling, as soon as they cannot.
double Plan::plan_groups(std::vector<Group>& groups, std::uint64_t memory, double ceiling,
                         bool must_beat_ceiling) {
  for (Group& group : groups) group.choice = {};
  const std::uint64_t reserve = memory / 2;
  double seconds_spared_for_exactness = 1;
  double seconds = 0;
  double tried_seconds = 0;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    group->host_memory = memory;
    group->choice = may_round_gates_
                        ? choose_with_rounding(group->part, group->rounding, memory, group->excluded, spaces_,
                                               ceiling, seconds_spared_for_exactness)
                        : choose(group->part, memory, group->excluded, spaces_, ceiling);
    if (!group->choice.stage) return HUGE_VAL;
    const Stage& stage = group->stage();
    seconds += group->choice.sure_seconds;
    // Trials may do all of a group's work. The groups to come are narrower, and taken to need half as much.
    tried_seconds += stage.trial ? stage.trial->operations() * seconds_per_operation : 0;
    const double trials_to_come = tried_seconds / static_cast<double>(group - groups.rbegin() + 1) *
                                  static_cast<double>(groups.rend() - group - 1) / 2;
    if (must_beat_ceiling && seconds + trials_to_come >= ceiling) return HUGE_VAL;
    if (bytes_held(stage) + reserve > memory) drop_trial_states(stage);
    memory -= std::min(memory, bytes_held(stage));
  }
  return seconds;
}

/// Puts light cones in place of the groups if they are faster.
void Plan::plan_cheaper_of(std::vector<Group> cones, std::uint64_t memory) {
  constexpr double seconds_to_plan_cone = 5e-4;
  const RoughCost cost = rough_cost_of(cones, memory, spaces_);
  if (2 * cost.seconds > rough_cost_of(groups_, memory, spaces_).seconds) {
    plan_groups(groups_, memory, HUGE_VAL, false);
    return;
  }
  const double rough = cost.fitting_seconds;
  const double together = plan_groups(groups_, memory, rough, false);
  if (together <= seconds_to_plan_cone * static_cast<double>(cones.size())) return;

  // An unfinished trial is worth keeping only if nothing else can run.
  const bool has_fallback = together < HUGE_VAL || (rough == HUGE_VAL && all_planned(groups_));
  if (!has_fallback) {
    for (Group& group : groups_) group.choice.stage.reset();
  }
  const double seconds = plan_groups(cones, memory, together, has_fallback);
  in_cones_ = has_fallback ? seconds < together : all_planned(cones);
  if (in_cones_) {
    groups_ = std::move(cones);
  } else if (!has_fallback && rough < HUGE_VAL) {
    cones.clear();
    plan_groups(groups_, memory, HUGE_VAL, false);
  }
}

void Plan::search(Group& group) {
  const auto marked = machine::mark_region("psifos::plan");
  group.choice = {};  // Frees the states of earlier trials.
  group.choice = choose(group.part, group.host_memory, group.excluded, spaces_);
  if (!group.choice.stage) refuse(group);
}

void Plan::choose_spaces() {
  std::vector<Stage*> stages;
  for (Group& group : groups_) {
    if (!group.done) for_each_stage(group.stage(), [&](Stage& stage) { stages.push_back(&stage); });
  }
  place(stages, spaces_, warn_);
  const std::optional<double> limit = spaces_.options().time_limit;
  if (limit && seconds_left() > spaces_.time_for_plan()) {
    throw LimitError(fmt::format("no plan fits: the fastest needs about {}, and --time-limit is {}",
                                 format_seconds(seconds_left()), format_seconds(*limit)));
  }
}

double Plan::seconds_left() const {
  double seconds = 0;
  bool gpu = false;
  for (const Group& group : groups_) {
    if (group.done) continue;
    seconds += group.seconds();
    gpu = gpu || group.uses_gpu();
  }
  return seconds + (gpu ? spaces_.start_seconds(SpaceKind::Gpu, Purpose::Predict) : 0);
}

void Plan::replan_without(Group& group, const Engine& engine, const std::string& reason) {
  group.excluded.emplace(&engine, reason);
  search(group);
  add_note(fmt::format("{} was replaced during the run: {}", engine.name(), reason));
  choose_spaces();
}

void Plan::replan_without_gpu(Group& group, const std::string& cause) {
  spaces_.give_up_gpu(cause);
  const std::string note = "planned again for the CPU: " + cause;
  warn_(note);
  add_note(note);
  for (Group& other : groups_) {
    if (&other == &group || (!other.done && other.uses_gpu())) search(other);
  }
  choose_spaces();
}

void Plan::refuse(const Group& group) const {
  const machine::Card* card = spaces_.card();
  for (const Candidate& candidate : group.choice.candidates) {
    const Quote* gpu = quote_on(candidate.quotes, SpaceKind::Gpu);
    if (spaces_.demanded() != SpaceKind::Gpu || card == nullptr || gpu == nullptr) continue;
    if (const double bytes = gpu->estimate.bytes.device; spaces_.only_occupied(bytes))
      throw DeviceError(machine::occupied_card(*card, bytes).message());
  }

  std::string message =
      fmt::format("no plan fits {} qubits and {} gates", group.part->num_qubits(), group.part->num_gates());
  for (const CandidateReport& candidate : candidates_of(group)) {
    message += fmt::format("\n  {} on {}: {}", title(candidate), candidate.backend, candidate.reason);
  }
  throw LimitError(message + "\n" + advice(group, groups_, spaces_));
}

}  // namespace psifos::plan
