#include "engines/dense/estimate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "circuit/gate_traits.hpp"
#include "circuit/observable_set.hpp"
#include "engines/dense/dense.hpp"
#include "execute/small_outputs.hpp"

namespace psifos::dense {
namespace {

/// Host work that no space speeds up.
constexpr double seconds_to_make_state = 2e-5;
constexpr double seconds_to_schedule_gate = 7e-7;
constexpr double seconds_to_draw_shot = 3e-7;
constexpr double seconds_to_report_outcome = 5e-8;

/// Memory traffic and arithmetic overlap in part: the time lies between their maximum and their sum.
double seconds_for(const PassCosts& work, const SpaceRates& rates) {
  return work.passes * rates.pass_seconds +
         std::hypot(work.amplitudes_moved / rates.amplitudes, work.operations / rates.operations);
}

/// Up to this width, scheduling the gates to price them would take about as long as running them.
constexpr std::uint32_t most_qubits_counted = 17;

/// Counts what fusion leaves: a rotation for each run on one qubit, and at most a general gate for each run
/// on two.
PassCosts count_work(std::uint32_t num_qubits, std::span<const Gate> gates) {
  constexpr double rotation = 7;
  constexpr double link = 3;
  constexpr double general = 22;
  constexpr double operations_per_pass = 400;
  struct WireRun {
    bool rotated = false;
    Qubit partner = 0;
    double run = 0;
  };
  std::array<WireRun, max_qubits> wires{};
  double operations = 0;
  for (const Gate& gate : gates) {
    const std::size_t operands = gate.targets.size() + gate.controls.size();
    if (gate.targets.empty()) continue;
    WireRun& first = wires[gate.targets[0]];
    if (operands == 1) {
      first.rotated = first.rotated || may_branch(gate);
    } else if (operands == 2) {
      const Qubit other = gate.controls.empty() ? gate.targets[1] : gate.controls[0].qubit;
      WireRun& second = wires[other];
      const double before = first.partner == other && second.partner == gate.targets[0] ? first.run : 0;
      const double added = (may_branch(gate) ? general : link) + (first.rotated ? rotation : 0) +
                           (second.rotated ? rotation : 0);
      const double run = std::min(general, before + added);
      operations += run - before;
      first = {.partner = other, .run = run};
      second = {.partner = gate.targets[0], .run = run};
    } else {
      // A matrix on several targets takes a kernel without SIMD.
      operations += gate.kind == GateKind::Matrix && gate.targets.size() > 1
                        ? 64 * std::exp2(gate.targets.size())
                        : 2 * rotation;
    }
  }
  for (const WireRun& wire : std::span(wires).first(num_qubits)) operations += wire.rotated ? rotation : 0;
  const double passes = std::ceil(operations / operations_per_pass);
  return {passes * std::exp2(num_qubits), operations * std::exp2(num_qubits), passes};
}

/// Each subsystem takes a reading of the state, whose products are made on the host.
void add_small_outputs(const SmallDemand& demand, std::uint32_t num_qubits, const Pricing& pricing,
                       Estimate& estimate) {
  constexpr double seconds_to_read_amplitude = 2e-6;
  const double reading = state_vector_bytes(num_qubits, pricing.precision) / pricing.space.copied_bytes;
  MatrixCosts costs;
  const auto add_reading = [&](double rows) {
    estimate.seconds += reading;
    costs.operations += std::exp2(num_qubits) * (4 + rows / std::min<double>(pricing.threads, rows));
  };
  for (const Subsystem& qubits : demand.entropies) {
    if (qubits.empty()) continue;
    const double rows = std::exp2(std::min(qubits.size(), num_qubits - qubits.size()));
    add_reading(rows);
    costs.add_spectrum(rows);
  }
  for (const Subsystem& qubits : demand.density_matrices) {
    if (qubits.empty()) continue;
    add_reading(std::exp2(qubits.size()));
    costs.add_matrix(std::exp2(qubits.size()));
  }
  estimate.seconds += costs.operations * seconds_per_operation +
                      static_cast<double>(demand.basis_states.shots()) * seconds_to_read_amplitude;
  estimate.bytes.host += costs.bytes;
}

}  // namespace

std::optional<std::string> obstacle_to_width(std::uint32_t num_qubits) {
  if (num_qubits <= max_qubits) return std::nullopt;
  return fmt::format("a state vector of {0} qubits needs 2^{0} amplitudes, and the most is 2^{1}", num_qubits,
                     max_qubits);
}

Estimate estimate(const Region& region, const Pricing& pricing) {
  const SpaceRates& rates = pricing.space;
  const double bytes = state_vector_bytes(region.num_qubits, pricing.precision);
  const double amplitudes = std::exp2(region.num_qubits);
  const double sweep = rates.pass_seconds + amplitudes / rates.amplitudes;
  const auto applying = [&](std::span<const Gate> gates, bool from_zero) {
    if (gates.empty()) return 0.0;
    const PassCosts work = region.num_qubits <= most_qubits_counted || pricing.rough
                               ? count_work(region.num_qubits, gates)
                               : estimate_work(region.num_qubits, gates, pricing.placement.kind, from_zero);
    return seconds_for(work, rates) + static_cast<double>(gates.size()) * seconds_to_schedule_gate;
  };

  double seconds = seconds_to_make_state + bytes / rates.allocated_bytes;
  if (region.start != Start::Zero) seconds += bytes / rates.copied_bytes;
  seconds += applying(region.gates, region.start == Start::Zero);
  // A collapse reads the state, rewrites it, and ends a pass early.
  seconds += region.paths *
             (region.gate_weight * applying(region.dynamic_gates, false) + 2.5 * region.collapses * sweep);
  if (region.demand.shots > 0) {
    seconds += region.paths * sweep + static_cast<double>(region.demand.shots) * seconds_to_draw_shot;
  }
  if (region.demand.probabilities) {
    const double measured =
        std::min<double>(region.num_qubits, static_cast<double>(region.measurements.size()));
    seconds += sweep + std::exp2(measured) * seconds_to_report_outcome;
  }
  if (const ObservableSet* observables = region.demand.observables.get()) {
    // Four strings with the same flips are one batch. A reading serves many batches, of some flip patterns.
    const auto patterns = static_cast<double>(observables->num_flip_patterns());
    const auto strings = static_cast<double>(observables->strings().size());
    const double batches = std::min(strings, patterns / 2 + std::max(patterns / 2, strings / 4));
    const double readings = std::ceil(std::max(batches / 64, patterns / 8));
    const PassCosts reading{readings * amplitudes / 2, 6 * batches * amplitudes, readings};
    seconds += region.paths * (seconds_for(reading, rates) + strings * seconds_to_report_outcome);
  }
  if (region.demand.amplitudes) seconds += bytes / rates.copied_bytes;

  Estimate result{.seconds = seconds, .reason = fmt::format("2^{} amplitudes", region.num_qubits)};
  result.bytes[pricing.placement.state_pool()] = bytes;
  if (const auto& demand = region.demand.small_outputs)
    add_small_outputs(*demand, region.num_qubits, pricing, result);
  return result;
}

}  // namespace psifos::dense
