#pragma once

#include <vector>

#include "engines/near_clifford/faults/paths.hpp"

namespace psifos::near_clifford::faults {

/// The paths of the shots that have these signs. Their chances add up to 1.
struct OutcomeTable {
  SparseBits signs;
  std::vector<Path> paths;
};

struct OutcomeTables {
  std::vector<OutcomeTable> tables;
  double share_left = 1;  ///< Roughly, of the shots that must still be simulated.
  double share_left_if_all_kept = 1;
};

/// Works out the likeliest paths of the commonest signs once, as far as that many shots repay it. Which paths
/// are chosen changes the speed, but not the distribution of the shots. Post-selection sees only the first
/// `detectors` bits.
OutcomeTables outcome_tables(const Model& model, std::uint64_t detectors, const SamplerRequest& request,
                             Effort& effort);

}  // namespace psifos::near_clifford::faults
