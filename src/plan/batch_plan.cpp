#include "plan/batch_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "engines/registry.hpp"

namespace psifos::plan {
namespace {

constexpr std::array both_spaces{SpaceKind::Cpu, SpaceKind::Gpu};

/// Up to these times, for a row and for all, no other engine could gain much more than planning it would
/// cost.
constexpr double plain_seconds_each = 1e-3;
constexpr double plain_seconds = 0.05;
/// A guess at the rows' time may be this many times too high.
constexpr double guess_caution = 1.5;

}  // namespace

BatchPlan::BatchPlan(std::vector<BatchLayout> layouts, std::size_t rows, const HostWork& host_work,
                     Spaces& spaces, const Spaces::Warn& warn, const PlanRow& plan_row)
    : layouts_(std::move(layouts)),
      rows_(rows),
      host_work_(host_work),
      spaces_(spaces),
      draws_shots_(std::ranges::any_of(layouts_.front().groups,
                                       [](const BatchGroup& group) { return group.part.demand.shots > 0; })) {
  if (spaces.demanded() == SpaceKind::Gpu) spaces.probe_gpu();
  for (const SpaceKind kind : both_spaces) make_offer(kind);
  std::optional<SpaceKind> best = choose(plan_row);
  if (best == SpaceKind::Gpu && !spaces.gpu_probed()) {
    spaces.probe_gpu();
    make_offer(SpaceKind::Gpu);
    best = choose(plan_row);
    if (const auto& obstacle = offer(SpaceKind::Gpu).obstacle; best && obstacle && spaces.card() != nullptr)
      warn("the batch runs on the CPU, not the GPU: " + *obstacle);
  }
  if (!best) objection_ = find_objection();
  space_ = best.value_or(SpaceKind::Cpu);
}

Purpose BatchPlan::fixed_rates() const {
  return spaces_.options().time_limit ? Purpose::Predict : Purpose::ChooseEngine;
}

bool BatchPlan::may_use(SpaceKind kind) const {
  return spaces_.demanded().value_or(kind) == kind && (kind == SpaceKind::Cpu || spaces_.gpu_possible());
}

/// A longer row gains nothing from its neighbours. Alone it can be saved half way, and its own angles may
/// suit a far faster engine.
bool BatchPlan::is_worth_weighing(SpaceKind kind) const {
  return !offer(kind).obstacle &&
         (spaces_.options().batch == Batching::Always ||
          offer(kind).fixed_seconds <= most_seconds_of_small_job * static_cast<double>(rows_));
}

/// The groups' programs all live at once.
std::uint64_t BatchPlan::memory_each(SpaceKind kind, const BatchLayout& layout) const {
  return spaces_.memory_for_state({kind}, spaces_.host_memory() - host_work_.bytes) /
         std::max<std::size_t>(layout.groups.size(), 1);
}

BatchPlan::Offer BatchPlan::price(const BatchLayout& layout, SpaceKind kind, Purpose purpose) const {
  Pricing pricing = spaces_.pricing(spaces_.placement(kind), purpose, 0, 0, Precision::Double);
  pricing.memory_limit = memory_each(kind, layout);
  const Engine* named = find_engine(spaces_.options().engine);
  Offer priced{.layout = &layout, .total = {.seconds = host_work_.seconds / pricing.threads}};
  priced.total.bytes.host = static_cast<double>(host_work_.bytes);
  for (const BatchGroup& group : layout.groups) {
    const Engine* taker = nullptr;
    std::optional<Estimate> estimate;
    for (const Engine* engine : named != nullptr ? std::span(&std::as_const(named), 1) : engines()) {
      if (estimate || (kind == SpaceKind::Gpu && !engine->kernel_family())) continue;
      estimate = engine->estimate_batch(group.region, group.shape, pricing);
      taker = engine;
    }
    if (!estimate) return {};
    priced.total.seconds += estimate->seconds;
    priced.total.bytes.host += estimate->bytes.host;
    priced.total.bytes.device += estimate->bytes.device;
    if (!estimate->obstacle.empty()) priced.total.obstacle = estimate->obstacle;
    priced.engines.push_back(taker);
    priced.estimates.push_back(*std::move(estimate));
  }
  return priced;
}

void BatchPlan::make_offer(SpaceKind kind) {
  Offer& made = offer(kind) = {};
  if (!may_use(kind)) {
    made.obstacle = spaces_.demanded()
                        ? fmt::format("--backend {} rules it out", names_of(*spaces_.demanded()).backend)
                        : spaces_.device_obstacle(0);
    return;
  }
  // The groups key the shots, so with shots every space takes the layout that suits the CPU.
  const SpaceKind judge = draws_shots_ && layouts_.size() > 1 ? SpaceKind::Cpu : kind;
  for (const BatchLayout& layout : layouts_) {
    Offer priced = price(layout, judge, fixed_rates());
    if (priced.total.seconds < made.total.seconds) made = std::move(priced);
  }
  if (made.layout != nullptr && judge != kind) made = price(*made.layout, kind, fixed_rates());
  const double fixed_seconds = made.total.seconds;
  if (made.layout != nullptr) made = price(*made.layout, kind, Purpose::Predict);
  if (made.layout == nullptr) {
    made.obstacle = "no engine takes this circuit and its outputs as a batch within the memory";
    return;
  }
  made.fixed_seconds = fixed_seconds;
  // The time limit is held against the way that is chosen, since the others take longer still.
  Estimate timeless = made.total;
  timeless.seconds = 0;
  made.obstacle =
      spaces_.obstacle(*made.engines.front(), timeless, spaces_.placement(kind), spaces_.host_memory());
}

/// Whether a batch is so fast that no plan for one row need be made to compare it with.
bool BatchPlan::is_plain(const RowWork& guess) const {
  const auto start = [&](SpaceKind kind) {
    return spaces_.demanded() ? 0 : spaces_.start_seconds(kind, Purpose::Predict);
  };
  double batch = HUGE_VAL;
  double alone = HUGE_VAL;
  for (const SpaceKind kind : both_spaces) {
    if (is_worth_weighing(kind)) batch = std::min(batch, start(kind) + offer(kind).fixed_seconds);
    if (may_use(kind))
      alone = std::min(alone, start(kind) + guess.seconds(rows_, kind, fixed_rates(), spaces_));
  }
  // On a GPU, every row that runs alone takes about the time of a plain one.
  if (spaces_.demanded() != SpaceKind::Gpu && batch > plain_seconds) return false;
  return batch <= std::min(plain_seconds_each * static_cast<double>(rows_), alone / guess_caution);
}

/// The space of the fastest way, if that is a batch.
std::optional<SpaceKind> BatchPlan::weigh(const RowWork& alone) {
  const bool always = spaces_.options().batch == Batching::Always;
  std::array<double, 2> fixed_alone{HUGE_VAL, HUGE_VAL};
  bool draws_differ = false;
  for (std::size_t index = 0; index < both_spaces.size(); ++index) {
    const SpaceKind kind = both_spaces[index];
    Offer& each = offers_[index];
    if (may_use(kind) && !always) {
      fixed_alone[index] = alone.seconds(rows_, kind, fixed_rates(), spaces_);
      each.seconds_alone = alone.seconds(rows_, kind, Purpose::Predict, spaces_);
    }
    each.beats_rows = is_worth_weighing(kind) && each.fixed_seconds <= fixed_alone[index];
    if (each.beats_rows && draws_shots_ && !always)
      draws_differ |= !alone.draws_like(*each.layout, each.engines);
  }
  // The number of threads may move a job to another space, but not to another sample.
  const bool is_fixed = draws_differ && offers_[0].beats_rows != offers_[1].beats_rows;
  const auto seconds_on = [&](std::size_t index) {
    const Offer& each = offers_[index];
    const double fixed = each.beats_rows ? each.fixed_seconds : fixed_alone[index];
    const double own = each.beats_rows ? each.total.seconds : each.seconds_alone.value_or(HUGE_VAL);
    if (is_fixed) return spaces_.start_seconds(both_spaces[index], fixed_rates()) + fixed;
    return alone.has_started_gpu() ? own : spaces_.start_seconds(both_spaces[index], Purpose::Predict) + own;
  };
  const std::size_t best = may_use(SpaceKind::Gpu) && seconds_on(1) < seconds_on(0) ? 1 : 0;
  return offers_[best].beats_rows ? std::optional(both_spaces[best]) : std::nullopt;
}

std::optional<SpaceKind> BatchPlan::choose(const PlanRow& plan_row) {
  const auto* kind =
      std::ranges::find_if(both_spaces, [&](SpaceKind each) { return is_worth_weighing(each); });
  if (kind == both_spaces.end()) return std::nullopt;
  const RowWork guess(*offer(*kind).layout, offer(*kind).engines);
  if (spaces_.options().batch == Batching::Always || is_plain(guess)) {
    if (const std::optional<SpaceKind> best = weigh(guess)) return best;
  }
  const std::optional<RowWork> planned = plan_row();
  return planned ? weigh(*planned) : std::nullopt;
}

std::string BatchPlan::find_objection() const {
  double seconds = HUGE_VAL;
  for (const SpaceKind kind : both_spaces) {
    if (offer(kind).obstacle) continue;
    seconds = std::min(seconds, offer(kind).total.seconds + spaces_.start_seconds(kind, Purpose::Predict));
  }
  if (seconds == HUGE_VAL) return offer(spaces_.demanded().value_or(SpaceKind::Cpu)).obstacle.value_or("");
  return fmt::format("it would gain nothing, at about {}", format_seconds(seconds));
}

StateContext BatchPlan::context() const {
  StateContext made = spaces_.context(spaces_.placement(space_), 0, 0);
  made.precision = Precision::Double;
  made.memory_limit = memory_each(space_, layout());
  return made;
}

bool BatchPlan::leave_gpu(const std::string& cause) {
  spaces_.give_up_gpu(cause);
  offer(SpaceKind::Gpu).obstacle = cause;
  notes_.push_back("planned again for the CPU: " + cause);
  space_ = SpaceKind::Cpu;
  return !chosen().obstacle;
}

std::string BatchPlan::why_space() const {
  const Offer& cpu = offer(SpaceKind::Cpu);
  const Offer& gpu = offer(SpaceKind::Gpu);
  const std::string_view runtime = names_of(SpaceKind::Gpu).runtime;
  const std::string where = space_ == SpaceKind::Cpu ? "on the CPU"
                                                     : fmt::format("on device {}, {}", spaces_.card()->device,
                                                                   spaces_.card()->name);
  if (spaces_.demanded()) return fmt::format("{}, as --backend {} demands", where, names_of(space_).backend);
  if (space_ == SpaceKind::Gpu) {
    const double seconds = cpu.beats_rows ? cpu.total.seconds : cpu.seconds_alone.value_or(HUGE_VAL);
    return seconds < HUGE_VAL ? fmt::format("{}, since the CPU would take {}", where, format_seconds(seconds))
                              : where;
  }
  if (gpu.obstacle) return fmt::format("{}, not {}: {}", where, runtime, *gpu.obstacle);
  if (gpu.total.seconds >= cpu.total.seconds) return where + ": too small to gain from a GPU";
  return fmt::format("{}: too small to repay the {} that {} takes to start", where,
                     format_seconds(spaces_.start_seconds(SpaceKind::Gpu, Purpose::Predict)), runtime);
}

void BatchPlan::add_candidates(SpaceKind kind, Report& report) const {
  const Offer& each = offer(kind);
  const double start = spaces_.start_seconds(kind, Purpose::Predict);
  std::optional<std::string> unstarted;
  if (kind == SpaceKind::Gpu && !spaces_.gpu_probed())
    unstarted = fmt::format("{} was not started, since the job would not gain", names_of(kind).runtime);
  CandidateReport candidate;
  candidate.engine = engine(0).name();
  candidate.backend = names_of(kind).backend;

  CandidateReport& batch = report.candidates.emplace_back(candidate);
  batch.feasible = !each.obstacle && !unstarted;
  batch.chosen = kind == space_;
  batch.reason = each.obstacle.value_or(unstarted.value_or("one batch"));
  if (each.layout != nullptr) {
    batch.estimated_seconds = start + each.total.seconds;
    batch.bytes = each.total.bytes[Placement{kind}.state_pool()];
  }
  if (unstarted || !may_use(kind) || each.seconds_alone.value_or(HUGE_VAL) == HUGE_VAL) return;
  candidate.feasible = true;
  candidate.reason = "row by row";
  candidate.estimated_seconds = start + each.seconds_alone.value_or(0);
  report.candidates.push_back(std::move(candidate));
}

Report BatchPlan::report() const {
  const std::vector<BatchGroup>& groups = layout().groups;
  Report report;
  report.strategy = layout().in_cones ? "cones" : groups.size() > 1 ? "factorized" : "single";
  report.estimated_seconds = spaces_.start_seconds(space_, Purpose::Predict) + chosen().total.seconds;
  report.host_bytes = chosen().total.bytes.host;
  report.device_bytes = chosen().total.bytes.device;
  report.calibrated = spaces_.calibration().has_value();
  report.notes = layout().notes;
  report.notes.insert(report.notes.end(), notes_.begin(), notes_.end());
  RegionReport region;
  region.backend = names_of(space_).backend;
  region.space = spaces_.space_name(space_);
  const std::string why = why_space();
  for (; region.group < groups.size(); ++region.group) {
    region.qubits = groups[region.group].part.qubits;
    region.gates = groups[region.group].part.num_gates();
    region.engine = engine(region.group).name();
    const char* method = groups[region.group].shape.gradients ? "adjoint method: two states of " : "";
    region.reason = fmt::format("{}{}; {}", method, chosen().estimates[region.group].reason, why);
    region.estimated_seconds = seconds(region.group);
    report.regions.push_back(region);
  }
  for (const SpaceKind kind : both_spaces) add_candidates(kind, report);
  if (spaces_.described()) report.allocation = allocation_for(report, spaces_.threads());
  return report;
}

}  // namespace psifos::plan
