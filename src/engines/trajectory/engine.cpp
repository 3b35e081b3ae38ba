#include "engines/trajectory/engine.hpp"

#include <algorithm>
#include <cmath>

#include "engines/dense/estimate.hpp"
#include "engines/dense/initial.hpp"
#include "engines/trajectory/batch_runner.hpp"
#include "execute/trajectories.hpp"
#include "execute/trajectory_costs.hpp"

namespace psifos::trajectory {
namespace {

/// Multiply-adds for each amplitude that a matrix adds where there would be none without noise.
constexpr double operations_per_matrix = 6;

/// For an average shot: the part of the region that it runs on a state of its own.
double seconds_alone(Region one, const NoiseLoad& load, const Pricing& pricing) {
  one.gates = {};
  one.demand.shots = 1;
  one.paths = 1;
  one.collapses += load.queries;
  const double matrices = load.matrices * operations_per_matrix * std::exp2(one.num_qubits);
  const double whole = dense::estimate(one, pricing).seconds + matrices / pricing.space.operations;
  one.dynamic_gates = {};
  one.collapses = 0;
  const double fixed = dense::estimate(one, pricing).seconds;
  return load.leaving() * fixed + load.share_alone() * (whole - fixed);
}

Estimate estimate_in_turn(const Region& region, const Pricing& pricing) {
  const auto samples = static_cast<double>(pricing.noise_samples);
  Region ideal = region;
  ideal.demand.shots = pricing.noise_samples;
  ideal.demand.probabilities = false;
  ideal.paths = std::min(region.paths, samples);
  Estimate estimate = dense::estimate(ideal, pricing);

  const NoiseLoad load(region);
  double each = seconds_alone(ideal, load, pricing);
  if (pricing.placement.kind == SpaceKind::Cpu && estimate.bytes.host <= largest_spread_state) {
    // Each thread follows shots of its own, so the threads also share the work that no kernel does.
    Pricing instant = pricing;
    instant.space.amplitudes = instant.space.operations = instant.space.allocated_bytes = HUGE_VAL;
    each -= seconds_alone(ideal, load, instant) * (1 - 1 / std::min<double>(pricing.threads, samples));
  }
  estimate.seconds += samples * (seconds_to_draw_noise + each);
  estimate.reason += load.reason(pricing.noise_samples);
  estimate.samples_noise = true;
  return estimate;
}

/// The two ways round differently, so the choice is made at fixed rates: neither the threads, nor a
/// calibration, nor the number of shards may change a result.
Pricing nominal_pricing(const Region& region, const Pricing& real) {
  constexpr SpaceRates one_core{.pass_seconds = 2e-6,
                                .amplitudes = 7e8,
                                .operations = 2.7e10,
                                .allocated_bytes = 4e9,
                                .copied_bytes = 2.5e9};
  constexpr SpaceRates card{.pass_seconds = 3e-5,
                            .amplitudes = 9e10,
                            .operations = 1.3e13,
                            .allocated_bytes = 1e12,
                            .copied_bytes = 2.5e9};
  Pricing nominal{.host = one_core,
                  .space = real.placement.kind == SpaceKind::Cpu ? one_core : card,
                  .placement = real.placement,
                  .precision = real.precision,
                  .memory_limit = real.memory_limit};
  if (real.precision == Precision::Single) {
    nominal.space.amplitudes *= 2;
    nominal.space.operations *= 2;
  }
  if (region.demand.shots > 0) nominal.noise_samples = region.demand.shots;
  return nominal;
}

std::optional<BatchCode> batch_if_better(const Region& region, const Pricing& pricing) {
  if (pricing.batching == Batching::Never) return std::nullopt;
  std::optional<BatchCode> code = compile_batch(region, pricing.placement.kind);
  if (!code) return std::nullopt;
  const Pricing nominal = nominal_pricing(region, pricing);
  const Estimate batches = estimate_batches(*code, region, nominal);
  if (batches.bytes[pricing.placement.state_pool()] > static_cast<double>(pricing.memory_limit))
    return std::nullopt;
  if (pricing.batching == Batching::Auto && batches.seconds > estimate_in_turn(region, nominal).seconds)
    return std::nullopt;
  return code;
}

class TrajectoryEngine final : public StateEngine {
 public:
  std::string_view name() const override { return "trajectory"; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Amplitudes; }

  Repertoire repertoire() const override {
    return {.starts = {Start::Zero, Start::Given}, .noise_channels = true, .compact_regions = true};
  }

  Candidacy candidacy(const Region& region) const override {
    return region.noisy ? Candidacy::Always : Candidacy::Never;
  }

  std::optional<std::string> obstacle(const Region& region) const override {
    return dense::obstacle_to_width(region.num_qubits);
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    if (!region.noisy) return dense::estimate(region, pricing);
    const std::optional<BatchCode> code = batch_if_better(region, pricing);
    return code ? estimate_batches(*code, region, pricing) : estimate_in_turn(region, pricing);
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return dense::opening_state(region, context);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    if (!region.noisy) return StateEngine::prepare(region, context);
    return row_by_row(region, context, [this](const RowRun& run) {
      return estimate_from_samples(run, [&](const RowRun& shots) { return follow(shots); });
    });
  }

 private:
  Execution follow(const RowRun& run) const {
    const StateContext& context = run.context;
    const std::uint64_t memory = std::min(context.memory_limit, run.supervision.settings.state_memory);
    const std::optional<BatchCode> code = batch_if_better(run.region, {.host = {},
                                                                       .space = {},
                                                                       .placement = {context.space_kind()},
                                                                       .precision = context.precision,
                                                                       .memory_limit = memory,
                                                                       .batching = context.batching});
    if (!code) return run_trajectories(run, state_maker());
    return run_ensemble(run, [&](Ensemble& all) { follow_in_batches(*code, all, context, memory); });
  }
};

}  // namespace

const StateEngine& engine() {
  static const TrajectoryEngine instance;
  return instance;
}

}  // namespace psifos::trajectory
