#!/bin/bash
# Shards of one job, as an array: sbatch --array=INDICES [OPTION...] shard.sbatch N FOLDER FILE --seed S [FLAG...]
# submit-array submits all N, and their merge. Submit this yourself to repeat some of them.
#SBATCH --job-name=psifos-shard
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=4G
#SBATCH --time=1:00:00
set -euo pipefail

count=$1 folder=$2
index=${SLURM_ARRAY_TASK_ID:?submit this with --array}

# Bound threads stay near the memory that they touched first. Psifos does not bind on cores that jobs share.
export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${PSIFOS:-psifos}" run \
  --shard "$index/$count" --output "$folder/shard-$index.json" "${@:3}"
