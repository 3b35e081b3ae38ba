#pragma once

#include <cstdint>
#include <vector>

#include "circuit/record/census.hpp"
#include "execute/compile_effort.hpp"

namespace psifos::stabilizer {

/// One run without noise, in which every random outcome is 0. The circuit has no rotation, and no conditional
/// operation but Paulis. The result has a bit for each Measurement in turn, up to the last 1.
///
/// Conditional Paulis are left to the frames, unless the circuit tracks Paulis: a frame must then hold only
/// what sets a shot apart from a whole noiseless run. Each Cliffords in a When but in no Mixture then has a
/// bit too, which says whether the run applied it.
std::vector<std::uint64_t> run_reference(const record::Circuit& circuit, const record::Census& census,
                                         Effort& effort);

}  // namespace psifos::stabilizer
