#include "engines/trajectory/engine.hpp"

#include <algorithm>
#include <cmath>

#include "engines/dense/estimate.hpp"
#include "engines/dense/initial.hpp"
#include "execute/trajectory_costs.hpp"

namespace psifos::trajectory {
namespace {

/// Multiply-adds for each amplitude that a matrix adds where there would be none without noise.
constexpr double operations_per_matrix = 6;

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
    const std::uint64_t samples = pricing.noise_samples;
    Region ideal = region;
    ideal.demand.shots = samples;
    ideal.demand.probabilities = false;
    ideal.paths = std::min(region.paths, static_cast<double>(samples));
    Estimate estimate = dense::estimate(ideal, pricing);

    const NoiseLoad load(region);
    Region one = ideal;
    one.gates = {};
    one.demand.shots = 1;
    one.paths = 1;
    one.collapses += load.queries;
    const double whole_seconds =
        dense::estimate(one, pricing).seconds +
        load.matrices * operations_per_matrix * std::exp2(region.num_qubits) / pricing.space.operations;
    one.dynamic_gates = {};
    one.collapses = 0;
    const double fixed_seconds = dense::estimate(one, pricing).seconds;

    estimate.seconds +=
        static_cast<double>(samples) * (seconds_to_draw_noise + load.leaving() * fixed_seconds +
                                        load.share_alone() * (whole_seconds - fixed_seconds));
    estimate.reason += load.reason(samples);
    estimate.samples_noise = true;
    return estimate;
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return dense::opening_state(region, context);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    if (!region.noisy) return StateEngine::prepare(region, context);
    return row_by_row(region, context, [this](const RowRun& run) {
      return estimate_from_samples(
          run, [&](const RowRun& shots) { return run_trajectories(shots, state_maker()); });
    });
  }
};

}  // namespace

const StateEngine& engine() {
  static const TrajectoryEngine instance;
  return instance;
}

}  // namespace psifos::trajectory
