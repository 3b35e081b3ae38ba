#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shots/faults.hpp"

/// The tables from which the kernel draws at random.
namespace psifos::near_clifford::faults {

/// A slot for each weight. They need not add up to 1.
std::vector<kernels::AliasSlot> alias_slots(std::span<const double> weights);

/// See FaultProgram::count_thresholds.
struct PoissonTable {
  std::uint64_t fewest = 0;
  std::vector<std::uint64_t> thresholds;
};

PoissonTable poisson_table(double mean);

/// For sites with these chances, in descending order.
std::vector<kernels::TrialRun> trial_runs(std::span<const double> chances, std::uint32_t block_bits);

}  // namespace psifos::near_clifford::faults
