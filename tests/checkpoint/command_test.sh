#!/bin/bash
# Checkpoints through the command: signals, deadlines, and what can go wrong with the file.
# shellcheck source=tests/shell_test.sh
source "$(dirname "$0")/../shell_test.sh"
unset SLURM_JOB_END_TIME
export PSIFOS_CALIBRATION_DIR=$scratch

file=saved/job.checkpoint
state_bytes=$((16 << 18))

# circuit QUBITS LAYERS
circuit() {
  echo "OPENQASM 3; include \"stdgates.inc\"; qubit[$1] q;"
  echo "for int l in [1:$2] { for int i in [0:$1 - 1] {"
  echo "  U(0.3 * l + i, 0.7 * i, 0.2) q[i]; cx q[i], q[(i + 1 + (5 * l) % ($1 - 1)) % $1]; } }"
}
circuit 18 12 >circuit.qasm
job=("$PSIFOS" run circuit.qasm --engine dense --backend cpu --shots 50)
saving=("${job[@]}" --checkpoint saved)

exits() {
  local status=0
  "${@:2}" >stdout 2>stderr || status=$?
  [[ $status == "$1" ]] || fail "'${*:2}' gave status $status, not $1"
}

# mishap BYTES SIGNAL COMMAND...: the signal may be "full", for a full disk.
mishap() {
  local signal=0
  [[ $2 == full ]] || signal=$(kill -l "$2")
  # AddressSanitizer would otherwise refuse to start behind a preloaded library.
  ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
    MISHAP_AFTER=$1 MISHAP_SIGNAL=$signal LD_PRELOAD=$MISHAP "${@:3}"
}

stop_once() { exits 75 "${saving[@]}" --seed 5 --time-limit 1e-9 "$@"; }

# Leaves a checkpoint that holds the whole state.
stop_midway() {
  until [[ -f $file && $(stat --format %s $file) -gt $state_bytes ]]; do stop_once; done
  cp $file before
}

unchanged() { cmp --quiet before $file || fail "the checkpoint has changed"; }

# Prints the last command's result without its plan and time.
result() { sed 's/; .*//' stdout; }

resumes_as_unbroken() {
  succeeds "${job[@]}" --seed 5
  result >unbroken
  succeeds "${saving[@]}" --seed 5
  result | cmp --quiet unbroken || fail "the result differs from an unbroken run's"
  equals stderr ""
  [[ -z $(ls -A saved) ]] || fail "the folder still holds $(ls -A saved)"
}

test_signals_save_and_stop() {
  for signal in TERM USR1; do
    exits 75 mishap $state_bytes $signal "${saving[@]}" --seed 5 --checkpoint-interval 1e-9 --output result.json
    holds stderr "stopped on request" "$file"
    [[ ! -e result.json ]] || fail "a stopped run wrote a result"
    resumes_as_unbroken
  done
}

test_a_signal_while_the_circuit_is_read_keeps_the_drawn_seed() {
  mkfifo pipe
  "$PSIFOS" run pipe --engine dense --shots 50 --checkpoint saved 2>stderr &
  exec 3>pipe
  kill -TERM $!
  cat circuit.qasm >&3
  exec 3>&-
  exits 75 wait $!
  cp -r saved copy
  succeeds "${saving[@]}"
  result >first
  succeeds "${job[@]}" --checkpoint copy
  result | cmp --quiet first || fail "two runs from one checkpoint differ"
}

test_sigkill_during_a_save_leaves_the_one_before() {
  stop_midway
  exits 137 mishap $((state_bytes / 2)) KILL "${saving[@]}" --seed 5 --time-limit 1e-9
  unchanged
  touch $file.draft
  resumes_as_unbroken
}

test_a_full_disk_leaves_the_one_before() {
  stop_midway
  exits 74 mishap $((state_bytes / 2)) full "${saving[@]}" --seed 5 --time-limit 1e-9
  holds stderr "$file" "No space left"
  unchanged
  resumes_as_unbroken
}

test_a_failed_save_at_an_interval_does_not_end_the_run() {
  succeeds mishap 0 full "${saving[@]}" --checkpoint-interval 1e-9
  holds stderr "warning" "No space left" "the run goes on"
}

test_a_result_that_cannot_be_written_is_kept() {
  exits 74 "${saving[@]}" --seed 5 --output /dev/full
  holds stderr "the finished work is kept"
  [[ $(stat --format %s $file) -lt 2000 ]] || fail "the checkpoint holds more than the result"
  resumes_as_unbroken
}

test_a_state_file_appears_only_at_the_end() {
  succeeds "${job[@]}" --state unbroken.npy
  stop_once --state state.npy
  [[ ! -e state.npy ]] || fail "a stopped run wrote a state"
  exits 74 "${saving[@]}" --state state.npy --output /dev/full
  cmp --quiet unbroken.npy state.npy || fail "the states differ"
  rm state.npy
  succeeds "${saving[@]}" --state state.npy
  cmp --quiet unbroken.npy state.npy || fail "a lost state was not written again"
}

test_a_damaged_file_is_reported_and_kept() {
  stop_midway
  cp before sound
  for damage in "truncate --size -1" "truncate --size 0" "truncate --size +1" \
    "dd status=none conv=notrunc if=circuit.qasm bs=1 count=1 seek=$((state_bytes / 2)) of="; do
    cp sound $file
    # shellcheck disable=SC2086 # It is a command and its arguments.
    ${damage/%[0-9]/& }$file
    cp $file before
    exits 2 "${saving[@]}" --checkpoint-interval 1e-9
    holds stderr "$file" "damaged"
    unchanged
  done
}

test_a_foreign_file_is_reported_and_kept() {
  stop_midway
  exits 2 "${saving[@]}" --seed 6 --precision single
  holds stderr "another job" "--seed is 5, not 6" "--precision is double, not single"
  circuit 18 13 >circuit.qasm
  exits 2 "${saving[@]}"
  holds stderr "its circuit is different"
  unchanged
}

test_two_jobs_cannot_share_a_file_but_shards_share_a_folder() {
  mkdir saved
  exits 2 flock $file.lock "${saving[@]}"
  holds stderr "in use by another run"
  stop_once --shard 0/2
  stop_once --shard 1/2
  cp saved/shard-0-of-2.checkpoint saved/shard-2-of-3.checkpoint
  exits 2 "${saving[@]}" --seed 5 --shard 2/3
  holds stderr "--shard is 0/2, not 2/3"
  for shard in 0 1; do succeeds "${saving[@]}" --seed 5 --shard $shard/2 --output $shard.json; done
  succeeds "$PSIFOS" merge 0.json 1.json
  result >merged
  succeeds "${job[@]}" --seed 5
  result | cmp --quiet merged || fail "the merged result differs from an unbroken run's"
}

test_a_checkpoint_moves_between_the_cpu_and_a_gpu() {
  "${job[@]}" --backend cuda >stdout 2>stderr || skip "there is no usable GPU"
  for backend in cuda cuda cuda cpu cpu cuda cuda cpu cuda; do stop_once --backend $backend; done
  resumes_as_unbroken
}

test_bad_folders_fail_before_the_run() {
  exits 2 "${job[@]}" --checkpoint circuit.qasm
  holds stderr "must be a folder"
  exits 74 "${job[@]}" --checkpoint circuit.qasm/saved
  exits 2 "${job[@]}" --checkpoint-interval 5min
  holds stderr "needs --checkpoint"
}

test_the_end_of_the_job_refuses_a_plan_only_without_a_checkpoint() {
  circuit 24 3000 >circuit.qasm
  exits 3 env SLURM_JOB_END_TIME=$((EPOCHSECONDS + 20)) "${job[@]}" --threads 1
  holds stderr "SLURM_JOB_END_TIME" "--checkpoint"
  succeeds "$PSIFOS" explain circuit.qasm --engine dense --time-limit 1ms --checkpoint saved
  [[ ! -e saved ]] || fail "explain made the folder"
  circuit 22 1000 >circuit.qasm
  exits 75 env SLURM_JOB_END_TIME=$((EPOCHSECONDS + 3)) "${saving[@]}" --threads 1
  holds stderr "stopped for the job's end"
}

"test_$1"
