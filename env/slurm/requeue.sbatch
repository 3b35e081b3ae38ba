#!/bin/bash
# A job that outlasts its time limit: sbatch [OPTION...] requeue.sbatch FILE [FLAG...]
# Before each limit it saves a checkpoint and goes back in the queue, under the same number.
# FILE and the flags are those of `psifos run`. PSIFOS names the command, if it is not on the PATH.
# With PSIFOS_COMMAND=detect they are those of `psifos detect`, and the result is its tallies.
# Add --mem or --mem-per-cpu. A default here would make Slurm refuse the other.
#SBATCH --job-name=psifos
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

most_restarts=${PSIFOS_MOST_RESTARTS:-100}

# One task of an array has the array's own number, which to squeue and scontrol means all of them.
job=$SLURM_JOB_ID
if [[ -n ${SLURM_ARRAY_TASK_ID-} ]]; then job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; fi

about_job() { SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$job" --format="$1"; }

# Psifos saves early enough for the state's size if it knows the end, which older Slurms do not pass on.
export SLURM_JOB_END_TIME=${SLURM_JOB_END_TIME:-$(about_job %e)}

# Bound threads stay near the memory that they touched first. Psifos does not bind on cores that jobs share.
export OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}

# Slurm's signal reaches only what srun starts.
status=0
srun --ntasks=1 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "${PSIFOS:-psifos}" "${PSIFOS_COMMAND:-run}" \
  --checkpoint "psifos-$SLURM_JOB_ID.checkpoints" --output "psifos-$SLURM_JOB_ID.json" "$@" || status=$?

# scancel too makes Psifos save and exit 75, and that job must stay cancelled.
if ((status == 75)) && [[ $(about_job %T) == RUNNING ]]; then
  if ((${SLURM_RESTART_COUNT:-0} < most_restarts)); then
    scontrol requeue "$job"
  else
    echo "not requeued: the job has been restarted $most_restarts times, which is PSIFOS_MOST_RESTARTS" >&2
  fi
fi
exit "$status"
