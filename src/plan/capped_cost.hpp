#pragma once

#include "plan/stage.hpp"

/// What `--max-bond`, `--cutoff` and `--max-terms` make of a stage's cost.
namespace psifos::plan {

/// Whether one of the caps may truncate the engine's state.
bool is_capped(const Engine& engine, const Caps& caps);

/// Whether a cap applies to the stage, unless its trial shows that nothing has been dropped so far.
bool is_truncated(const Stage& stage, const Caps& caps);

/// Both engines obey the cutoff, but it means something else to each, so their prices do not compare. It is
/// taken to be meant for the one whose size is capped too, or else for the one that drops terms.
bool leaves_cutoff_to(const Engine& engine, const Engine& other, const Caps& caps);

/// The most that the stage's whole part can cost under these caps, on each kind of space that the job may
/// have. None if they leave the size of its state open.
Quotes quotes_at_caps(const Stage& stage, const Caps& caps, Purpose purpose, const Spaces& spaces);

/// Whether the job's caps will level the state off: one on its size that fits the memory, or a cutoff, whose
/// level no trial can foresee.
bool caps_stop_growth(const Stage& stage, const Spaces& spaces);

/// Sets Stage::is_bounded, and Quote::growth_seconds in the predictions, if its trial stopped below a cap.
void foresee_growth(Stage& stage, const Spaces& spaces);

}  // namespace psifos::plan
