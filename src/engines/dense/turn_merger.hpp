#pragma once

#include "kernels/amplitudes/pass.hpp"

namespace psifos::dense {

/// On a smaller state, merging takes longer than it saves.
constexpr int fewest_bits_to_merge = 11;

/// Joins a Shear with the Phase after it, and each Turn with a PairPhase on its register bit or with a Turn
/// on another, where they may be moved together. A Turn is so short that decoding it takes as long as its
/// arithmetic.
void merge_turns(kernels::Pass& pass, int lane_bits);

}  // namespace psifos::dense
