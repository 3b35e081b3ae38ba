#include "engines/state_engine.hpp"

#include "execute/state_trial.hpp"

#include <functional>

namespace psifos {

StateMaker StateEngine::state_maker() const {
  return [this](const Region& region, const StateContext& context) {
    if (region.trial == nullptr) return make_state(region, context);
    std::unique_ptr<State> state = dynamic_cast<StateTrial&>(*region.trial).take_state();
    state->move_to(context);
    return state;
  };
}

std::unique_ptr<Program> StateEngine::prepare(const Region& region, const StateContext& context) const {
  return row_by_row(region, context, [this](const RowRun& run) {
    return run_branches(run, state_maker(), branching_in(run.context.precision));
  });
}

std::optional<Estimate> GrowingEngine::estimate(const Region& region, const Pricing& pricing) const {
  if (region.trial == nullptr) return std::nullopt;
  return region.trial->estimate(region, pricing);
}

std::unique_ptr<Trial> GrowingEngine::begin_trial(const Region& region, const StateContext& context,
                                                  double max_bytes) const {
  return std::make_unique<StateTrial>(
      region, max_bytes,
      GrowthModel{.branching = branching(),
                  .make_state = [this, region, context] { return make_state(region, context); },
                  .estimate_from = std::bind_front(&GrowingEngine::estimate_from, this),
                  .forecast_bytes = std::bind_front(&GrowingEngine::forecast_bytes, this)});
}

std::unique_ptr<Program> GrowingEngine::prepare(const Region& region, const StateContext& context) const {
  if (!region.noisy) return StateEngine::prepare(region, context);
  return row_by_row(region, context, [this](const RowRun& run) {
    return estimate_from_samples(
        run, [&](const RowRun& shots) { return run_growing_trajectories(shots, state_maker()); });
  });
}

}  // namespace psifos
