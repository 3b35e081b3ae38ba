#!/usr/bin/env bash
# shellcheck source=../shell_test.sh
source "$(dirname "$0")/../shell_test.sh"

library=$PSIFOS_BUILD/lib/libpsifos.so

# Prints the first block of the manual that is marked with this language.
manual_block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`\`\`/!p}" "$repository/docs/library.md"; }

# Prints what a binary imports to print, to exit, or to handle a signal.
forbidden_imports() {
  local printing='(__)?v?[fd]?printf(_chk)?|f?puts|putchar|perror|std(out|err)|std::(cout|cerr|clog)|fmt::.*::v?print.*'
  local ending='_?_?[eE]xit|quick_exit|abort|raise|kill'
  local handling='(__sysv_|bsd_)?signal|sigaction|sigset'
  nm --dynamic --undefined-only --demangle --just-symbols "$1" | sed 's/@.*//' |
    grep --extended-regexp --line-regexp "$printing|$ending|$handling" || true
}

test_it_cannot_print_exit_or_handle_signals() {
  forbidden_imports "$library" >found
  equals found ""
  forbidden_imports "$PSIFOS_BUILD/bin/psifos" >found
  holds found sigaction exit
}

test_it_exports_only_its_own_names_and_needs_no_kokkos() {
  nm --dynamic --defined-only --just-symbols "$library" >exported
  holds exported 6psifos2v1
  fails grep --invert-match 6psifos exported
  succeeds readelf --dynamic "$library"
  lacks stdout libkokkos libgomp libcuda libmpi
}

test_the_manual_shows_the_example_and_its_output() {
  manual_block cpp >shown.cpp
  succeeds diff shown.cpp "$repository/examples/library.cpp"
  succeeds "$PSIFOS_BUILD/bin/example_library"
  equals stdout "$(manual_block text)"
  equals stderr ""
}

test_a_program_anywhere_finds_the_modules_beside_the_library() {
  cp "$PSIFOS_BUILD/bin/example_library" .
  succeeds env -u PSIFOS_MODULE_PATH ./example_library
  holds stdout "<XX>"
}

"test_$1"
