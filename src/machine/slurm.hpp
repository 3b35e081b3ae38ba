#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace psifos::machine {

/// What the job asked for. Many sites enforce none of it with cgroups.
struct SlurmLimits {
  std::optional<std::string> job;
  std::optional<std::uint64_t> cpus;
  std::optional<std::uint64_t> memory_bytes;
};

SlurmLimits read_slurm_limits();

/// When the job was to end as it began, in seconds since 1970.
std::optional<std::uint64_t> read_slurm_end_time();

}  // namespace psifos::machine
