#pragma once

#include "plan/stage.hpp"

/// What `--max-bond`, `--cutoff` and `--max-terms` make of a stage's cost.
namespace psifos::plan {

/// Whether one of the caps may truncate the engine's state.
bool is_capped(const Engine& engine, const Caps& caps);

/// The most that the stage's whole part can cost under these caps, on each kind of space that the job may
/// have. None if they leave the size of its state open.
Quotes quotes_at_caps(const Stage& stage, const Caps& caps, Purpose purpose, const Spaces& spaces);

/// Whether the job's caps will level the state off: one on its size that fits the memory, or a cutoff, whose
/// level no trial can foresee.
bool caps_stop_growth(const Stage& stage, const Spaces& spaces);

}  // namespace psifos::plan
