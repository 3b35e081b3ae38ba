#include "machine/slurm.hpp"

#include "machine/environment.hpp"

namespace psifos::machine {

SlurmLimits read_slurm_limits() {
  constexpr std::uint64_t mebibyte = 1 << 20;
  const auto cpus_per_task = positive_variable("SLURM_CPUS_PER_TASK");
  const auto cpus_on_node = positive_variable("SLURM_CPUS_ON_NODE");

  SlurmLimits limits;
  limits.job = variable("SLURM_JOB_ID");
  limits.cpus = cpus_per_task ? cpus_per_task : cpus_on_node;
  // --mem=0 asks for the whole node, and so sets no limit here.
  if (const auto per_node = positive_variable("SLURM_MEM_PER_NODE")) {
    limits.memory_bytes = *per_node * mebibyte;
  } else if (const auto per_cpu = positive_variable("SLURM_MEM_PER_CPU"); per_cpu && limits.cpus) {
    limits.memory_bytes = *per_cpu * cpus_on_node.value_or(*limits.cpus) * mebibyte;
  }
  return limits;
}

std::optional<std::uint64_t> read_slurm_end_time() {
  return positive_variable("SLURM_JOB_END_TIME");
}

}  // namespace psifos::machine
