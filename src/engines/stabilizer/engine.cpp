#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/observable_set.hpp"
#include "circuit/unrolling.hpp"
#include "engines/stabilizer/amplitudes.hpp"
#include "engines/stabilizer/frames/compile.hpp"
#include "engines/stabilizer/frames/lower_region.hpp"
#include "engines/stabilizer/frames/region_shots.hpp"
#include "engines/stabilizer/outcome_space.hpp"
#include "engines/stabilizer/stabilizer.hpp"
#include "execute/amplitude_limit.hpp"
#include "execute/small_outputs.hpp"

namespace psifos::stabilizer {
namespace {

/// A bound on the random bits in all outcomes: a gate that branches adds at most one for each target.
double most_coin_flips(const Region& region) {
  const double most_used = region.num_qubits + region.collapses;
  double flips = 0;
  const auto count = [&](std::span<const Gate> gates, double weight) {
    for (auto gate = gates.begin(); gate != gates.end() && flips < most_used; ++gate) {
      if (may_branch(*gate)) flips += weight * static_cast<double>(gate->targets.size());
    }
  };
  count(region.gates, 1);
  count(region.dynamic_gates, region.gate_weight);
  return flips;
}

std::optional<std::string> first_non_clifford(const Region& region) {
  for (const std::span<const Gate> list : {region.gates, region.dynamic_gates}) {
    const auto gate = std::ranges::find_if_not(list, is_clifford);
    if (gate != list.end()) return describe(*gate);
  }
  std::optional<std::string> found;
  if (!region.compact) return found;
  for_each_held_gate(region.dynamic, [&](const Gate& gate) {
    if (!found && !(is_bound(gate) && is_clifford(gate))) found = describe(gate);
  });
  return found;
}

/// What each kind of work costs, in operations of about a nanosecond.
class Costs {
 public:
  Costs(const Region& region, const Pricing& pricing)
      : region_(region),
        threads_(pricing.threads),
        qubits_(region.num_qubits),
        words_(static_cast<double>(words_for(region.num_qubits))),
        measured_(static_cast<double>(region.measurements.size())),
        coin_flips_(most_coin_flips(region)),
        free_bits_(std::min({qubits_, measured_, coin_flips_})),
        shots_(static_cast<double>(region.demand.shots)) {
    for_each_with_turns(region.dynamic, [&](const Operation& operation, double turns) {
      const auto* channel = std::get_if<Channel>(&operation);
      if (channel == nullptr) return;
      channels_ += turns;
      const PauliTerm& first = channel->paulis->front();
      errors_ += turns * (first.string.empty() ? 1 - first.coefficient : 1);
    });
    if (noisy()) shots_ = static_cast<double>(pricing.noise_samples);
  }

  bool noisy() const { return channels_ > 0; }

  double shots() const { return shots_; }
  double reference_run() const { return prefix() + path(); }

  double with_tableaus() const {
    // With noise, each shot that meets an error has a tableau of its own.
    const double paths = noisy() ? std::min(shots_, region_.paths + shots_ * errors_) : region_.paths;
    double operations = prefix() + paths * (path() + Tableau::bytes(region_.num_qubits) / 8);
    operations += shots_ * (30 + measured_ / 2 + free_bits_) / threads_;
    if (region_.demand.probabilities && !noisy()) operations += 50 * std::exp2(free_bits_);
    if (region_.demand.amplitudes) operations += 2e4 + 1.4 * std::exp2(qubits_) / threads_;
    if (region_.demand.observables) {
      for (const PauliString& string : region_.demand.observables->strings()) {
        operations += paths * (40 + 2 * static_cast<double>(string.size()) * row_product());
      }
    }
    return operations + small_outputs().operations;
  }

  MatrixCosts small_outputs() const {
    MatrixCosts costs;
    const SmallDemand* demand = region_.demand.small_outputs.get();
    if (demand == nullptr) return costs;
    if (demand->has_amplitudes())
      costs.operations += 2e4 + 4 * qubits_ * static_cast<double>(demand->basis_states.shots());
    if (demand->has_amplitudes() && region_.num_qubits > max_amplitude_qubits) {
      // A PhasedState goes through all its rows for each Hadamard gate, and for each amplitude.
      const auto branching = static_cast<double>(std::ranges::count_if(region_.gates, may_branch));
      costs.operations +=
          qubits_ * (4 + words_) *
          (2 * (branching + region_.num_dynamic_gates()) + static_cast<double>(demand->basis_states.shots()));
      costs.bytes = Tableau::bytes(region_.num_qubits);
    }
    for (const Subsystem& qubits : demand->entropies) {
      const double rows = 2 * static_cast<double>(qubits.size());
      costs.operations += rows * (100 + std::min(rows, qubits_) * row_product() / 2);
      costs.bytes = std::max(costs.bytes, 8 * std::min(rows, qubits_) * words_);
    }
    for (const Subsystem& qubits : demand->density_matrices) {
      const auto width = static_cast<double>(qubits.size());
      costs.operations += std::exp2(2 * width) * (200 + 2 * width * row_product());
      costs.add_matrix(std::exp2(width));
    }
    return costs;
  }

 private:
  double row_product() const { return 4 + words_ / 3; }

  double gates(double count) const {
    const double anchor = region_.demand.global_phase ? qubits_ * qubits_ / 4 : 0;
    return count * (25 + row_product() + anchor);
  }

  double prefix() const {
    return 2000 + Tableau::bytes(region_.num_qubits) / 2 + gates(static_cast<double>(region_.gates.size()));
  }

  /// From the first collapse to the end.
  double path() const {
    const double random = std::min(region_.collapses, coin_flips_);
    const double crossings = std::min(qubits_ / 4, coin_flips_);
    return gates(region_.num_dynamic_gates()) + region_.collapses * (50 + words_) +
           random * (2 * qubits_ + 4 * crossings * row_product()) +
           measured_ * (100 + 2 * crossings * row_product());
  }

  const Region& region_;
  double threads_;
  double qubits_;
  double words_;
  double measured_;
  double coin_flips_;
  double free_bits_;
  double shots_;
  double channels_ = 0;
  double errors_ = 0;  ///< Expected in one shot.
};

double tableau_bytes(const Region& region) {
  return Tableau::bytes(region.num_qubits) +
         OutcomeSpace::bytes(region.num_qubits, region.measurements.size());
}

/// Unset if frames do not suit. A static circuit's shots come faster still from its outcome space, and
/// tableaus need no memory for a program.
std::optional<FrameForecast> frames_for(const Region& region, std::uint64_t memory_limit) {
  if (has_only_gates(region.dynamic) || !frames_can_carry(region.dynamic)) return std::nullopt;
  const FrameForecast forecast = forecast_frames(region);
  if (forecast.least_bytes() > static_cast<double>(memory_limit)) return std::nullopt;
  return forecast;
}

Estimate estimate_frames(const Region& region, const FrameForecast& forecast, const Costs& costs,
                         const Pricing& pricing) {
  Estimate estimate = forecast.cost.estimate(costs.shots(), false, pricing);
  estimate.seconds += seconds_per_operation * (costs.reference_run() + forecast.translating);
  estimate.bytes.host =
      std::max(estimate.bytes.host,
               forecast.circuit_bytes + std::max(tableau_bytes(region), forecast.cost.program_bytes));
  if (forecast.has_formulas && pricing.placement.kind != SpaceKind::Cpu)
    estimate.obstacle = "this engine has no GPU kernels for one of the classical expressions";
  return estimate;
}

class StabilizerEngine final : public StateEngine {
 public:
  std::string_view name() const override { return "stabilizer"; }
  Repertoire repertoire() const override { return {.noise_channels = true, .compact_regions = true}; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Shots; }
  Branching branching() const override { return Branching::ByOutcome; }
  GateFilter prefix_gates() const override { return is_clifford; }

  std::optional<std::string> obstacle(const Region& region) const override {
    if (const auto gate = first_non_clifford(region))
      return fmt::format("the gate {} is not Clifford", *gate);
    bool all_pauli = true;
    for_each_of<Channel>(region.dynamic,
                         [&](const Channel& channel) { all_pauli = all_pauli && channel.paulis; });
    if (!all_pauli) return "a noise channel is not a mixture of Pauli strings";
    return region.demand.amplitudes ? obstacle_to_amplitudes(region.num_qubits) : std::nullopt;
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    const Costs costs(region, pricing);
    const Demand& demand = region.demand;
    if ((!demand.probabilities || costs.noisy()) && !demand.amplitudes && !demand.observables &&
        !demand.small_outputs) {
      if (const std::optional<FrameForecast> forecast = frames_for(region, pricing.memory_limit)) {
        Estimate estimate = estimate_frames(region, *forecast, costs, pricing);
        estimate.samples_noise = costs.noisy();
        return estimate;
      }
    }
    return Estimate{.seconds = seconds_per_operation * costs.with_tableaus(),
                    .bytes = {.host = tableau_bytes(region) + costs.small_outputs().bytes +
                                      (demand.amplitudes ? stream_bytes(region.num_qubits) : 0)},
                    .reason = "every gate is Clifford",
                    .samples_noise = costs.noisy(),
                    .obstacle = pricing.placement.kind == SpaceKind::Cpu
                                    ? ""
                                    : "this engine has no GPU kernels for tableaus"};
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return stabilizer::make_state(region.num_qubits, context, region.demand.global_phase);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    return row_by_row(region, context, [this](const RowRun& run) {
      if (!run.region.noisy) return run_row(run);
      return estimate_from_samples(run, [this](const RowRun& shots) { return run_row(shots); });
    });
  }

  std::unique_ptr<Sampler> compile_sampler(const record::Circuit& circuit,
                                           const SamplerRequest& request) const override {
    return compile_frames(circuit, request);
  }

 private:
  Execution run_row(const RowRun& run) const {
    if (run.request.shots_alone() && frames_for(run.region, run.context.memory_limit))
      return sample_frames(run);
    return run.region.noisy ? run_trajectories(run, state_maker())
                            : run_branches(run, state_maker(), branching());
  }
};

}  // namespace

const StateEngine& engine() {
  static const StabilizerEngine instance;
  return instance;
}

}  // namespace psifos::stabilizer
