#include "plan/row_work.hpp"

#include <algorithm>
#include <cmath>

#include "circuit/observable_set.hpp"

namespace psifos::plan {
namespace {

/// What no engine's estimate holds: copying a shared plan, giving its gates their angles, and sorting a state
/// vector's outcomes.
double seconds_beside_estimate(const Engine& engine, const Region& region) {
  const bool lists = region.demand.probabilities && engine.kernel_family() == KernelFamily::Amplitudes;
  const double outcomes =
      lists ? std::exp2(std::min<std::size_t>(region.num_qubits, region.measurements.size())) : 0;
  return 1e-5 + 3e-7 * region.num_gates() + 1.5e-7 * outcomes;
}

}  // namespace

void scale_to_one_thread(Pricing& pricing) {
  const SpaceRates one = built_in_host_rates(1).double_precision;
  const SpaceRates all = built_in_host_rates(pricing.threads).double_precision;
  for (const auto rate : {&SpaceRates::amplitudes, &SpaceRates::operations, &SpaceRates::allocated_bytes})
    pricing.host.*rate *= one.*rate / all.*rate;
  pricing.space = pricing.host;
  pricing.threads = 1;
}

RowWork::RowWork(const Plan& plan, bool shared) : in_cones_(plan.in_cones()) {
  double gates = 0;
  for (const Group& group : plan.groups()) {
    gates += static_cast<double>(group.part->num_gates());
    for_each_stage(group.stage(), [&](const Stage& stage) {
      steps_.push_back({stage.engine, stage.region(), stage.part->tolerance});
      host_seconds_ += seconds_beside_estimate(*stage.engine, steps_.back().region);
      has_started_gpu_ |= stage.placement.kind == SpaceKind::Gpu;
      if (stage.trial) host_seconds_ += stage.trial->operations() * seconds_per_operation;
    });
  }
  if (!shared) host_seconds_ += seconds_to_plan_run(gates);
}

RowWork::RowWork(const BatchLayout& layout, std::span<const Engine* const> engines)
    : in_cones_(layout.in_cones), is_guess_(true) {
  // Forward on one state and back on two, with a query for each layer.
  constexpr double runs_for_gradient = 5;
  double gates = 0;
  for (const BatchGroup& group : layout.groups) {
    Step& step = steps_.emplace_back(Step{engines[steps_.size()], group.region});
    if (group.shape.gradients)
      step.times = runs_for_gradient * static_cast<double>(group.part.demand.observables->size());
    host_seconds_ += seconds_beside_estimate(*step.engine, step.region);
    gates += step.region.num_gates();
  }
  seconds_once_ = seconds_to_plan_run(gates);
}

double RowWork::seconds_for_one(SpaceKind kind, Purpose purpose, bool on_one_thread,
                                const Spaces& spaces) const {
  double total = host_seconds_;
  for (const Step& step : steps_) {
    const SpaceKind own = step.engine->kernel_family() ? kind : SpaceKind::Cpu;
    Pricing pricing = spaces.pricing(spaces.placement(own), purpose, spaces.host_memory(), step.tolerance);
    pricing.rough = is_guess_;
    if (on_one_thread) scale_to_one_thread(pricing);
    const std::optional<Estimate> estimate = step.engine->estimate(step.region, pricing);
    if (!estimate || !estimate->obstacle.empty()) return HUGE_VAL;
    total += step.times * estimate->seconds *
             (own == SpaceKind::Cpu ? spaces.correction(*step.engine, purpose) : 1);
  }
  return total;
}

double RowWork::seconds(std::size_t rows, SpaceKind kind, Purpose purpose, const Spaces& spaces) const {
  const double first = seconds_for_one(kind, purpose, false, spaces);
  const auto rest = static_cast<double>(rows - 1);
  if (kind == SpaceKind::Gpu || rows == 1 || first > most_seconds_of_small_job)
    return seconds_once_ + (rest + 1) * first;
  const int threads = spaces.pricing({}, purpose, 0, 0).threads;
  return seconds_once_ + first + std::ceil(rest / threads) * seconds_for_one(kind, purpose, true, spaces);
}

bool RowWork::draws_like(const BatchLayout& layout, std::span<const Engine* const> engines) const {
  return in_cones_ == layout.in_cones && std::ranges::all_of(steps_, [&](const Step& step) {
           return std::ranges::count(engines, step.engine) == std::ssize(engines);
         });
}

}  // namespace psifos::plan
