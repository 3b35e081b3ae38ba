#!/bin/bash
# One job on CPU cores: sbatch [OPTION...] cpu.sbatch FILE [FLAG...]
# FILE and the flags are those of `psifos run`. PSIFOS names the command, if it is not on the PATH.
# With PSIFOS_COMMAND=detect they are those of `psifos detect`, and the result is its tallies.
# Add --mem or --mem-per-cpu. A default here would make Slurm refuse the other.
#SBATCH --job-name=psifos
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -euo pipefail

# Bound threads stay near the memory that they touched first. Psifos does not bind on cores that jobs share.
export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}

srun --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "${PSIFOS:-psifos}" "${PSIFOS_COMMAND:-run}" \
  --backend cpu --output "psifos-$SLURM_JOB_ID.json" "$@"
