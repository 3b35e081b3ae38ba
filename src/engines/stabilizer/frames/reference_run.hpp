#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "circuit/record/census.hpp"
#include "execute/compile_effort.hpp"

namespace psifos::stabilizer {

/// One run without noise, in which every random outcome is 0.
///
/// It leaves conditional Paulis to the frames, unless the circuit tracks Paulis: a frame must then hold only
/// what sets a shot apart from a whole noiseless run.
struct ReferenceRun {
  /// A bit for each Measurement in turn, up to the last 1. If Paulis are tracked, each Cliffords in a When
  /// but in no Mixture has one too, which says whether the run applied it.
  std::vector<std::uint64_t> outcomes;
  /// The measurements and resets that were ever random, and on whose new stabilizer later outcomes may
  /// depend.
  std::unordered_set<const record::Instruction*> collapses;
};

/// The circuit has no rotation, and no conditional operation but Paulis.
ReferenceRun run_reference(const record::Circuit& circuit, const record::Census& census, Effort& effort);

}  // namespace psifos::stabilizer
