#pragma once

#include <functional>
#include <memory>

#include "execute/branching.hpp"
#include "execute/program.hpp"
#include "execute/shot_batches.hpp"

/// The general ways of running a row, from which an engine builds its program.
namespace psifos {

class Ensemble;

/// Makes the state that a region starts from. Trajectories call it from several threads at once.
using StateMaker = std::function<std::unique_ptr<State>(const Region&, const StateContext&)>;

/// Follows the outcomes of measurements and resets, exactly. Noise channels need mixed states.
Execution run_branches(const RowRun& run, const StateMaker& make_state, Branching branching);

/// Draws the noise anew for each shot, on pure states.
Execution run_trajectories(const RowRun& run, const StateMaker& make_state);

/// The same by other means: `follow` is to finish the shots of the ensemble that have not finished.
Execution run_ensemble(const RowRun& run, const std::function<void(Ensemble&)>& follow);

/// The same on states that grow. `make_state` is called on this thread alone.
Execution run_growing_trajectories(const RowRun& run, const StateMaker& make_state);

/// Takes shots, the only output, from a sampler that needs no state. `draw` is given the shots' own numbers.
Execution run_sampler(const RowRun& run, const DrawRows& draw);

/// Has `sample` follow Request::noise_samples shots, and takes their frequencies for the probabilities.
Execution estimate_from_samples(const RowRun& run, const std::function<Execution(const RowRun&)>& sample);

}  // namespace psifos
