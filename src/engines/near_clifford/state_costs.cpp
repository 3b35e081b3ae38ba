#include "engines/near_clifford/state_costs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_set>

#include "base/final_limit_error.hpp"
#include "base/scoped_value.hpp"
#include "circuit/clifford.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/observable_set.hpp"
#include "engines/near_clifford/tableaus/forecast.hpp"
#include "engines/near_clifford/tableaus/state.hpp"
#include "execute/unraveling.hpp"

namespace psifos::near_clifford {
namespace {

using tableaus::largest_dimension;

/// Visits what stands for a region in a dry run: the gates on both sides of each If, one turn of a Loop, and
/// the measurements and resets that every shot has.
class StandIns {
 public:
  /// The first two return whether to go on.
  struct Visitor {
    std::function<bool(const Gate&)> gate;
    std::function<bool(Qubit)> collapse = [](Qubit) { return true; };
    std::function<void()> shots_part = [] {};
  };

  /// With `mixtures`, a channel that is none of those is its likeliest matrix.
  StandIns(Visitor visitor, const StateContext& context, StabilizerNoise* mixtures = nullptr)
      : visitor_(std::move(visitor)), context_(context), mixtures_(mixtures) {}

  template <class Item>
  void walk(std::span<const Item> items) {
    for (auto item = items.begin(); going_ && item != items.end(); ++item) take(*item);
  }

  void walk(const Block& block) { walk(std::span(block)); }

  void walk(const Region& region) {
    walk(region.gates);
    walk(region.dynamic);
  }

  /// The gates, measurements and resets that it has come to.
  double steps() const { return static_cast<double>(steps_); }

 private:
  void count_step() {
    if (++steps_ % 1024 == 0) context_.tick(0);
  }

  void take(const Gate& gate) {
    if (!going_) return;
    count_step();
    going_ = is_bound(gate) ? visitor_.gate(gate) : visitor_.gate(with_ordinary_angles(gate));
  }

  void take(const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      take(*gate);
    } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
      run->for_each_gate([&](const Gate& packed) { take(packed); });
    } else if (const auto* channel = std::get_if<Channel>(&operation)) {
      visitor_.shots_part();
      if (mixtures_ != nullptr && channel->kraus && !mixtures_->kraus_of(*channel))
        going_ = visitor_.gate(likeliest_of(*channel));
    } else if (const auto* choice = std::get_if<If>(&operation)) {
      visitor_.shots_part();
      const ScopedValue inside(conditional_, true);
      walk(choice->then_block);
      walk(choice->else_block);
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      walk(loop->body);
    } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
      take(*repeat);
    } else if (const auto* measure = std::get_if<Measure>(&operation)) {
      collapse(measure->qubit);
    } else if (const auto* reset = std::get_if<Reset>(&operation)) {
      collapse(reset->qubit);
    }
  }

  void collapse(Qubit qubit) {
    count_step();
    if (!conditional_) going_ = visitor_.collapse(qubit);
  }

  /// Later turns of a long loop are taken to be like these.
  void take(const Repeat& repeat) {
    constexpr std::uint64_t enough_steps = 1 << 13;
    const std::uint64_t before = steps_;
    for (std::uint64_t turn = 0; going_ && turn < repeat.turns; ++turn) {
      walk(repeat.body);
      if (steps_ == before || steps_ - before > enough_steps) return;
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

  Visitor visitor_;
  const StateContext& context_;
  StabilizerNoise* mixtures_;
  std::uint64_t steps_ = 0;
  bool conditional_ = false;
  bool going_ = true;
};

/// It goes on while the dimension is at most `largest`, and until it has used up `gates_left`. A collapse
/// looks at every row of the frame, and so counts as several.
StandIns::Visitor feeding(Forecast& forecast, std::uint32_t num_qubits, std::uint32_t largest,
                          double& gates_left) {
  return {.gate =
              [&forecast, &gates_left, largest](const Gate& gate) {
                forecast.apply(gate);
                return --gates_left > 0 && forecast.peak_dimension() <= largest;
              },
          .collapse =
              [&forecast, &gates_left, num_qubits](Qubit qubit) {
                forecast.collapse(qubit);
                return (gates_left -= 1 + num_qubits / 64.0) > 0;
              },
          .shots_part = [&forecast] { forecast.forget_signs(); }};
}

}  // namespace

NoiseCounts count_noise(const Region& region, StabilizerNoise* mixtures) {
  NoiseCounts counts;
  if (!region.noisy) return counts;
  Unravelings unravelings;
  std::unordered_set<const void*> distinct[2];  // On one qubit, and on two.
  for_each_with_turns(region.dynamic, [&](const Operation& operation, double turns) {
    const auto* channel = std::get_if<Channel>(&operation);
    if (channel == nullptr) return;
    if (channel->kraus && channel->qubits.size() <= 2)
      distinct[channel->qubits.size() / 2].insert(channel->kraus.get());
    const auto kraus = mixtures != nullptr ? mixtures->kraus_of(*channel) : nullptr;
    const Unraveling& draw = kraus ? unravelings.of({channel->qubits, kraus}) : unravelings.of(*channel);
    counts.channels += turns;
    counts.errors -= turns * std::expm1(-draw.hazard());
  });
  constexpr double for_one_qubit = 2e4;
  constexpr double for_two_qubits = 2e6;
  constexpr double for_table_of_two = 3e7;
  counts.recognising = for_one_qubit * static_cast<double>(distinct[0].size()) +
                       for_two_qubits * static_cast<double>(distinct[1].size()) +
                       (distinct[1].empty() ? 0 : for_table_of_two);
  return counts;
}

ActiveGuess guess_active_work(const Region& region, double noisy_shots, const StateContext& context) {
  constexpr int few_rotations = 8;
  int rotations = 0;
  StandIns({.gate = [&](const Gate& gate) { return is_clifford(gate) || ++rotations <= few_rotations; }},
           context)
      .walk(region);
  if (rotations <= few_rotations) return {};

  // With nearly every qubit active, it would be a state vector, and a slow one.
  constexpr std::uint32_t large_dimension = 28;
  constexpr std::uint32_t least_dormant = 3;
  const std::uint32_t largest =
      std::min(large_dimension, std::max(region.num_qubits, least_dormant) - least_dormant);
  Forecast forecast(region.num_qubits);
  double gates_left = 1 << 15;
  StandIns(feeding(forecast, region.num_qubits, largest, gates_left), context).walk(region);
  const double paths = std::max(noisy_shots, region.paths - 1);
  if (forecast.peak_dimension() > largest)
    return {region.num_gates() * std::exp2(largest + least_dormant) * (1 + paths), true};
  // A sampler reorders and merges the rotations, and so does far less than this for a shot.
  constexpr double gain_of_sampler = 8;
  return {forecast.vector_operations() * (1 + paths / gain_of_sampler)};
}

StateCosts::StateCosts(const Region& region, StabilizerNoise& mixtures, const StateContext& context)
    : noise_(count_noise(region, &mixtures)) {
  Forecast forecast(region.num_qubits, region.demand.global_phase);
  constexpr double enough_gates = 1 << 17;
  double gates_left = static_cast<double>(region.gates.size()) + enough_gates;
  StandIns stand_ins(feeding(forecast, region.num_qubits, largest_dimension, gates_left), context, &mixtures);
  stand_ins.walk(region.gates);
  opening_operations_ = forecast.operations();
  const double opening_steps = stand_ins.steps();
  stand_ins.walk(region.dynamic);
  const double steps_seen = std::max(stand_ins.steps() - opening_steps, 1.0);
  dynamic_operations_ = (forecast.operations() - opening_operations_) *
                        std::max((region.num_dynamic_gates() + region.collapses) / steps_seen, 1.0);
  bytes_ = forecast.bytes();
  peak_dimension_ = forecast.peak_dimension();
  last_dimension_ = forecast.dimension();

  if (!region.demand.probabilities || region.noisy || peak_dimension_ > largest_dimension) return;
  std::vector<Qubit> measured;
  for (const Measure& measure : region.measurements) measured.push_back(measure.qubit);
  listed_outcomes_ = std::exp2(forecast.random_bits(measured));
}

void StateCosts::rehearse(const Region& region, StateContext context, const Budget& budget) try {
  if (region.noisy || region.collapses == 0 ||
      opening_operations_ + dynamic_operations_ > budget.operations || bytes_ > budget.bytes)
    return;
  context.memory_limit = static_cast<std::uint64_t>(budget.bytes);
  const std::shared_ptr<State> state = make_state(region.num_qubits, context);
  state->apply(region.gates);
  constexpr double least_operations_a_step = 30;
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
  const auto words = static_cast<double>(words_for(region.num_qubits));
  const double bytes = std::max(bytes_, rehearsal_ ? rehearsal_->peak_bytes : 0);
  const double amplitudes = std::exp2(last_dimension_);
  const auto shots = static_cast<double>(region.noisy ? pricing.noise_samples : demand.shots);
  const auto measured = static_cast<double>(region.measurements.size());

  double paths = rehearsal_ ? rehearsal_->paths : region.paths;
  if (region.noisy) paths = std::min(shots, paths + shots * noise_.errors);
  double path = 500 + bytes / 16 + 30 * noise_.channels + measured * (100 + measured * words) +
                amplitudes * (4 + 2 * std::min<double>(measured, last_dimension_));
  if (demand.observables) {
    for (const PauliString& string : demand.observables->strings())
      path += 60 + static_cast<double>(string.size()) * words + 2 * amplitudes;
  }
  path += 60 * listed_outcomes_;
  if (demand.small_outputs) {
    path += static_cast<double>(demand.small_outputs->basis_states.shots()) *
            tableaus::PhaseKeeper::amplitude_operations(region.num_qubits, last_dimension_);
  }
  const double dynamic = rehearsal_ ? rehearsal_->operations : paths * dynamic_operations_;
  const double drawing = shots * (50 + 2 * measured + 4 * last_dimension_);
  const double operations = 5000 + opening_operations_ + drawing + dynamic + paths * path;
  Estimate estimate{.seconds = seconds_per_operation * operations,
                    .bytes = {.host = bytes},
                    .reason = fmt::format("a state of active dimension {}", peak_dimension_),
                    .samples_noise = region.noisy};
  if (peak_dimension_ > largest_dimension)
    estimate.obstacle = fmt::format("no memory holds a state of active dimension over {}", largest_dimension);
  return estimate;
}

}  // namespace psifos::near_clifford
