# shellcheck shell=bash
# What the tests of this folder share. $PSIFOS is the command.
# shellcheck source=../shell_test.sh
source "$(dirname "${BASH_SOURCE[0]}")/../shell_test.sh"

export PSIFOS_CALIBRATION_DIR=$scratch/rates OMP_WAIT_POLICY=passive
version2='OPENQASM 2.0; include "qelib1.inc";'
# shellcheck disable=SC2034 # The test scripts use it.
version3='OPENQASM 3.0; include "stdgates.inc";'

# status_of COMMAND... sets $status, and leaves the output in the files stdout and stderr.
status_of() {
  status=0
  "$@" >"$scratch/stdout" 2>"$scratch/stderr" || status=$?
}

# ends_with STATUS COMMAND...
ends_with() {
  status_of "${@:2}"
  ((status == $1)) || fail "'${*:2}' ended with $status, not $1"
}

# under "ULIMIT FLAGS" COMMAND...
under() {
  # shellcheck disable=SC2086 # Several flags.
  (ulimit $1 && exec "${@:2}")
}

# A sanitizer reserves terabytes of address space, and has its own answer to a failed allocation.
needs_memory_limits() {
  under "-v 500000" "$PSIFOS" --version &>/dev/null || skip "this build cannot start under ulimit -v"
}

# entangled QUBITS LAYERS prints a circuit with no structure to exploit.
entangled() {
  local layer qubit
  echo "$version2 qreg q[$1];"
  for ((layer = 0; layer < $2; layer++)); do
    echo "ry(0.$((layer + 5))) q; rz(1.$layer) q;"
    for ((qubit = layer % 2; qubit + 1 < $1; qubit += 2)); do echo "cx q[$qubit],q[$((qubit + 1))];"; done
  done
}

# The result without its plan and times, which differ from run to run.
answer_in() { sed '/"plan"/,$d' "$1"; }
