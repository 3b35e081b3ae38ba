#include "execute/methods.hpp"

#include <algorithm>
#include <utility>

#include "circuit/unrolling.hpp"
#include "execute/ensemble.hpp"
#include "execute/trajectories.hpp"
#include "result/outcomes.hpp"

namespace psifos {
namespace {

void begin_branching(const RowRun& run) {
  const Region& region = run.region;
  // A measurement, or the sampling that ends a branch, reads the whole state; many gates share one reading.
  constexpr double gates_per_reading = 30;
  const auto opening = std::ranges::find_if_not(region.dynamic, [](const Operation& operation) {
    return has_only_gates({&operation, 1});
  });
  const auto shared = static_cast<double>(unrolled_size({region.dynamic.begin(), opening}).gates);
  const double per_path = region.num_dynamic_gates() - shared + gates_per_reading * (region.collapses + 1);
  run.supervision.begin(static_cast<double>(region.gates.size()) + shared,
                        opening == region.dynamic.end() ? 0 : region.paths * per_path);
}

}  // namespace

Execution run_branches(const RowRun& run, const StateMaker& make_state, Branching branching) {
  const Supervision& supervision = run.supervision;
  ExecutorSettings settings = supervision.settings;
  // Each way of branching records other outcomes, so work that was saved goes on in the way that it began.
  const std::string unmerged = branching == Branching::Mixed ? "mixed branches" : "branches";
  const FollowedRegion followed(
      run.region, (settings.checkpoint / unmerged).awaits_loading() ? Branching::ByOutcome : branching);
  settings.merge_resolution = followed.merge_resolution();
  if (settings.checkpoint) {
    settings.checkpoint = settings.checkpoint / (followed.merges() ? "merged " + unmerged : unmerged);
    settings.load_state = [&](const std::string& kind, checkpoint::Reader& in) {
      std::unique_ptr<State> state = supervision.settings.load_state(kind, in);
      begin_branching(run);
      return state;
    };
  }
  const auto opening_state = [&]() -> std::unique_ptr<State> {
    std::unique_ptr<State> state = make_state(run.region, run.context);
    begin_branching(run);
    if (supervision.succession == nullptr) return state;
    return std::make_unique<GrowingState>(std::move(state), *supervision.succession);
  };
  Execution execution = execute(followed.region(), opening_state, run.request, settings);
  // A merged branch is selected as an outcome is, which may magnify what was truncated before it.
  if (followed.merges() && execution.truncation_error > 0)
    execution.truncation_error = std::max(execution.truncation_error, run.context.tolerance);
  return execution;
}

Execution run_trajectories(const RowRun& run, const StateMaker& make_state) {
  begin_branching(run);
  ExecutorSettings settings = run.supervision.settings;
  settings.checkpoint = settings.checkpoint / "trajectories";
  const auto opening_state = [&](const StateContext& context) { return make_state(run.region, context); };
  return follow_trajectories(run.region, opening_state, run.context, run.request, settings);
}

Execution run_ensemble(const RowRun& run, const std::function<void(Ensemble&)>& follow) {
  begin_branching(run);
  const ExecutorSettings& settings = run.supervision.settings;
  Ensemble all(run.region, run.request, settings, false);
  const checkpoint::Attachment attachment(settings.checkpoint / "trajectories", all);
  follow(all);
  return all.take_results();
}

Execution run_growing_trajectories(const RowRun& run, const StateMaker& make_state) {
  begin_branching(run);
  ExecutorSettings settings = run.supervision.settings;
  settings.checkpoint =
      settings.checkpoint / (may_truncate(run.context) ? "truncated trajectories" : "trajectories");
  const auto opening_state = [&](const StateContext& context) { return make_state(run.region, context); };
  return follow_growing_trajectories(run.region, opening_state, run.context, run.request, settings);
}

Execution run_sampler(const RowRun& run, const DrawRows& draw) {
  const Request& request = run.request;
  const ExecutorSettings& settings = run.supervision.settings;
  if (!settings.checkpoint) {
    run.supervision.begin(run.region.num_gates(), 0);
    return {.shots = draw(request.first_shot, request.shots), .probabilities = Distribution()};
  }
  constexpr std::uint64_t first_shots_per_thread = 512;
  run.supervision.begin(0, 1);
  const auto draw_rows = [&](std::uint64_t first, std::uint64_t count) {
    return draw(request.first_shot + first, count);
  };
  return {.shots = draw_in_batches(settings.checkpoint / "rows", request.shots, run.region.num_bits,
                                   first_shots_per_thread * run.context.threads, draw_rows, settings.tick),
          .probabilities = Distribution()};
}

Execution estimate_from_samples(const RowRun& run, const std::function<Execution(const RowRun&)>& sample) {
  Request shots = run.request;
  shots.shots = run.request.noise_samples;
  shots.probabilities = false;
  Execution execution = sample(run.asking(shots));
  if (run.request.probabilities) {
    execution.probabilities =
        frequencies(count(execution.shots), shots.shots, run.supervision.settings.result_memory);
  }
  if (run.request.shots == 0) execution.shots = ShotTable();
  return execution;
}

}  // namespace psifos
