#include "engines/near_clifford/state_costs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/final_limit_error.hpp"
#include "circuit/clifford.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/observable_set.hpp"
#include "engines/near_clifford/stabilizer_noise.hpp"
#include "execute/unraveling.hpp"

namespace psifos::near_clifford {
namespace {

/// No memory holds a state of this dimension, so no dry run goes further.
constexpr std::uint32_t hopeless_dimension = 48;

/// Visits the gates that stand for a region in a dry run: both sides of each If, one turn of a Loop, and the
/// likeliest matrix of a channel that is no mixture of Clifford gates and resets.
class StandIns {
 public:
  /// `visit` returns whether to go on.
  StandIns(bool past_collapses, std::function<bool(const Gate&)> visit)
      : past_collapses_(past_collapses), visit_(std::move(visit)) {}

  void walk(const Region& region) {
    for (auto gate = region.gates.begin(); going_ && gate != region.gates.end(); ++gate) take(*gate);
    walk(region.dynamic);
  }

 private:
  void walk(std::span<const Operation> block) {
    for (auto operation = block.begin(); going_ && operation != block.end(); ++operation) take(*operation);
  }

  void take(const Gate& gate) {
    ++taken_;
    going_ = going_ && (is_bound(gate) ? visit_(gate) : visit_(with_ordinary_angles(gate)));
  }

  void take(const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      take(*gate);
    } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
      run->for_each_gate([&](const Gate& packed) { take(packed); });
    } else if (const auto* channel = std::get_if<Channel>(&operation)) {
      if (channel->kraus && !noise_.kraus_of(*channel)) take(likeliest_of(*channel));
    } else if (const auto* choice = std::get_if<If>(&operation)) {
      walk(choice->then_block);
      walk(choice->else_block);
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      walk(loop->body);
    } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
      take(*repeat);
    } else if (std::holds_alternative<Measure>(operation) || std::holds_alternative<Reset>(operation)) {
      going_ = past_collapses_;
    }
  }

  /// Later turns of a long loop are taken to be like these.
  void take(const Repeat& repeat) {
    constexpr std::uint64_t enough_gates = 1 << 15;
    const std::uint64_t before = taken_;
    for (std::uint64_t turn = 0; going_ && turn < repeat.turns; ++turn) {
      walk(repeat.body);
      if (taken_ == before || taken_ - before > enough_gates) return;
    }
  }

  static Gate likeliest_of(const Channel& channel) {
    const auto weight = [](const Matrix& matrix) {
      double sum = 0;
      for (const Complex entry : matrix.entries()) sum += std::norm(entry);
      return sum;
    };
    return {.kind = GateKind::Matrix,
            .targets = channel.qubits,
            .matrix = {channel.kraus, &*std::ranges::max_element(*channel.kraus, {}, weight)}};
  }

  bool past_collapses_;
  std::function<bool(const Gate&)> visit_;
  StabilizerNoise noise_;
  std::uint64_t taken_ = 0;
  bool going_ = true;
};

std::vector<Gate> first_stand_ins(const Region& region, bool past_collapses, std::size_t most) {
  std::vector<Gate> gates;
  StandIns(past_collapses, [&](const Gate& gate) {
    gates.push_back(gate);
    return gates.size() < most;
  }).walk(region);
  return gates;
}

}  // namespace

NoiseCounts count_noise(const Region& region) {
  NoiseCounts counts;
  if (!region.noisy) return counts;
  StabilizerNoise noise;
  Unravelings unravelings;
  for_each_with_turns(region.dynamic, [&](const Operation& operation, double turns) {
    const auto* channel = std::get_if<Channel>(&operation);
    if (channel == nullptr) return;
    const auto& kraus = noise.kraus_of(*channel);
    const Unraveling& draw = kraus ? unravelings.of({channel->qubits, kraus}) : unravelings.of(*channel);
    counts.channels += turns;
    counts.errors -= turns * std::expm1(-draw.hazard());
  });
  return counts;
}

double guess_active_operations(const Region& region, double noisy_shots) {
  constexpr int few_rotations = 8;
  int rotations = 0;
  StandIns(false, [&](const Gate& gate) {
    return is_clifford(gate) || ++rotations <= few_rotations;
  }).walk(region);
  if (rotations <= few_rotations) return 0;

  // With every qubit active to the end, it would be a state vector, and a slow one.
  constexpr std::uint32_t large_dimension = 28;
  const std::uint32_t largest =
      region.collapses > 0 ? large_dimension : std::min(large_dimension, std::max(region.num_qubits, 1U) - 1);
  constexpr std::size_t enough_gates = 1 << 16;
  for (std::size_t most = 128;; most *= 8) {
    const std::vector<Gate> gates = first_stand_ins(region, false, most);
    const Forecast seen = forecast(region.num_qubits, gates, largest);
    if (seen.peak_dimension > largest) return region.num_gates() * std::exp2(largest + 1) * (1 + noisy_shots);
    if (gates.size() < most || most >= enough_gates) return seen.operations;
  }
}

StateCosts::StateCosts(const Region& region)
    : opening_(forecast(region.num_qubits, region.gates, hopeless_dimension)),
      whole_(opening_),
      noise_(count_noise(region)) {
  const auto count_flips = [&](std::span<const Gate> gates) {
    for (const Gate& gate : gates)
      coin_flips_ += may_branch(gate) ? static_cast<double>(gate.targets.size()) : 0;
  };
  if (region.dynamic.empty() || opening_.peak_dimension > hopeless_dimension) {
    count_flips(region.gates);
    return;
  }
  constexpr std::size_t enough_gates = 1 << 17;
  const std::vector<Gate> gates = first_stand_ins(region, true, region.gates.size() + enough_gates);
  whole_ = forecast(region.num_qubits, gates, hopeless_dimension);
  gates_seen_ = static_cast<double>(gates.size() - region.gates.size());
  count_flips(gates);
}

void StateCosts::rehearse(const Region& region, StateContext context, const Budget& budget) try {
  if (region.noisy || region.collapses == 0 || opening_.operations > budget.operations ||
      opening_.bytes > budget.bytes)
    return;
  context.memory_limit = static_cast<std::uint64_t>(budget.bytes);
  const std::shared_ptr<State> state = make_state(region.num_qubits, context);
  state->apply(region.gates);
  constexpr double least_operations_a_step = 100;
  const Rehearsal rehearsal = psifos::rehearse(region, state, Branching::ByOutcome,
                                               {budget, budget.operations / least_operations_a_step});
  if (rehearsal.complete) rehearsal_ = rehearsal;
} catch (const FinalLimitError&) {
  throw;
} catch (const LimitError&) {
  return;  // The dry run's guess stands.
}

Estimate StateCosts::estimate(const Region& region, const Pricing& pricing) const {
  const Demand& demand = region.demand;
  const double qubits = region.num_qubits;
  const double collapse = 100 + qubits * static_cast<double>(words_for(region.num_qubits));
  const double bytes = rehearsal_ ? std::max(opening_.bytes, rehearsal_->peak_bytes) : whole_.bytes;
  const double dimension =
      std::min<double>(whole_.peak_dimension, std::floor(std::log2(bytes / sizeof(Complex))));
  const double amplitudes = std::exp2(dimension);
  const auto shots = static_cast<double>(region.noisy ? pricing.noise_samples : demand.shots);
  const auto measured = static_cast<double>(region.measurements.size());

  double paths = rehearsal_ ? rehearsal_->paths : region.paths;
  if (region.noisy) paths = std::min(shots, paths + shots * noise_.errors);
  double path = bytes / 16 + 30 * noise_.channels + measured * collapse + 4 * amplitudes;
  if (demand.observables) {
    for (const PauliString& string : demand.observables->strings())
      path += 60 + static_cast<double>(string.size() * words_for(region.num_qubits)) + 2 * amplitudes;
  }
  if (demand.probabilities && !region.noisy)
    path += 60 * std::exp2(std::min({qubits, measured, coin_flips_}));
  double dynamic = paths * ((whole_.operations - opening_.operations) *
                                std::max(region.num_dynamic_gates() / std::max(gates_seen_, 1.0), 1.0) +
                            region.collapses * (collapse + 3 * amplitudes));
  if (rehearsal_) dynamic = rehearsal_->operations;
  const double drawing = shots * (50 + 2 * measured + 4 * dimension);
  const double operations = 5000 + opening_.operations + drawing + dynamic + paths * path;
  return {
      .seconds = seconds_per_operation * operations,
      .bytes = {.host = bytes},
      .reason = fmt::format("a state of active dimension {}{}", dimension > hopeless_dimension ? "over " : "",
                            std::min<double>(dimension, hopeless_dimension)),
      .samples_noise = region.noisy};
}

}  // namespace psifos::near_clifford
