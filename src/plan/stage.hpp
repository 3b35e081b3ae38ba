#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/part.hpp"
#include "plan/spaces.hpp"
#include "plan/trial.hpp"

namespace psifos::plan {

/// A stage's own cost on each space, without its inputs' time.
struct Quotes {
  Estimate cpu;
  std::optional<Estimate> gpu;  ///< Only for an engine with kernels.
};

/// One engine's turn on a part: a region of the plan.
struct Stage {
  std::shared_ptr<const Part> part;
  const Engine* engine = nullptr;

  /// It starts from the state of its trial, or the product of its inputs' states, or else from |0...0>.
  std::shared_ptr<Trial> trial = nullptr;
  std::vector<Stage> inputs = {};

  /// What it applies, where that is not all of the part's opening gates. It may view `trial` or `storage`.
  std::optional<std::span<const Gate>> gates = {};
  std::shared_ptr<const std::vector<Gate>> storage = nullptr;

  /// Set where it stops after its gates, and a later stage on the same part does the rest.
  bool stops_early = false;

  /// Who takes the state over if it grows more than its trial showed.
  const Engine* successor = nullptr;

  std::uint64_t host_memory = 0;
  double paths = 1;  ///< See Region.

  Quotes predicted = {};
  bool on_gpu = false;
  std::string why_space = {};
  std::optional<double> actual_seconds = {};

  Region region() const;

  /// With those of its trial.
  std::size_t num_gates() const;

  const Estimate& estimate() const { return on_gpu && predicted.gpu ? *predicted.gpu : predicted.cpu; }
};

/// The stage's own cost on one space. It needs the trial's state, so ask before the stage runs.
Estimate quote(const Stage& stage, bool on_gpu, Purpose purpose, const Spaces& spaces);

Quotes quotes(const Stage& stage, Purpose purpose, const Spaces& spaces);

/// Why the stage cannot run on a space. `estimate` is its quote there.
std::optional<std::string> obstacle(const Stage& stage, const Estimate& estimate, bool on_gpu,
                                    const Spaces& spaces);

/// They are made again if their stages run, so that many groups need no more memory than a few.
void drop_trial_states(const Stage& root);

/// Calls `visit` on each stage of a tree, inputs first.
template <class AnyStage, class Visit>
void for_each_stage(AnyStage& stage, const Visit& visit) {
  for (auto& input : stage.inputs) for_each_stage(input, visit);
  visit(stage);
}

}  // namespace psifos::plan
