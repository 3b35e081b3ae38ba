#!/bin/bash
# Shards of one job, as an array: sbatch --array=INDICES [OPTION...] shard.sbatch N FOLDER FILE --seed S [FLAG...]
# submit-array submits all N, and their merge. Submit this yourself to repeat some of them.
# With --first=K before N, task I runs shard K + I, which may be past the site's MaxArraySize.
# Add --mem or --mem-per-cpu. A default here would make Slurm refuse the other.
#SBATCH --job-name=psifos-shard
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -euo pipefail

first=0
if [[ $1 =~ ^--first=([0-9]+)$ ]]; then
  first=$((10#${BASH_REMATCH[1]}))
  shift
fi
count=$1 folder=$2
index=$((first + ${SLURM_ARRAY_TASK_ID:?submit this with --array}))

# Bound threads stay near the memory that they touched first. Psifos does not bind on cores that jobs share.
export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}

srun --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "${PSIFOS:-psifos}" "${PSIFOS_COMMAND:-run}" \
  --shard "$index/$count" --output "$folder/shard-$index.json" "${@:3}"
