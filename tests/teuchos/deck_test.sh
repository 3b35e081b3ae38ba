#!/usr/bin/env bash
# deck_test.sh CASE: --params, with the command that $PSIFOS names.
# shellcheck source=../shell_test.sh
source "$(dirname "$0")/../shell_test.sh"

echo 'OPENQASM 3; include "stdgates.inc"; input float a; input float θ; qubit[2] q; ry(a) q[0]; ry(θ) q[1];' >circuit
flags=(--shots 50 --seed 18446744073709551615 --observable Z0 --observable "2*Z1" --param a=0.25 --param θ=1
  --probabilities --engine dense --state été.npy)

cat >deck.yaml <<'END'
%YAML 1.1
---
# Réglages
Application:
  Solver: {Tolérance: 1e-8, Shots: many}
  Psifos:
    Format Version: 1
    Shots: 5e1
    Seed: "18446744073709551615"
    Observable: [Z0, 2*Z1]
    Param:
      a: 0.25
      θ: 1
    Probabilities: true
    Engine: dense
    State: été.npy
...
END

cat >deck.xml <<'END'
<?xml version="1.0" encoding="UTF-8"?>
<!-- Réglages -->
<ParameterList name="Application">
  <Parameter name="Tolérance" type="int" value="none of ours"/>
  <ParameterList name="Psifos">
    <Parameter name="Shots" type="int" value="50"/>
    <Parameter name="Seed" type="string" value="18446744073709551615"/>
    <Parameter name="Observable" type="Array(string)" value="{Z0, 2*Z1}"/>
    <ParameterList name="Param">
      <Parameter name="a" type="double" value="0.25"/>
      <Parameter name="θ" type="int" value="1"/>
    </ParameterList>
    <Parameter name="Probabilities" type="bool" value="true"/>
    <Parameter name="Engine" type="string" value="dense"/>
    <Parameter name="State" type="string" value="été.npy"/>
  </ParameterList>
</ParameterList>
END

# Prints the result of a run but for its plan and times, and the state's checksum.
outcome() {
  rm -f été.npy
  succeeds "$PSIFOS" run circuit --json "$@"
  tr -d '\n' <stdout | sed 's/"plan".*//'
  cksum été.npy
}

# refused DECK TEXT...
refused() {
  local status=0
  printf '%b' "$1" >bad
  "$PSIFOS" run circuit --params bad >stdout 2>stderr || status=$?
  ((status == 2)) || fail "'$1' gave status $status"
  holds stderr bad "${@:2}"
  lacks stderr .cpp .hpp
}

entry() { echo "<ParameterList name='Psifos'><Parameter name='$1' type='$2' value='$3'/>${4:-}</ParameterList>"; }

test_a_deck_gives_what_its_flags_give_however_it_was_saved() {
  outcome "${flags[@]}" >expected
  holds expected counts probabilities expectations
  for deck in deck.{xml,yaml}; do
    { printf '\xef\xbb\xbf' && cat "$deck"; } >marked
    sed 's/$/\r/' "$deck" >windows
    tr '\n' '\r' <"$deck" >classic
    iconv -f UTF-8 -t UTF-16 windows >wide
    { printf '\xfe\xff' && iconv -f UTF-8 -t UTF-16BE "$deck"; } >big-endian
    sed 's/Réglages/R\xe9glages/' "$deck" >latin
    sed 's/^  /\xc2\xa0 /' "$deck" >pasted
    head -c -1 "$deck" >unfinished
    for saved in "$deck" marked windows classic wide big-endian latin pasted unfinished; do
      outcome --params "$saved" >found
      equals found "$(<expected)"
    done
    outcome --params - <"$deck" >found
    equals found "$(<expected)"
  done
}

test_flags_override_the_deck_wherever_they_stand() {
  outcome --shots 7 --seed 18446744073709551615 --observable X0 --param a=0.25 --param θ=2 --probabilities \
    --engine dense --state été.npy >expected
  outcome --shots 7 --params deck.yaml --observable X0 --param θ=2 >found
  equals found "$(<expected)"
}

test_lists_of_caps_and_of_qubits_may_be_arrays_of_numbers() {
  printf '%s\n' 'Psifos:' '  Max Bond: [2, 4]' '  Cutoff: [1.0e-3, 0.5]' '  Entropy: [1, 0]' '  Amplitude: "01"' >lists.yaml
  succeeds "$PSIFOS" run circuit --json --params lists.yaml --param a=0 --param θ=0
  holds stdout '{"max_bond": 2, "cutoff": 0.001,' '{"max_bond": 4, "cutoff": 0.5,' '"qubits": [1, 0]' '{"01": [0.0, 0.0]}'
  refused 'Psifos:\n  Amplitude: 10\n' 'quote bits'
}

test_our_list_may_be_the_whole_deck() {
  local settings='Shots: 3\nParam: {a: 0, θ: 0}\n'
  for deck in "$settings" "Psifos:\n  ${settings/\\n/\\n  }" "Mesh: fine\nPsifos:\n  ${settings/\\n/\\n  }"; do
    printf '%b' "$deck" >deck
    succeeds "$PSIFOS" run circuit --params deck --json
    holds stdout '"shots": 3,'
  done
  succeeds "$PSIFOS" explain circuit --params deck
  echo 'Param: {a: 0, θ: 0}' >deck
  succeeds "$PSIFOS" run circuit --params deck
  refused 'App:\n  Mesh: fine\n' "'Mesh'" "no sublist 'Psifos'"
}

test_the_manuals_deck_runs() {
  # shellcheck disable=SC2016 # The backquotes are Markdown's.
  sed -n '/^```yaml/,/^```$/{/```/!p}' "$repository/docs/trilinos.md" >deck
  echo 'OPENQASM 3; include "stdgates.inc"; input float theta; qubit[4] q; rx(theta) q[0];' >circuit
  succeeds "$PSIFOS" run circuit --params deck --json
  holds stdout '"shots": 1000000,' '"value": 0.9689124'
}

test_a_wrong_key_or_value_is_named_with_the_valid_ones() {
  refused 'A:\n  Psifos:\n    Shotz: 1\n' "'Shotz'" "Shots, Seed" "Memory Limit"
  refused 'Shotz: 1\nParam: {a: 1}\n' "'Shotz'"
  refused 'A:\n  Psifoz:\n    Shots: 1\n' "'Psifoz'"
  refused 'Psifos:\n  Engine: densé\n' "'Engine'" "'densé'" "auto, " stabilizer
  refused 'Psifos:\n  Shots: 1.5\n' "'Shots'" "'1.5'" "whole number"
  refused 'Psifos:\n  Shots: -1\n' "'-1'"
  refused 'Psifos:\n  Shots: [1, 2]\n' "'Shots'" "single value"
  refused 'Psifos:\n  Shots:\n' "'Shots'" "single value"
  refused 'Psifos:\n  Seed: 18446744073709551615\n' "'Seed'" "as a string"
  refused 'Psifos:\n  Param: a=1\n' "'Param'" sublist
  refused 'Psifos:\n  Param: {a: pi}\n' "'a=pi'"
  refused 'Psifos:\n  Shots: 1\n  Shots: 2\n' Shots
  refused 'Psifos:\n  Novelty: 1\n  Format Version: 2\n' "'Format Version'" "version 1"
  refused "$(entry Shots int 1e6)" "'Shots'" "'1e6'"
  refused "$(entry Shots int 5000000000)" "'5000000000'"
  refused "$(entry Tolerance double 0,01)" "'0,01'"
  refused "$(entry Probabilities bool treu)" "'treu'"
  refused "$(entry Shots int 1 "<Parameter name='Shots' type='int' value='2'/>")" twice
}

test_no_value_is_changed_or_dropped_as_it_is_read() {
  for key in State Sweep Noise Checkpoint Machine; do
    for value in 007 1.10 no; do refused "Psifos:\n  $key: $value\n" "'$key'" "quote a name"; done
  done
  for type in int "long int" "long long int" "unsigned int" "unsigned long int" float double; do
    for value in "+ 5" +-5 5x nan 1e999; do refused "$(entry Tolerance "$type" "$value")" "'$value'" "$type"; done
  done
  refused "$(entry Tolerance float 1e50)" "'1e50'"
  refused "$(entry Shots int 1 "<Parameter name='Seed' type='int' value='2'/></Parameter>" | sed 's|/>|>|')" \
    "'Seed' stands inside"
  refused '--- {Shots: 3}\nSeed: 2\n' "line 1"
  refused 'Shots: 3\n--- # more\nSeed: 2\n' "line 3" "second document"
}

test_what_is_no_deck_is_refused_with_the_cause() {
  refused '' empty
  refused '\x89PNG\r\n\x1a\n\0\0\0\rIHDR'
  refused '<ParameterList name="A">\n\n<Parameter' XML "line 3"
  refused '<html/>' ParameterList
  refused '<!-- nothing -->' XML
  refused 'OPENQASM 3;\nqubit q;\n' YAML
  refused 'Psifos:\n  Shots: [1\n' YAML "line 3"
  refused "$(printf '<ParameterList name="A">%.0s' {1..2000})" nested
  refused "$(printf '{a: %.0s' {1..2000})" nested
  fails "$PSIFOS" run circuit --params missing
  holds stderr missing
  fails "$PSIFOS" run circuit --params deck.xml --output deck.xml
  holds stderr "overwrite the deck"
}

# writes FILE DECK
writes() {
  printf '%s\n' "$2" >deck
  succeeds "$PSIFOS" run circuit --params deck --param a=0 --param θ=0
  [[ -f $1 ]] || fail "'$2' did not write $1"
  rm "$1"
}

test_names_arrive_as_they_were_meant() {
  writes 'run#2.npy' 'State: run#2.npy # "\q"'
  writes éθ😀.npy 'State: "\xE9\u03B8\U0001F600.npy"'
  writes 'a\xE9.npy' 'State: "a\\xE9.npy"'
  writes "it's \"\\n.npy" "State: 'it''s \"\\n.npy'"
  writes éθ.npy "$(entry State string '&#233;&#x3B8;.npy')"
  refused 'State: "C:\\new.npy"\n' "line 1" "'\\n'" backslash
}

test_a_line_out_of_line_is_refused() {
  refused 'Psifos:\n  Seed: 1\n Shots: 3\n' "line 3" indented
  refused 'A:\n  Psifos:\n    Seed: 1\n   Shots: 3\n' "line 4" indented
  refused "$(for level in {1..200}; do printf "%${level}sa:\n" ""; done)" nested
  writes x.npy $'A:\n  Note: |\n    one\n        "two\\q\n      three\n # aside\n  Psifos:\n    State: x.npy'
}

test_a_deck_counts_against_the_limit_on_files() {
  fails "$PSIFOS" run circuit --params /dev/zero --limit file-bytes=100000
  holds stderr "limit of 100000 bytes"
}

test_a_build_without_the_reader_says_what_it_lacks() {
  cp "$PSIFOS" alone
  fails ./alone run circuit --params deck.xml
  holds stderr PSIFOS_ENABLE_TEUCHOS
}

"test_$1"
