#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "checkpoint/scope.hpp"
#include "execute/region.hpp"
#include "execute/state.hpp"
#include "psifos/limits.hpp"
#include "result/distribution.hpp"
#include "result/expectation.hpp"
#include "result/sample_means.hpp"
#include "result/small_outputs.hpp"

/// Classical control and branches for every engine. Where a measurement or reset has two outcomes, the
/// lighter branch goes first, on a copy of the state if one fits; the other waits, or is replayed later.
namespace psifos {

/// Makes the state to which `Region::gates` are to be applied. It is called once, and again for each
/// replay, after every earlier state has been destroyed.
using StateFactory = std::function<std::unique_ptr<State>()>;

/// Makes a state of this Saveable::kind, and loads it.
using StateLoader = std::function<std::unique_ptr<State>(const std::string& kind, checkpoint::Reader&)>;

struct ExecutorSettings {
  /// For the running state and its waiting copies together, in the memory where they live.
  std::uint64_t state_memory = UINT64_MAX;
  /// For the table of probabilities, on the host.
  std::uint64_t result_memory = UINT64_MAX;
  std::uint64_t max_loop_turns = Limits().shot_turns;  ///< In one shot; InputError beyond.
  std::uint64_t max_branches = Limits().branches;  ///< For probabilities and observables; LimitError beyond.
  /// Called often, with the share of the shots or of the probability whose branches have ended. It throws
  /// to stop the run. The states' own work is reported through StateContext::tick.
  std::function<void(double finished)> tick = [](double) {};
  /// The truncation in what the factory's last state was handed, which the result's includes.
  std::function<double()> opening_error = [] { return 0.0; };
  std::function<Truncation()> opening_truncation = [] { return Truncation(); };
  /// If positive, a pure state takes a reset or a channel in the fewest branches that differ by more than
  /// this share of the probability.
  double merge_resolution = 0;
  /// If set, it is told the probability of the side that is taken at each split.
  std::function<void(double probability)> on_split = nullptr;
  /// If set, it gives the chance that a shot takes outcome 1, in place of that outcome's probability.
  std::function<double(double one)> odds = nullptr;
  checkpoint::Scope checkpoint = {};
  StateLoader load_state = nullptr;  ///< Needed with a checkpoint.
};

/// What to get from one execution. A static region's state is made once for all of it.
struct Request {
  RandomStream random = {};
  /// A shot's row depends only on `random` and its number, so any range of shots can be run alone.
  std::uint64_t first_shot = 0;
  std::uint64_t shots = 0;
  /// How many shots to follow where noise is sampled, even if none is wanted.
  std::uint64_t noise_samples = 0;
  bool probabilities = false;
  const ObservableSet* observables = nullptr;  ///< Averaged over every branch, before `measurements`.
  /// If set, it is given the state after `Region::gates`, once; and after `dynamic` too, unless that
  /// measures, resets or has noise.
  std::function<void(State&)> inspect = nullptr;
  const SmallDemand* small_outputs = nullptr;  ///< Of that state.

  bool reads_one_state() const { return inspect || small_outputs != nullptr; }
  bool shots_alone() const { return !probabilities && observables == nullptr && !reads_one_state(); }
};

/// Rows and outcomes are `Region::num_bits` wide.
struct Execution {
  ShotTable shots;
  Distribution probabilities;                  ///< Sorted.
  double truncation_error = 0;                 ///< The largest of any branch.
  std::uint64_t branches = 0;                  ///< How many paths were followed to their end.
  std::uint64_t replays = 0;                   ///< How many of them had to repeat work for want of memory.
  std::vector<Expectation> expectations = {};  ///< Their errors leave `truncation_error` out.
  std::optional<SampleMeans> means = {};       ///< What the expectations were estimated from, if they were.
  Truncation truncation = {};                  ///< The worst of any branch.
  SmallOutputs small_outputs = {};
};

/// Null if the allocation fails.
std::unique_ptr<State> clone_if_possible(State& state);

/// Of the region it uses the sizes, `gates`, `dynamic`, `measurements` and `parameters`. Channels need a
/// state that holds mixtures, or `merge_resolution`.
Execution execute(const Region& region, const StateFactory& make_state, const Request& request,
                  const ExecutorSettings& settings = {});

}  // namespace psifos
