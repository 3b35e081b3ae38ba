#!/usr/bin/env bash
# What a Kokkos Tools library sees of the command. $TOOL is the one made from tool.cpp.
# shellcheck source=../faults/command.sh
source "$(dirname "$0")/../faults/command.sh"

dense='tool: psifos::region::dense >'

# profiles ARGUMENT... runs a job with the tool, whose events are left in stderr. The answer must not change.
profiles() {
  local job=("$PSIFOS" run --json --seed 1 "$@")
  succeeds "${job[@]}"
  answer_in stdout >plain
  succeeds env KOKKOS_TOOLS_LIBS="$TOOL" timeout 100 "${job[@]}"
  equals plain "$(answer_in stdout)"
  holds stderr "tool: region psifos::parse" "region psifos::plan"
  lacks stderr "tool: fault"
  [[ $(tail -n 1 stderr) == "tool: finalized" ]] || fail "the tool was not finalised last"
}

# sees COUNT EVENT
sees() {
  local count
  count=$(grep --count --fixed-strings -- "$2" stderr) || true
  ((count >= $1)) || fail "'$2' was seen $count times, not $1"
}

test_kernels_and_states_show_on_one_thread_and_on_two() {
  # The larger state is allocated by Kokkos, and the smaller from the heap.
  for qubits in 18 21; do
    entangled $qubits 3 >circuit.qasm
    for threads in 1 2; do
      profiles circuit.qasm --engine dense --backend cpu --shots 100 --threads $threads
      holds stderr "$dense kernel psifos::dense::"{tile,marginal,search} "$dense allocate psifos::dense::tables"
      holds stderr "$dense allocate psifos::dense::state in Host, $((16 << qubits >> 20)) MiB"
    done
  done
}

test_a_tiny_circuit_shows() {
  entangled 3 2 >circuit.qasm
  profiles circuit.qasm --engine dense --backend cpu --shots 100 --threads 1
  holds stderr "$dense kernel psifos::dense::tiny"
}

test_each_region_of_a_plan_shows_with_its_loops() {
  {
    entangled 6 3
    echo 'qreg r[100]; h r[0];'
    for qubit in {1..99}; do echo "cx r[0],r[$qubit];"; done
  } >circuit.qasm
  for threads in 1 2; do
    profiles circuit.qasm --backend cpu --shots 20000 --threads $threads
    sees 2 "tool: region psifos::region::"
    holds stderr "tool: psifos::region::stabilizer > kernel psifos::host::loop"
  done
}

test_every_row_of_a_sweep_shows() {
  echo "$version3 input float t; qubit[10] q; ry(t) q; for int i in [0:8] { cx q[i], q[i + 1]; } rx(t) q;" >circuit.qasm
  { echo t && seq 0.01 0.01 0.4; } >rows.csv
  profiles circuit.qasm --engine dense --backend cpu --sweep rows.csv --shots 10 --threads 2 --batch never
  sees 40 "region psifos::region::dense"
  profiles circuit.qasm --engine dense --backend cpu --sweep rows.csv --shots 10 --threads 2 --batch always
  sees 1 "region psifos::plan"
  sees 1 "region psifos::region::dense"
}

test_the_kernels_of_trajectories_show() {
  entangled 12 4 >circuit.qasm
  echo '{"gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.3}]}' >noise.json
  profiles circuit.qasm --engine trajectory --backend cpu --noise noise.json --shots 50 --threads 2 --batch never
  sees 40 "kernel psifos::dense::tile"
}

test_a_failed_job_ends_its_regions() {
  echo "$version2 qreg q[2]; nonsense q;" >circuit.qasm
  fails env KOKKOS_TOOLS_LIBS="$TOOL" "$PSIFOS" run circuit.qasm
  holds stderr nonsense "tool: region psifos::parse" "tool: finalized"
  lacks stderr "tool: fault"
}

test_only_a_named_tool_starts_a_module_for_parsing() {
  echo "$version2 qreg q[2]; nonsense q;" >circuit.qasm
  fails env LD_DEBUG=files KOKKOS_TOOLS_LIBS= "$PSIFOS" run circuit.qasm
  lacks stderr psifos-host
  fails env LD_DEBUG=files KOKKOS_TOOLS_LIBS="$TOOL" "$PSIFOS" run circuit.qasm
  holds stderr psifos-host
}

test_the_host_and_a_gpu_share_one_tool() {
  entangled 21 3 >circuit.qasm
  "$PSIFOS" run circuit.qasm --engine dense --backend cuda >stdout 2>stderr ||
    [[ ${PSIFOS_REQUIRE_GPU:-} == 1 ]] || skip "there is no usable GPU"
  profiles circuit.qasm --engine dense --backend cuda --shots 100
  holds stderr "$dense kernel psifos::dense::tile" "$dense fence psifos::fence"
  holds stderr "$dense allocate psifos::dense::state in Cuda, 32 MiB"
}

"test_$1"
