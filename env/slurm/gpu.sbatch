#!/bin/bash
# One job on one GPU: sbatch [OPTION...] gpu.sbatch FILE [FLAG...]
# FILE and the flags are those of `psifos run`. PSIFOS names the command, if it is not on the PATH.
# With PSIFOS_COMMAND=detect they are those of `psifos detect`, and the result is its tallies.
# Add memory and cores, for the job or for each GPU. A default here would make Slurm refuse the other form.
#SBATCH --job-name=psifos
#SBATCH --ntasks=1
#SBATCH --gres=gpu:1
#SBATCH --time=1:00:00
set -euo pipefail

psifos=(srun --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "${PSIFOS:-psifos}")

# With --backend cuda a broken GPU is an error, and not a slow run on few cores.
status=0
"${psifos[@]}" "${PSIFOS_COMMAND:-run}" --backend cuda --output "psifos-$SLURM_JOB_ID.json" "$@" || status=$?

# The node may be out of reach afterwards, so its diagnosis goes in the log now.
if ((status == 4)); then "${psifos[@]}" doctor || true; fi
exit "$status"
