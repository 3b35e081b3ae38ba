#include "engines/mps/estimate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "circuit/observable_set.hpp"
#include "engines/mps/expectations.hpp"
#include "engines/mps/order.hpp"
#include "engines/mps/prices.hpp"
#include "execute/small_outputs.hpp"
#include "linalg/lapack_library.hpp"
#include "machine/gpu_libraries.hpp"

namespace psifos::mps {
namespace {

/// No trial can run gates that wait on a measurement, so they are priced as if each crossing doubled a bond,
/// up to this one. That only ranks the engines: memory is never refused on it.
constexpr double largest_guessed_bond = 128;

/// How many outcomes have any probability is unknown until they are listed.
constexpr double most_outcomes_priced = 1 << 24;

/// What a price depends on of a state.
struct Outline {
  const Router& router;
  std::vector<Wire> wire_of;
  std::vector<double> bonds;  ///< The one that follows each rank.

  double before(std::size_t rank) const { return rank == 0 ? 1 : bonds[rank - 1]; }
  double entries(std::size_t rank) const { return 2 * before(rank) * bonds[rank]; }
  double widest() const { return bonds.empty() ? 1 : std::ranges::max(bonds); }

  double bytes() const {
    double sum = 0;
    for (std::size_t rank = 0; rank < bonds.size(); ++rank) sum += entries(rank);
    return sum * linalg::bytes_per_entry;
  }
};

/// How many gates on neighbours a layer has, on average.
double layer_width(std::span<const GateBlock> blocks, const Router& router, std::size_t num_wires) {
  std::vector<double> depths(num_wires);
  double count = 0;
  double deepest = 1;
  for (const GateBlock& block : blocks) {
    if (block.wires.size() < 2) continue;
    double depth = 0;
    for (const Wire wire : block.wires) depth = std::max(depth, depths[wire] + 1);
    const auto [low, high] = router.extent(block.wires);
    // Wires that must travel hold up all the others.
    if (high - low > 1) depth = deepest + 1;
    for (const Wire wire : block.wires) depths[wire] = depth;
    deepest = std::max(deepest, depth);
    ++count;
  }
  return std::max(count / deepest, 1.0);
}

/// The operations of some blocks, if the bonds stay as they are.
double gate_operations(std::span<const GateBlock> blocks, const Outline& outline, const Prices& prices) {
  const std::vector<double>& bonds = outline.bonds;
  const double width = layer_width(blocks, outline.router, bonds.size());
  std::vector<double> alone(bonds.size() + 1);  // The cost of passing every bond below a rank.
  std::vector<double> in_layer(bonds.size() + 1);
  for (std::size_t rank = 0; rank + 1 < bonds.size(); ++rank) {
    const double rows = 2 * outline.before(rank);
    const double columns = 2 * bonds[rank + 1];
    // A loose wire passes a bond of 1 for nothing.
    alone[rank + 1] = alone[rank] + (bonds[rank] == 1 ? 0 : 2 * prices.split(rows, columns, 1));
    in_layer[rank] = bonds[rank] == 1 ? 0 : prices.split(rows, columns, width);
  }
  const auto between = [&](std::uint32_t a, std::uint32_t b) { return std::abs(alone[a] - alone[b]); };
  double operations = 0;
  std::pair<std::uint32_t, std::uint32_t> before;
  for (const GateBlock& block : blocks) {
    operations += block_cost(block);
    const auto [low, high] = outline.router.extent(block.wires);
    if (low == high) continue;
    // A wire that met another partner just before goes on from there, not from home.
    double journey = between(low, high);
    if (low == before.first) journey = std::min(journey, between(before.second, high));
    if (high == before.second) journey = std::min(journey, between(before.first, low));
    operations += high - low == 1 ? in_layer[low] : std::max(journey, between(low, high) / (high - low));
    before = {low, high};
  }
  return operations;
}

/// How many blocks span each bond.
std::vector<double> count_crossings(std::span<const GateBlock> blocks, const Router& router,
                                    std::size_t num_bonds) {
  std::vector<double> crossings(num_bonds + 1);
  for (const GateBlock& block : blocks) {
    const auto [low, high] = router.extent(block.wires);
    crossings[low] += 1;
    crossings[high] -= 1;
  }
  std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
  return crossings;
}

/// The logarithm of the most that a bond can be: it has this many qubits on its shorter side.
double fullest_log_bond(std::size_t rank, std::size_t num_bonds) {
  return static_cast<double>(std::min(rank + 1, num_bonds - 1 - rank));
}

/// Doubles each bond so many times for each block that spans it, up to `largest`.
void grow_bonds(std::span<const GateBlock> blocks, Outline& outline, double doublings, double largest) {
  std::vector<double>& bonds = outline.bonds;
  const std::vector<double> crossings = count_crossings(blocks, outline.router, bonds.size());
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    const double guess = std::min({bonds[rank] * std::exp2(doublings * crossings[rank]),
                                   std::exp2(fullest_log_bond(rank, bonds.size())), largest});
    bonds[rank] = std::max(bonds[rank], guess);
  }
}

double largest_guess(const Pricing& pricing) {
  return pricing.caps.max_bond > 0 ? std::min(real(pricing.caps.max_bond), largest_guessed_bond)
                                   : largest_guessed_bond;
}

/// A trial finds out by itself that LAPACK is missing. But the bonds of a long job may grow only after its
/// end.
std::string lapack_obstacle(double operations, std::span<const GateBlock> blocks, Outline outline,
                            const Pricing& pricing) {
  constexpr double long_job_seconds = 5;
  if (operations * seconds_per_operation < long_job_seconds) return {};
  grow_bonds(blocks, outline, 1, largest_guessed_bond);
  if (!truncates(pricing) && linalg::is_small(outline.widest(), outline.widest())) return {};
  const std::optional<machine::Problem> missing = linalg::lapack::why_missing();
  return missing ? "its bonds may yet grow, and " + missing->message() : "";
}

/// Until a card has been probed, the job is not known to gain from one, and the libraries are slow to load.
std::string gpu_obstacle(const Pricing& pricing) {
  if (pricing.placement.devices.empty()) return {};
  const std::optional<machine::Problem>& problem = machine::gpu_libraries().problem;
  return problem ? problem->message() : "";
}

bool is_finished(const Region& region) {
  return region.gates.empty() && region.dynamic_gates.empty();
}

/// `shot` is the cost of one on a core.
double small_output_operations(const SmallDemand& demand, const Outline& outline, double shot,
                               const Prices& prices, MatrixCosts& matrices) {
  double operations = prices.walks(real(demand.basis_states.shots()), shot, real(outline.bonds.size()));
  const double site = prices.contraction(2 * linalg::contraction_cost(std::pow(outline.widest(), 3)), 1);
  const auto contraction = [&](const Subsystem& qubits) {
    std::vector<Wire> wires;
    for (const Qubit qubit : qubits) wires.push_back(outline.wire_of[qubit]);
    const auto [low, high] = outline.router.extent(wires);
    return std::exp2(std::min(real(qubits.size()), real(few_for_a_density_matrix))) * (high - low + 1) * site;
  };
  for (const Subsystem& qubits : demand.density_matrices) {
    operations += contraction(qubits);
    matrices.add_matrix(std::exp2(qubits.size()));
  }
  for (const Subsystem& qubits : demand.entropies)
    operations +=
        qubits.size() <= few_for_a_density_matrix ? contraction(qubits) : real(qubits.size()) * site;
  return operations + matrices.operations;
}

/// `state` is null, or has had every gate.
double demand_operations(const Region& region, const Outline& outline, const MpsState* state,
                         const Prices& prices, MatrixCosts& matrices) {
  const std::vector<double>& bonds = outline.bonds;
  const double measured = std::min<double>(region.num_qubits, real(region.measurements.size()));
  double sweep = 0;
  double shot = 0;
  double listing = 0;
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    const double entries = outline.entries(rank);
    sweep += prices.gauge(outline.before(rank), bonds[rank]);
    shot += sampling_cost(entries);
    const double outcomes = std::exp2(std::min(real(rank + 1), measured));
    listing += std::min(outcomes, most_outcomes_priced) * (150 + entries);
  }
  // A measurement moves the gauge a third of the way along, on average.
  double operations = region.paths * region.collapses * (prices.contraction(1000, 3) + sweep / 3);
  if (const SmallDemand* small = region.demand.small_outputs.get())
    operations += sweep + small_output_operations(*small, outline, shot, prices, matrices);
  if (state != nullptr) {
    std::vector<Qubit> qubits;
    for (const Measure& measurement : region.measurements) qubits.push_back(measurement.qubit);
    shot = sampling_cost(state->read_sites(qubits));
  }
  if (region.demand.shots > 0) {
    operations += region.paths * (sweep + prices.contraction(4 * shot, real(bonds.size()))) +
                  prices.walks(real(region.demand.shots), shot, real(bonds.size()));
  }
  if (region.demand.probabilities) operations += sweep + listing;
  if (const ObservableSet* observables = region.demand.observables.get()) {
    const double on_a_core = expectation_cost(observables->strings(), outline.wire_of, outline.router, bonds);
    operations +=
        region.paths * (sweep + prices.contraction(on_a_core, 3 * real(observables->strings().size())));
  }
  if (region.demand.amplitudes)
    operations += std::exp2(region.num_qubits) * (5 + 0.3 * outline.widest()) / prices.threads();
  return operations;
}

Estimate estimate_of(double operations, double state_bytes, double working_entries,
                     const MatrixCosts& matrices, const Pricing& pricing) {
  Estimate estimate{.seconds = operations * seconds_per_operation, .bytes = {.host = matrices.bytes}};
  estimate.bytes[pricing.placement.state_pool()] += state_bytes + working_entries * linalg::bytes_per_entry;
  if (pricing.placement.kind == SpaceKind::Gpu) estimate.obstacle = gpu_obstacle(pricing);
  return estimate;
}

}  // namespace

Estimate estimate_from(const MpsState& state, const Region& region, const Pricing& pricing) {
  const Prices prices(pricing, state.chain().meter().density(), region.noisy);
  Outline outline{state.router(), state.wire_of(), state.bonds()};
  const double widest = outline.widest();

  std::vector<Wire> wire_of = state.wire_of();
  const Fusion fixed(region.gates, wire_of);
  double operations = gate_operations(fixed.blocks(), outline, prices);
  const Fusion dynamic(region.dynamic_gates, wire_of);
  // Most gates of a compact region wait for no measurement, and a trial shows how they grow the bonds.
  if (!region.compact) grow_bonds(dynamic.blocks(), outline, 1, largest_guess(pricing));
  operations += region.paths * region.gate_weight * gate_operations(dynamic.blocks(), outline, prices);
  std::string obstacle;
  if (pricing.placement.kind == SpaceKind::Cpu)
    obstacle = lapack_obstacle(operations, (region.compact ? dynamic : fixed).blocks(), outline, pricing);
  const bool finished = is_finished(region);
  MatrixCosts matrices;
  operations += demand_operations(region, outline, finished ? &state : nullptr, prices, matrices);

  // Once every gate is applied, only the gauge still moves.
  const double working_entries =
      split_copies(truncates(pricing) && !finished) * (finished ? 2 : 4) * widest * widest;
  Estimate estimate = estimate_of(operations, real(state.bytes()), working_entries, matrices, pricing);
  estimate.reason = fmt::format("bond dimension {}{}", widest, finished ? "" : " so far");
  if (!obstacle.empty()) estimate.obstacle = std::move(obstacle);
  return estimate;
}

Estimate estimate_at_cap(const Region& region, const Pricing& pricing) {
  // Any gate on two qubits at most quadruples a bond. The bonds are raised in steps, so early gates stay
  // cheap.
  constexpr double doublings = 2;
  constexpr std::size_t steps = 8;
  const Prices prices(pricing, 1, region.noisy);
  const Router router(ranks_for(region.num_qubits, region.gates, region.dynamic_gates));
  Outline outline{router, straight_wires(region.num_qubits), std::vector<double>(region.num_qubits, 1)};
  const double cap = real(pricing.caps.max_bond);

  double operations = 0;
  const Fusion fixed(region.gates, outline.wire_of);
  for (std::size_t step = 0; step < steps; ++step) {
    const std::size_t first = step * fixed.blocks().size() / steps;
    const auto blocks =
        std::span(fixed.blocks()).subspan(first, (step + 1) * fixed.blocks().size() / steps - first);
    grow_bonds(blocks, outline, doublings, cap);
    operations += gate_operations(blocks, outline, prices);
  }
  const Fusion dynamic(region.dynamic_gates, outline.wire_of);
  grow_bonds(dynamic.blocks(), outline, doublings * region.gate_weight, cap);
  operations += region.paths * region.gate_weight * gate_operations(dynamic.blocks(), outline, prices);
  MatrixCosts matrices;
  operations += demand_operations(region, outline, nullptr, prices, matrices);

  // A bond's weighting takes up to half as much as its tensor, and a fan holds twice as much again.
  const double widest = outline.widest();
  const bool has_fans = std::ranges::any_of(fixed.blocks(), [&](const GateBlock& block) {
    const auto [low, high] = router.extent(block.wires);
    return high - low > 1;
  });
  Estimate estimate = estimate_of(operations,
                                  (has_fans || !dynamic.blocks().empty() ? 5.5 : 1.5) * outline.bytes() +
                                      Chain::bytes_per_wire * region.num_qubits,
                                  split_copies(true) * 8 * widest * widest, matrices, pricing);
  estimate.reason = fmt::format("bond dimension {} at most", widest);
  return estimate;
}

/// Gates that span a bond are taken to double it as often as they have so far. Only half of those that are
/// left count, since a circuit may undo its own entanglement.
double forecast_bytes(const MpsState& state, std::span<const Gate> all, std::span<const Gate> left) {
  Outline outline{state.router(), state.wire_of(), state.bonds()};
  const std::vector<double>& bonds = outline.bonds;
  std::vector<Wire> wire_of = straight_wires(static_cast<std::uint32_t>(bonds.size()));
  const std::vector<double> in_all =
      count_crossings(Fusion(all, wire_of).blocks(), state.router(), bonds.size());
  const Fusion coming(left, outline.wire_of);
  const std::vector<double> to_come = count_crossings(coming.blocks(), state.router(), bonds.size());
  double doublings = 0;
  double chances = 0;
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    doublings += std::log2(bonds[rank]);
    chances += std::max(in_all[rank] - to_come[rank], std::log2(bonds[rank]));
  }
  const std::uint64_t cap = state.chain().meter().context().caps.max_bond;
  grow_bonds(coming.blocks(), outline, doublings / std::max(chances, 1.0) / 2,
             cap > 0 ? real(cap) : HUGE_VAL);
  return outline.bytes();
}

}  // namespace psifos::mps
