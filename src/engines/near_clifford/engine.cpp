#include "engines/near_clifford/engine.hpp"

#include "engines/near_clifford/samplers.hpp"
#include "engines/near_clifford/stabilizer_noise.hpp"
#include "engines/near_clifford/tableaus/state.hpp"
#include "engines/near_clifford/trial.hpp"
#include "execute/sampled_rows.hpp"

namespace psifos::near_clifford {
namespace {

bool awaits(const RowRun& run, const char* method) {
  return (run.supervision.settings.checkpoint / method).awaits_loading();
}

/// Work that another plan has saved goes on in the way that it began.
bool resumes_states(const RowRun& run) {
  return awaits(run, "branches") || awaits(run, "merged branches") || awaits(run, "trajectories");
}

class NearCliffordEngine final : public StateEngine {
 public:
  std::string_view name() const override { return "near-clifford"; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Shots; }
  Branching branching() const override { return Branching::ByOutcome; }

  Repertoire repertoire() const override {
    return {.outputs = {Output::Shots, Output::Probabilities, Output::Expectations, Output::ChosenAmplitudes},
            .noise_channels = true,
            .compact_regions = true};
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    if (region.trial == nullptr) return std::nullopt;
    return region.trial->estimate(region, pricing);
  }

  std::unique_ptr<Trial> begin_trial(const Region& region, const StateContext& context,
                                     double max_bytes) const override {
    return std::make_unique<CompilingTrial>(region, context, max_bytes);
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return near_clifford::make_state(region.num_qubits, context, region.demand.global_phase);
  }

  std::unique_ptr<Sampler> compile_sampler(const record::Circuit& circuit,
                                           const SamplerRequest& request) const override {
    return cheapest_sampler(circuit, request);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    return row_by_row(region, context, [this, region](const RowRun& run) {
      // What was compiled holds for the angles that it was compiled at. A row with others has its own copy of
      // the gates.
      const bool is_as_tried = region.trial != nullptr && region.trial->finished() &&
                               run.region.gates.data() == region.gates.data() &&
                               run.region.dynamic.data() == region.dynamic.data();
      if (is_as_tried) return run_row(run, dynamic_cast<const CompilingTrial&>(*region.trial));
      CompilingTrial own(run.region, run.context, 0);
      while (!own.finished()) own.step(HUGE_VAL);
      return run_row(run, own);
    });
  }

 private:
  Execution run_row(const RowRun& run, const CompilingTrial& trial) const {
    if (!run.region.noisy) return run_method(run, trial);
    return estimate_from_samples(run, [&](const RowRun& shots) { return run_method(shots, trial); });
  }

  Execution run_method(const RowRun& run, const CompilingTrial& trial) const {
    if (trial.sampler() != nullptr && run.request.shots_alone() && !resumes_states(run))
      return sample_rows(run, *trial.sampler());
    const StateMaker make = [this](const Region& region, const StateContext& context) {
      return make_state(region, context);
    };
    if (!run.region.noisy)
      return run_branches(run, make, awaits(run, "merged branches") ? Branching::Merging : branching());
    const Block dynamic = StabilizerNoise(trial.mixtures()).rewritten(run.region.dynamic);
    Region region = run.region;
    region.dynamic = dynamic;
    return run_trajectories({region, run.context, run.request, run.supervision}, make);
  }
};

}  // namespace

const StateEngine& engine() {
  static const NearCliffordEngine instance;
  return instance;
}

}  // namespace psifos::near_clifford
