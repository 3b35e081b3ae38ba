#!/usr/bin/env bash
# A runaway is refused, clearly, within 10 s of CPU time and 1 GB; and every limit can be changed.
# shellcheck source=command.sh
source "$(dirname "$0")/command.sh"

capped() { under "-t 10 -v 1000000" "$PSIFOS" run --backend cpu --threads 2 "$@"; }

# refused WORDS PROGRAM [FLAG...]
refused() {
  echo "$2" >program.qasm
  ends_with 2 capped program.qasm "${@:3}"
  holds stderr "$1"
  equals stdout ""
}

repeated() { printf "%$2s" "" | sed "s/ /$1/g"; }

test_gate_definitions_that_double_sixty_times() {
  needs_memory_limits
  local level gates="" body
  for level in {1..60}; do gates+="gate g$level a { g$((level - 1)) a; g$((level - 1)) a; } "; done
  for body in "h a;" ""; do
    refused "--limit operations=N" "$version2 qreg q[1]; gate g0 a { $body } $gates g60 q;"
  done
}

test_loops_over_whole_registers() {
  needs_memory_limits
  local body start="$version3 qubit[1000] q; bit[1000] c; gate g a { h a; }"
  for body in "h q;" "inv @ g q;" "reset q;" "c = measure q;" "measure q -> c;"; do
    refused "--limit operations=N" "$start for int k in [1:1000000] { $body }"
  done
  # None of these acts once for each qubit of q.
  echo "$start def f(qubit[1000] r) { x r[0]; }
    for int k in [1:10] { f(q); gphase(1) q; x q[0]; { let q = q[0]; x q; } }" >program.qasm
  ends_with 0 capped program.qasm --limit operations=40 --shots 1
}

test_includes_that_double_sixty_times() {
  needs_memory_limits
  local level
  echo "h q;" >0.inc
  for level in {1..60}; do repeated "include \"$((level - 1)).inc\";" 2 >"$level.inc"; done
  refused "--limit file-bytes=N" "$version2 qreg q[1]; include \"60.inc\";"
}

test_registers_of_four_billion() {
  needs_memory_limits
  refused "limit of 1000000 qubits" "$version2 qreg q[4000000000];"
  refused "--limit bits=N" "$version2 qreg q[1]; creg c[4000000000];"
  refused "at most 2147483648 qubits" "$version2 qreg q[4000000000];" --limit qubits=5000000000
}

test_a_hundred_thousand_brackets() {
  needs_memory_limits
  local deep
  deep="$version2 qreg q[1]; rx($(repeated "(" 100000)1$(repeated ")" 100000)) q;"
  refused "--limit nesting=N" "$deep"
  refused "ulimit -s" "$deep" --limit nesting=1000000
  repeated "[" 100000 >noise.json
  refused "--limit nesting=N" "$version2 qreg q[1];" --noise noise.json
  repeated "(" 100000 >sum.txt
  refused "sum.txt:1:2: expected a number" "$version2 qreg q[1];" --observable @sum.txt
}

test_a_circular_include() {
  needs_memory_limits
  echo 'include "link.qasm";' >middle.inc
  ln -s program.qasm link.qasm
  refused "middle.inc:1:9: this include is circular" "$version2 include \"middle.inc\";"
}

test_an_endless_while() {
  needs_memory_limits
  local start="$version3 qubit[18] q; bit[2] c;"
  refused "never ends" "$start while (true) { h q; }"
  refused "never ends" "$start while (!c[1]) { ry(0.1) q; for int k in [0:16] cx q[k], q[k + 1]; c[0] = measure q[0]; }"
  refused "--limit shot-turns=N" "$start while (!c[0]) { x q[1]; c[0] = measure q[0]; }"
  refused "--limit shot-turns=N" "$start int k; while (k >= 0) { k = (k + 1) % 5; }"
}

test_angles_that_are_not_finite() {
  needs_memory_limits
  refused "not a number" "$version2 qreg q[1]; rx(sqrt(-1)) q;"
  refused "infinite" "$version2 qreg q[1]; rx(1e308*10) q;"
  local value with_input="$version3 input float a; qubit q; rx(1e300 * a) q;"
  for value in nan inf 1e300; do
    refused "finite" "$with_input" --param a=$value
    printf 'a\n1\n%s\n' $value >table.csv
    refused "finite" "$with_input" --sweep table.csv
  done
}

test_a_file_without_end() {
  needs_memory_limits
  local flag limit=(--limit file-bytes=50000000)
  ends_with 2 capped /dev/zero "${limit[@]}"
  holds stderr "limit of 50000000 bytes"
  for flag in --noise= --sweep= --observable=@; do
    refused "limit of 50000000 bytes" "$version2 qreg q[1];" "$flag/dev/zero" "${limit[@]}"
  done
  truncate --size 3G huge.qasm
  ends_with 2 capped huge.qasm
  holds stderr "--limit file-bytes=N"
}

test_too_many_shots() {
  needs_memory_limits
  refused "--limit shots=N" "$version2 qreg q[1];" --shots 1000000000001
  ends_with 3 capped program.qasm --shots 1000000000001 --limit shots=2000000000000
  holds stderr "of memory"
}

# The program needs exactly this much of a limit.
needs() {
  ends_with "$3" "$PSIFOS" run program.qasm --limit "$1=$(($2 - 1))" "${@:4}"
  holds stderr "--limit $1=N"
  ends_with 0 "$PSIFOS" run program.qasm --limit "$1=$2" "${@:4}"
}

test_the_limits_of_a_run_are_adjustable() {
  echo "$version3 qubit q; bit c; x q; c = measure q; int k = c; while (k < 8) { k += 1; x q; } c = measure q;" >program.qasm
  needs shot-turns 7 2
  echo '{"gates": [{"on": ["x"], "channel": "phase_flip", "p": 0.1}]}' >noise.json
  needs shot-turns 7 2 --noise noise.json --engine trajectory
  needs shots 50 2 --shots 50
  echo "$version3 qubit q; bit[3] c; for int k in [0:2] { ry(1) q; c[k] = measure q; }" >program.qasm
  needs branches 4 3 --probabilities
}

test_the_manual_lists_every_limit() {
  ends_with 2 "$PSIFOS" run - --limit what=1
  local names name
  IFS=', ' read -ra names < <(sed 's/.*one of the names //' stderr)
  ((${#names[@]} >= 10)) || fail "the error names only: ${names[*]}"
  for name in "${names[@]}"; do holds "$repository/docs/limits.md" "| \`$name\` |"; done
}

"test_$1"
