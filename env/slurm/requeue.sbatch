#!/bin/bash
# A job that outlasts its time limit: sbatch [OPTION...] requeue.sbatch FILE [FLAG...]
# Before each limit it saves a checkpoint and goes back in the queue, under the same number.
# FILE and the flags are those of `psifos run`. PSIFOS names the command, if it is not on the PATH.
#SBATCH --job-name=psifos
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=4G
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

most_restarts=${PSIFOS_MOST_RESTARTS:-100}

about_job() { SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format="$1"; }

# Psifos saves early enough for the state's size if it knows the end, which older Slurms do not pass on.
export SLURM_JOB_END_TIME=${SLURM_JOB_END_TIME:-$(about_job %e)}

# Bound threads stay near the memory that they touched first. Psifos does not bind on cores that jobs share.
export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}

# Slurm's signal reaches only what srun starts.
status=0
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${PSIFOS:-psifos}" run \
  --checkpoint "psifos-$SLURM_JOB_ID.checkpoints" --output "psifos-$SLURM_JOB_ID.json" "$@" || status=$?

# scancel too makes Psifos save and exit 75, and that job must stay cancelled.
if ((status == 75)) && [[ $(about_job %T) == RUNNING ]]; then
  if ((${SLURM_RESTART_COUNT:-0} < most_restarts)); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "not requeued: the job has been restarted $most_restarts times, which is PSIFOS_MOST_RESTARTS" >&2
  fi
fi
exit "$status"
