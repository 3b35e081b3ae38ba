#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engines/state_engine.hpp"
#include "execute/search_trial.hpp"
#include "plan/part.hpp"
#include "plan/spaces.hpp"

namespace psifos::plan {

struct Quote {
  Placement placement;
  Estimate estimate;
  /// Set on the CPU's quote for work that runs there whatever `--backend` demands: it uses no kernel, or the
  /// GPU lacks a library. An engine that has kernels says so by an Estimate::obstacle for the GPU.
  bool host_only = false;
  /// What growth towards a cap will probably add. It is a guess, so no limit is held against it.
  double growth_seconds = 0;

  double likely_seconds() const { return estimate.seconds + growth_seconds; }
};

/// A stage's own cost on each kind of space that its engine has, the CPU first, without its inputs' time.
using Quotes = std::vector<Quote>;

/// Null if the engine does not run there.
const Quote* quote_on(const Quotes& quotes, SpaceKind kind);

/// A stage's program, which the first run prepares and the runs at other values then share.
class SharedProgram {
 public:
  template <class Prepare>
  const Program& get(const Prepare& prepare) {
    const std::scoped_lock lock(mutex_);
    if (!program_) program_ = prepare();
    return *program_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<const Program> program_;
};

/// What a stage may come to, where its estimate rests on a guess.
struct UpperEstimate {
  double time_factor = 1;  ///< Of its estimate, on any space.
  double host_bytes = 0;
  std::string doubt;  ///< What is not known.
};

/// One engine's turn on a part: a region of the plan.
struct Stage {
  std::shared_ptr<const Part> part;
  const Engine* engine = nullptr;

  /// It starts from the state of its trial, or the product of its inputs' states, or else as its part does.
  std::shared_ptr<Trial> trial = nullptr;
  std::vector<Stage> inputs = {};

  /// What it applies, where that is not all of the part's opening gates. It may view `trial` or `storage`.
  std::optional<std::span<const Gate>> gates = {};
  std::shared_ptr<const std::vector<Gate>> storage = nullptr;

  /// Set where it stops after its gates, and a later stage on the same part does the rest.
  bool stops_early = false;

  /// Set where its trial stopped early, and a cap bounds what is left.
  bool is_bounded = false;

  /// Who takes the state over if it grows more than its trial showed.
  const StateEngine* successor = nullptr;

  std::uint64_t host_memory = 0;
  std::optional<BranchCount> count = {};  ///< In place of the part's usual one.

  Quotes predicted = {};
  std::optional<UpperEstimate> upper = {};
  Placement placement = {};
  std::string why_space = {};
  std::shared_ptr<SharedProgram> program = nullptr;  ///< Set with the placement.
  std::optional<double> actual_seconds = {};

  Region region() const;

  /// Null unless it has such a trial.
  SearchTrial* search() const { return dynamic_cast<SearchTrial*>(trial.get()); }

  /// With those of its trial.
  std::size_t num_gates() const;

  /// At its placement.
  const Quote& placed() const { return *quote_on(predicted, placement.kind); }
  const Estimate& estimate() const { return placed().estimate; }
};

/// The stage's own cost on one kind of space; unset if it needs a trial first. It reads the trial's state, so
/// ask before the stage runs.
std::optional<Quote> quote(const Stage& stage, SpaceKind kind, Purpose purpose, const Spaces& spaces);

/// On the CPU, for a stage that has a price, if it had so many branches.
Estimate estimate_with(Stage stage, const BranchCount& count, Purpose purpose, const Spaces& spaces);

Quotes quotes(const Stage& stage, Purpose purpose, const Spaces& spaces);

/// Why the stage cannot run as quoted.
std::optional<std::string> obstacle(const Stage& stage, const Quote& quote, const Spaces& spaces);

/// They are made again if their stages run, so that many groups need no more memory than a few.
void drop_trial_states(const Stage& root);

/// Calls `visit` on each stage of a tree, inputs first.
template <class AnyStage, class Visit>
void for_each_stage(AnyStage& stage, const Visit& visit) {
  for (auto& input : stage.inputs) for_each_stage(input, visit);
  visit(stage);
}

}  // namespace psifos::plan
