#include "engines/mps/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "circuit/observable_set.hpp"
#include "engines/mps/expectations.hpp"
#include "engines/mps/state.hpp"
#include "linalg/lapack_library.hpp"

namespace psifos::mps {
namespace {

/// No trial can run gates that wait on a measurement, so they are priced as if each crossing doubled a bond,
/// up to this one. That only ranks the engines: memory is never refused on it.
constexpr double largest_guessed_bond = 128;

/// How many outcomes have any probability is unknown until they are listed.
constexpr double most_outcomes_priced = 1 << 24;

double tensor_entries(std::span<const double> bonds, std::size_t rank) {
  return 2 * (rank == 0 ? 1 : bonds[rank - 1]) * bonds[rank];
}

/// The operations of some blocks, if the bonds stay as they are.
double gate_operations(std::span<const GateBlock> blocks, const Router& router, std::span<const double> bonds,
                       bool truncating) {
  std::vector<double> up_to(bonds.size() + 1);  // The cost of passing every bond below a rank.
  for (std::size_t rank = 0; rank + 1 < bonds.size(); ++rank) {
    const double rows = 2 * (rank == 0 ? 1 : bonds[rank - 1]);
    const double columns = 2 * bonds[rank + 1];
    // A loose wire passes a bond of 1 for nothing.
    const double step = bonds[rank] == 1 ? 0 : 2 * split_cost(rows, columns, truncating);
    up_to[rank + 1] = up_to[rank] + step;
  }
  const auto between = [&](std::uint32_t a, std::uint32_t b) { return std::abs(up_to[a] - up_to[b]); };
  double operations = 0;
  std::pair<std::uint32_t, std::uint32_t> before;
  for (const GateBlock& block : blocks) {
    operations += block_cost(block);
    const auto [low, high] = router.extent(block.wires);
    if (low == high) continue;
    // A wire that met another partner just before goes on from there, not from home.
    double journey = between(low, high);
    if (low == before.first) journey = std::min(journey, between(before.second, high));
    if (high == before.second) journey = std::min(journey, between(before.first, low));
    operations += std::max(journey, between(low, high) / (high - low));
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

void guess_growth(std::span<const GateBlock> blocks, const Router& router, std::span<double> bonds) {
  const std::vector<double> crossings = count_crossings(blocks, router, bonds.size());
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    const double guess = std::min({bonds[rank] * std::exp2(crossings[rank]),
                                   std::exp2(fullest_log_bond(rank, bonds.size())), largest_guessed_bond});
    bonds[rank] = std::max(bonds[rank], guess);
  }
}

/// A trial finds out by itself that LAPACK is missing. But the bonds of a long job may grow only after its
/// end.
std::string lapack_obstacle(double operations, std::span<const GateBlock> blocks, const Router& router,
                            std::vector<double> bonds, bool truncating) {
  constexpr double long_job_seconds = 5;
  if (operations * seconds_per_operation < long_job_seconds || bonds.empty()) return {};
  guess_growth(blocks, router, bonds);
  const double widest = std::ranges::max(bonds);
  if (!truncating && !split_needs_lapack(widest, widest)) return {};
  const std::optional<machine::Problem> missing = linalg::lapack::why_missing();
  return missing ? "its bonds may yet grow, and " + missing->message() : "";
}

bool is_finished(const Region& region) {
  return region.gates.empty() && region.dynamic_gates.empty();
}

double demand_operations(const Region& region, const MpsState& state, std::span<const double> bonds,
                         int threads) {
  const double measured =
      std::min<double>(region.num_qubits, static_cast<double>(region.measurements.size()));
  double sweep = 0;
  double shot = 0;
  double listing = 0;
  for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
    const double entries = tensor_entries(bonds, rank);
    if (entries > 2) sweep += split_cost(entries / bonds[rank], bonds[rank], false);
    shot += sampling_cost(entries);
    const double outcomes = std::exp2(std::min(static_cast<double>(rank + 1), measured));
    listing += std::min(outcomes, most_outcomes_priced) * (150 + entries);
  }
  if (is_finished(region)) {
    std::vector<Qubit> qubits;
    for (const Measure& measurement : region.measurements) qubits.push_back(measurement.qubit);
    shot = sampling_cost(state.read_sites(qubits));
  }
  // A measurement moves the centre a third of the way along, on average.
  double operations = region.paths * region.collapses * (500 + sweep / 3);
  if (region.demand.shots > 0) {
    operations +=
        region.paths * (sweep + 4 * shot) + static_cast<double>(region.demand.shots) * shot / threads;
  }
  if (region.demand.probabilities) operations += sweep + listing;
  if (const ObservableSet* observables = region.demand.observables.get()) {
    operations += region.paths * (2 * sweep + expectation_cost(observables->strings(), state.wire_of(),
                                                               state.router(), bonds));
  }
  if (region.demand.amplitudes) {
    const double widest = bonds.empty() ? 1 : std::ranges::max(bonds);
    operations += std::exp2(region.num_qubits) * (5 + 0.3 * widest) / threads;
  }
  return operations;
}

class MpsEngine final : public GrowingEngine {
 public:
  std::string_view name() const override { return "mps"; }
  Repertoire repertoire() const override {
    return {.noise_channels = true, .truncation = true, .compact_regions = true};
  }

  Estimate estimate_from(const State& grown, const Region& region, const Pricing& pricing) const override {
    const auto& state = dynamic_cast<const MpsState&>(grown);
    const bool truncating = pricing.tolerance > 0;
    std::vector<double> bonds = state.bonds();
    const double widest = bonds.empty() ? 1 : std::ranges::max(bonds);

    std::vector<Wire> wire_of = state.wire_of();
    const Fusion fixed(region.gates, wire_of);
    double operations = gate_operations(fixed.blocks(), state.router(), bonds, truncating);
    const Fusion dynamic(region.dynamic_gates, wire_of);
    // Most gates of a compact region wait for no measurement, and a trial shows how they grow the bonds.
    if (!region.compact) guess_growth(dynamic.blocks(), state.router(), bonds);
    operations += region.paths * region.gate_weight *
                  gate_operations(dynamic.blocks(), state.router(), bonds, truncating);
    std::string obstacle = lapack_obstacle(operations, (region.compact ? dynamic : fixed).blocks(),
                                           state.router(), bonds, truncating);
    operations += demand_operations(region, state, bonds, pricing.threads);

    // Once every gate is applied, only the centre still moves.
    const bool finished = is_finished(region);
    const double working_entries =
        split_copies(truncating && !finished) * (finished ? 2 : 4) * widest * widest;
    return {.seconds = operations * seconds_per_operation,
            .bytes = {.host = static_cast<double>(state.bytes()) + working_entries * linalg::bytes_per_entry},
            .reason = fmt::format("bond dimension {}{}", widest, finished ? "" : " so far"),
            .obstacle = std::move(obstacle)};
  }

  /// Gates that span a bond are taken to double it as often as they have so far. Only half of those that are
  /// left count, since a circuit may undo its own entanglement.
  double forecast_bytes(const State& grown, std::span<const Gate> all,
                        std::span<const Gate> left) const override {
    const auto& state = dynamic_cast<const MpsState&>(grown);
    std::vector<double> bonds = state.bonds();
    const auto crossings_of = [&](std::span<const Gate> gates, std::vector<Wire> wire_of) {
      return count_crossings(Fusion(gates, wire_of).blocks(), state.router(), bonds.size());
    };
    const std::vector<double> in_all =
        crossings_of(all, straight_wires(static_cast<std::uint32_t>(bonds.size())));
    const std::vector<double> to_come = crossings_of(left, state.wire_of());
    double doublings = 0;
    double chances = 0;
    for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
      doublings += std::log2(bonds[rank]);
      chances += std::max(in_all[rank] - to_come[rank], std::log2(bonds[rank]));
    }
    double entries = 0;
    for (std::size_t rank = 0; rank < bonds.size(); ++rank) {
      const double log_bond = std::log2(bonds[rank]) + doublings / std::max(chances, 1.0) * to_come[rank] / 2;
      bonds[rank] = std::exp2(std::min(log_bond, fullest_log_bond(rank, bonds.size())));
      entries += tensor_entries(bonds, rank);
    }
    return entries * linalg::bytes_per_entry;
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return std::make_unique<MpsState>(region.num_qubits, context, region.gates, region.dynamic_gates,
                                      region.gate_weight);
  }
};

}  // namespace

const GrowingEngine& engine() {
  static const MpsEngine instance;
  return instance;
}

}  // namespace psifos::mps
