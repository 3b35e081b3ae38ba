#include "engines/dense/estimate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/observable_set.hpp"
#include "circuit/rotation_finder.hpp"
#include "engines/dense/dense.hpp"
#include "execute/small_outputs.hpp"

namespace psifos::dense {
namespace {

/// Host work that no space speeds up.
constexpr double seconds_to_make_state = 2e-5;
constexpr double seconds_to_schedule_gate = 7e-7;
constexpr double seconds_to_drop_gate = 8e-8;
constexpr double seconds_to_draw_shot = 3e-7;
constexpr double seconds_to_report_outcome = 5e-8;

/// Memory traffic and arithmetic overlap in part: the time lies between their maximum and their sum.
double seconds_for(const PassCosts& work, const SpaceRates& rates) {
  return work.passes * rates.pass_seconds +
         std::hypot(work.amplitudes_moved / rates.amplitudes, work.operations / rates.operations);
}

/// Up to this width, scheduling the gates to price them would take about as long as running them.
constexpr std::uint32_t most_qubits_counted = 17;

/// Counts what fusion leaves: a rotation for each run on one qubit, at most a general gate for each run on
/// two, and a step for Pauli rotations that merge.
class WorkCount {
 public:
  WorkCount(std::uint32_t num_qubits, std::span<const Gate> gates) : num_qubits_(num_qubits) {
    const auto take = [&](const KeptGate& kept) {
      ++kept_;
      kept.axis ? add_rotation(*kept.axis) : add(gates[kept.index]);
    };
    RotationFinder finder;
    for (const Gate& gate : gates) finder.add(gate, false, take);
    finder.release_all(take);
    for (const WireRun& wire : std::span(wires_).first(num_qubits))
      operations_ += wire.rotated ? rotation : 0;
  }

  PassCosts work() const {
    const double passes = std::ceil(operations_ / operations_per_pass);
    return {passes * std::exp2(num_qubits_), operations_ * std::exp2(num_qubits_), passes};
  }

  /// The gates that were not dropped from around a rotation.
  double kept() const { return kept_; }

 private:
  static constexpr double rotation = 7;
  static constexpr double link = 3;
  static constexpr double general = 22;
  static constexpr double pauli_step = 12;
  static constexpr double operations_per_pass = 400;

  struct WireRun {
    bool rotated = false;
    Qubit partner = 0;
    double run = 0;
  };

  void add(const Gate& gate) {
    const std::size_t operands = gate.targets.size() + gate.controls.size();
    if (gate.targets.empty()) return;
    last_flips_ = 0;
    if (operands == 1) {
      WireRun& wire = wires_[gate.targets[0]];
      wire.rotated = wire.rotated || may_branch(gate);
    } else if (operands == 2) {
      add_pair(gate.targets[0], gate.controls.empty() ? gate.targets[1] : gate.controls[0].qubit,
               may_branch(gate));
    } else if (gate.targets.size() == 1 || gate.kind == GateKind::Swap) {
      operations_ += 2 * rotation;
    } else {
      // A matrix on four or five targets may have to be split, and a wider one takes a kernel without SIMD.
      const double per_column = gate.targets.size() <= 3 ? 5 : (gate.targets.size() <= 5 ? 20 : 64);
      operations_ += pauli_step + per_column * std::exp2(gate.targets.size());
    }
  }

  void add_pair(Qubit one, Qubit other, bool branches) {
    WireRun& first = wires_[one];
    WireRun& second = wires_[other];
    const double before = first.partner == other && second.partner == one ? first.run : 0;
    const double added =
        (branches ? general : link) + (first.rotated ? rotation : 0) + (second.rotated ? rotation : 0);
    const double run = std::min(general, before + added);
    operations_ += run - before;
    first = {.partner = other, .run = run};
    second = {.partner = one, .run = run};
  }

  void add_rotation(const PauliBits& axis) {
    const auto lowest = static_cast<Qubit>(std::countr_zero(axis.qubits()));
    const int weight = std::popcount(axis.qubits());
    if (weight == 1) {
      wires_[lowest].rotated = wires_[lowest].rotated || axis.flips != 0;
    } else if (weight == 2) {
      add_pair(lowest, static_cast<Qubit>(std::bit_width(axis.qubits()) - 1), axis.flips != 0);
    } else if (axis.flips == 0) {
      operations_ += link;
    } else if (std::exchange(last_flips_, axis.flips) != axis.flips) {
      operations_ += pauli_step;
    }
  }

  std::uint32_t num_qubits_;
  std::array<WireRun, max_qubits> wires_ = {};
  std::uint64_t last_flips_ = 0;
  double operations_ = 0;
  double kept_ = 0;
};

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
    const auto given = static_cast<double>(gates.size());
    if (region.num_qubits > most_qubits_counted && !pricing.rough) {
      return seconds_for(estimate_work(region.num_qubits, gates, pricing.placement.kind, from_zero), rates) +
             given * seconds_to_schedule_gate;
    }
    const WorkCount count(region.num_qubits, gates);
    return seconds_for(count.work(), rates) + count.kept() * seconds_to_schedule_gate +
           (given - count.kept()) * seconds_to_drop_gate;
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
