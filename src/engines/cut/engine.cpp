#include "engines/cut/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/cut/expectations.hpp"
#include "engines/cut/partition.hpp"
#include "engines/cut/product_sum.hpp"
#include "engines/cut/state.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/estimate.hpp"

namespace psifos::cut {
namespace {

/// Whether how often gates cross a cut, or which do, is only known while running.
bool is_unforeseeable(std::span<const Operation> block, bool conditional) {
  return std::ranges::any_of(block, [&](const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) return conditional && mps::is_relabelling(*gate);
    if (const auto* branch = std::get_if<If>(&operation)) {
      return is_unforeseeable(branch->then_block, true) || is_unforeseeable(branch->else_block, true);
    }
    return std::holds_alternative<Loop>(operation);
  });
}

/// The region's straight-line gates as one run, and then its dynamic gates one by one, since measurements
/// may keep those from fusing.
std::vector<mps::Fusion> runs_of(const Region& region) {
  std::vector<Wire> wire_of = mps::straight_wires(region.num_qubits);
  std::vector<mps::Fusion> runs;
  runs.emplace_back(region.gates, wire_of);
  runs.emplace_back(region.dynamic_gates, wire_of, mps::Fusion::Grouping::None);
  return runs;
}

Partition partition_of(const Region& region, std::span<const mps::Fusion> runs) {
  std::optional<Partition> partition = find_partition(region.num_qubits, runs);
  if (!partition) throw std::logic_error("the cut engine was given a region that it refuses");
  return std::move(*partition);
}

/// Adds up the cost of a partition, step by step.
class PartitionCost {
 public:
  PartitionCost(const Partition& partition, const Pricing& pricing)
      : partition_(partition), pricing_(pricing), states_(partition.parts.size(), 1) {
    for (std::size_t part = 0; part < states_.size(); ++part) {
      estimate_.pieces.push_back(
          {partition.parts[part], 0, suits_gpu(partition, part) ? pricing.placement.kind : SpaceKind::Cpu});
    }
  }

  void add_gates(const mps::Fusion& fusion, double repeats) {
    std::vector<Step> steps;
    schedule(fusion, partition_, steps);
    for (const Step& step : steps) {
      terms_ *= static_cast<double>(step.front().choices.size());
      for (const PartGates& share : step) {
        Piece& piece = estimate_.pieces[share.part];
        states_[share.part] *= static_cast<double>(share.choices.size());
        const Region run{.gates = share.choices.back(),
                         .start = piece.gates > 0 ? Start::HandedOver : Start::Zero};
        estimate_.seconds += repeats * dense_seconds(share.part, run);
        piece.gates += run.gates.size();
      }
    }
  }

  Estimate finish(const Region& region) {
    const double measured =
        std::min<double>(region.num_qubits, static_cast<double>(region.measurements.size()));
    const double readings = region.paths * (1 + 2 * region.collapses);
    double parallel = 0;
    double serial = 0;
    std::string sizes;
    for (std::size_t part = 0; part < states_.size(); ++part) {
      const auto width = static_cast<std::uint32_t>(partition_.parts[part].size());
      const double states = states_[part];
      estimate_.bytes[Placement{estimate_.pieces[part].space}.state_pool()] +=
          states * state_vector_bytes(width, pricing_.precision);
      estimate_.bytes.host +=
          ProductSum::bytes(width, states, region.demand.probabilities || region.collapses > 0);
      estimate_.seconds += readings * dense_seconds(part, {.demand = {.amplitudes = true}});
      serial +=
          (readings + (region.demand.probabilities ? 1 : 0)) * ProductSum::preparation_cost(width, states);
      parallel += static_cast<double>(region.demand.shots) * ProductSum::shot_cost(width, states, terms_);
      if (region.demand.amplitudes) parallel += std::exp2(region.num_qubits) * (3 + 2 * terms_);
      if (const auto& chosen = region.demand.small_outputs)
        parallel += static_cast<double>(chosen->basis_states.shots()) * (50 + 2 * terms_);
      if (region.demand.observables) {
        parallel +=
            region.paths * expectation_cost(*region.demand.observables, partition_, part, states, terms_);
        const auto strings = static_cast<double>(region.demand.observables->strings().size());
        estimate_.bytes.host += std::min(expectation_bytes, strings * states * states * sizeof(Complex));
      }
      sizes += fmt::format("{}{}", part == 0 ? "" : " + ", width);
    }
    if (region.demand.probabilities) serial += std::exp2(measured) * (250 + 6 * terms_ * terms_);
    estimate_.seconds += (serial + parallel / pricing_.threads) * seconds_per_operation;
    estimate_.reason =
        fmt::format("{} qubits in a sum of {} product{}", sizes, terms_, terms_ == 1 ? "" : "s");
    return estimate_;
  }

 private:
  /// The time for the dense engine to do `work` on every state of a part.
  double dense_seconds(std::size_t part, Region work) const {
    work.num_qubits = static_cast<std::uint32_t>(partition_.parts[part].size());
    Pricing pricing = pricing_;
    if (estimate_.pieces[part].space == SpaceKind::Cpu) {
      pricing.placement = {};
      pricing.space = pricing.host;
    }
    return states_[part] * dense::estimate(work, pricing).seconds;
  }

  const Partition& partition_;
  const Pricing& pricing_;
  std::vector<double> states_;
  double terms_ = 1;
  Estimate estimate_;
};

class CutEngine final : public StateEngine {
 public:
  std::string_view name() const override { return "cut"; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Amplitudes; }

  /// Subsystems come from its expectations, which it prices.
  Repertoire repertoire() const override {
    return {.outputs = {Output::Shots, Output::Probabilities, Output::Expectations, Output::StateVector,
                        Output::ChosenAmplitudes}};
  }

  Branching branching() const override { return Branching::ByOutcome; }
  Candidacy candidacy(const Region& /*region*/) const override { return Candidacy::IfOthersAreSlow; }

  std::optional<std::string> obstacle(const Region& region) const override {
    if (region.num_qubits < 2) return "a single qubit cannot be cut";
    if (is_unforeseeable(region.dynamic, false)) {
      return "with a loop or a conditional swap, the gates that would cross a cut are not known in advance";
    }
    std::optional<Partition> partition;
    if (region.num_qubits <= max_parts * dense::max_qubits) {
      partition = find_partition(region.num_qubits, runs_of(region));
    }
    const auto fits = [](const std::vector<Wire>& part) { return part.size() <= dense::max_qubits; };
    if (partition && std::ranges::all_of(partition->parts, fits)) return std::nullopt;
    return fmt::format(
        "no cut was found into parts of at most {} qubits that a sum of at most {} products joins",
        dense::max_qubits, max_terms);
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    const std::vector<mps::Fusion> runs = runs_of(region);
    const Partition partition = partition_of(region, runs);
    PartitionCost cost(partition, pricing);
    cost.add_gates(runs.front(), 1);
    cost.add_gates(runs.back(), region.paths);
    return cost.finish(region);
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return cut::make_state(partition_of(region, runs_of(region)), context);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    return row_by_row(
        region, context, [partition = partition_of(region, runs_of(region))](const RowRun& run) {
          return run_branches(
              run, [&](const Region&, const StateContext& own) { return cut::make_state(partition, own); },
              Branching::ByOutcome);
        });
  }
};

}  // namespace

const StateEngine& engine() {
  static const CutEngine instance;
  return instance;
}

}  // namespace psifos::cut
