#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "circuit/gate_traits.hpp"
#include "circuit/observable_set.hpp"
#include "engines/sparse/sparse.hpp"
#include "engines/sparse/state.hpp"
#include "execute/amplitude_limit.hpp"

namespace psifos::sparse {
namespace {

/// The qubits that will be read straight after the region's gates.
std::vector<Qubit> qubits_read(const Region& region) {
  if (!region.dynamic.empty()) return {};
  std::vector<Qubit> qubits(region.demand.amplitudes ? region.num_qubits : region.measurements.size());
  if (region.demand.amplitudes) {
    std::iota(qubits.begin(), qubits.end(), 0);
  } else {
    std::ranges::transform(region.measurements, qubits.begin(), &Measure::qubit);
  }
  return qubits;
}

double operations_for(std::span<const Gate> gates, const Table& table) {
  double operations = 0;
  for (const Gate& gate : gates) {
    operations += operations_per_gate + (may_branch(gate) ? table.branch_cost(gate.targets.size()).operations
                                                          : 0.5 * static_cast<double>(table.size()));
  }
  return operations;
}

class SparseEngine final : public GrowingEngine {
 public:
  std::string_view name() const override { return "sparse"; }
  Repertoire repertoire() const override { return {.noise_channels = true, .compact_regions = true}; }

  std::optional<std::string> obstacle(const Region& region) const override {
    return region.demand.amplitudes ? obstacle_to_amplitudes(region.num_qubits) : std::nullopt;
  }

  Estimate estimate_from(const State& grown, const Region& region,
                         const Pricing& /*pricing*/) const override {
    const auto& state = dynamic_cast<const SparseState&>(grown);
    const Table& table = state.table();
    const auto size = static_cast<double>(table.size());
    const auto measured = static_cast<double>(region.measurements.size());
    const auto state_bytes = static_cast<double>(state.bytes());

    double operations = operations_for(region.gates, table);
    operations += region.paths * (region.gate_weight * operations_for(region.dynamic_gates, table) +
                                  region.collapses * (100 + 4 * size + state_bytes / 4));
    double bytes = state_bytes + 8 * size;
    if (!region.gates.empty() || !region.dynamic.empty()) bytes = std::max(bytes, table.branch_cost(1).bytes);

    const auto rotated = static_cast<double>(std::ranges::count_if(
        region.measurements, [&](const Measure& measure) { return state.is_rotated(measure.qubit); }));
    if (region.demand.shots > 0) {
      // A trial of a static circuit has taken these rotations in. After a rehearsal they are still to come.
      const auto hidden =
          static_cast<double>(std::ranges::count_if(region.measurements, [&](const Measure& measure) {
            return state.is_rotated(measure.qubit) && !table.constant(measure.qubit);
          }));
      const double growth = std::exp2(std::min<double>(hidden, region.num_qubits - std::log2(size)));
      operations += region.paths * (growth - 1) * table.branch_cost(1).operations;
      if (hidden > 0) bytes = std::max(bytes, growth * table.branch_cost(0).bytes);
      operations +=
          region.paths * (500 + 2 * size) + static_cast<double>(region.demand.shots) *
                                                (50 + 8 * std::log2(size) + 1.3 * measured + 22 * rotated);
    }
    if (region.demand.probabilities) {
      const double growth = std::exp2(std::min<double>(rotated, region.num_qubits - std::log2(size)));
      operations += region.paths * growth * size * (100 + measured);
      bytes = std::max(bytes, growth * table.branch_cost(0).bytes);
    }
    if (region.demand.amplitudes) {
      operations += 10 * size + std::exp2(region.num_qubits);
      bytes += sizeof(Complex) * std::exp2(std::min(region.num_qubits, most_piece_qubits));
    }
    if (region.demand.small_outputs) {
      const MatrixCosts costs = state.costs_of(*region.demand.small_outputs);
      operations += costs.operations;
      bytes += costs.bytes;
    }
    if (const ObservableSet* observables = region.demand.observables.get()) {
      const double growth =
          std::exp2(std::min<std::size_t>(state.qubits_to_expose(observables->strings()).size(), 64));
      const auto flip_patterns = static_cast<double>(observables->num_flip_patterns());
      operations +=
          region.paths * growth * state.expectation_operations(observables->strings(), flip_patterns);
      bytes = std::max(
          bytes, growth * (growth > 1 ? table.branch_cost(0).bytes : state_bytes + reading_bytes * size));
    }
    return {.seconds = operations * seconds_per_operation,
            .bytes = {.host = bytes},
            .reason = fmt::format("{} amplitude{} to keep", table.size(), table.size() == 1 ? "" : "s")};
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return std::make_unique<SparseState>(region.num_qubits, context, qubits_read(region));
  }
};

}  // namespace

const GrowingEngine& engine() {
  static const SparseEngine instance;
  return instance;
}

}  // namespace psifos::sparse
