#!/bin/bash
# One job on one GPU: sbatch [OPTION...] gpu.sbatch FILE [FLAG...]
# FILE and the flags are those of `psifos run`. PSIFOS names the command, if it is not on the PATH.
#SBATCH --job-name=psifos
#SBATCH --ntasks=1
#SBATCH --gpus=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=1:00:00
set -euo pipefail

psifos=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${PSIFOS:-psifos}")

# With --backend cuda a broken GPU is an error, and not a slow run on two cores.
status=0
"${psifos[@]}" run --backend cuda --output "psifos-$SLURM_JOB_ID.json" "$@" || status=$?

# The node may be out of reach afterwards, so its diagnosis goes in the log now.
if ((status == 4)); then "${psifos[@]}" doctor || true; fi
exit "$status"
