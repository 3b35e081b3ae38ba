#!/usr/bin/env bash
# env_test.sh CASE: the real env/ scripts, CMake and Ninja, over a stand-in project and a stand-in apt.
# shellcheck source=../shell_test.sh
source "$(dirname "$0")/../shell_test.sh"

# kokkos PREFIX [DEVICES]
kokkos() {
  mkdir -p "$1/lib/cmake/Kokkos"
  echo "set(Kokkos_DEVICES ${2:-OPENMP})" >"$1/lib/cmake/Kokkos/KokkosConfig.cmake"
}

write_command() {
  # File times advance in ticks, and Ninja misses an edit made in the tick of its last output.
  sleep 0.05
  printf '#!/bin/sh\n%s\n' "$1" >"$checkout/src/psifos"
}

without_any_kokkos() {
  unset Kokkos_ROOT
  if grep --quiet --no-messages 'DEVICES .*OPENMP' /usr{,/local}/lib{,64,/*-linux-gnu}/cmake/Kokkos/*.cmake; then
    skip "this machine has a system-wide Kokkos"
  fi
}

checkout="$scratch/check out"
psifos=$checkout/env/psifos
builds=$checkout/build/default/builds
mkdir -p "$checkout"/{src,kernels,cmake}
cp -r "$repository"/{env,CMakePresets.json} "$here/project/CMakeLists.txt" "$checkout"
write_command 'echo "ran $*"'
printf 'ID=debian\nVERSION_CODENAME=bookworm\n' >os-release
touch apt.log
unset CMAKE_PREFIX_PATH SPACK_ENV
kokkos mine
export PATH=$here/stand-ins:$PATH PSIFOS_OS_RELEASE=$scratch/os-release XDG_CACHE_HOME=$scratch/cache \
  APT_LOG=$scratch/apt.log Kokkos_ROOT=$scratch/mine PSIFOS_BUILD_PYTHON=OFF

test_installs_builds_and_runs() {
  MISSING="libfmt-dev libgtest-dev" succeeds "$psifos" run "a b"
  equals stdout "ran run a b"
  holds stderr "installing libfmt-dev" "apt talks"
  lacks apt.log libgtest-dev cmake
}

test_second_run_is_silent() {
  succeeds "$psifos"
  succeeds "$psifos"
  equals stderr ""
  equals apt.log ""
}

test_input_and_status_belong_to_the_command() {
  write_command 'cat; exit 3'
  local status=0
  echo circuit | BUILD_HOOK='cat' "$psifos" >stdout 2>stderr || status=$?
  equals stdout circuit
  succeeds test $status = 3
}

test_rebuilds_what_changed_or_vanished() {
  succeeds "$psifos"
  write_command 'echo new'
  succeeds "$psifos"
  equals stdout new
  rm "$checkout/build/default/bin/psifos"
  succeeds "$psifos"
  equals stdout new
}

test_failed_build_never_runs_the_old_command() {
  succeeds "$psifos"
  write_command 'echo new'
  for _ in 1 2; do
    BUILD_HOOK=false fails "$psifos"
    equals stdout ""
  done
}

test_interrupted_build_is_finished_later() {
  BUILD_HOOK='kill -KILL 0' setsid --wait "$psifos" >stdout 2>stderr <&- || true
  fails test -e "$checkout/build/default/bin/psifos"
  succeeds "$psifos" again
  equals stdout "ran again"
}

test_concurrent_runs_build_once() {
  for run in 1 2 3; do "$psifos" $run >"stdout$run" 2>>stderr & done
  wait
  for run in 1 2 3; do equals "stdout$run" "ran $run"; done
  equals "$builds" built
}

test_follows_the_users_kokkos() {
  succeeds "$psifos"
  holds stderr "Kokkos is $scratch/mine/"
  unset Kokkos_ROOT
  succeeds "$psifos"
  equals stderr ""
  kokkos gpu "OPENMP;CUDA"
  kokkos listed
  CMAKE_PREFIX_PATH=$scratch/empty:$scratch/gpu:$scratch/listed succeeds "$psifos"
  holds stderr "passing over the Kokkos in $scratch/gpu" "Kokkos is $scratch/listed/"
  kokkos spack/.spack-env/view
  SPACK_ENV=$scratch/spack succeeds "$psifos"
  holds stderr "Kokkos is $scratch/spack/"
}

test_wrong_kokkos_root_is_an_error() {
  Kokkos_ROOT=$scratch/typo fails "$psifos"
  holds stderr "$scratch/typo" KokkosConfig.cmake
}

test_falls_back_to_trilinos() {
  without_any_kokkos
  kokkos trilinos SERIAL
  MISSING=libtrilinos-kokkos-dev TRILINOS_KOKKOS=$scratch/trilinos/lib/cmake/Kokkos succeeds "$psifos"
  holds stderr "serial Kokkos of Trilinos" "installing libtrilinos-kokkos-dev"
  holds apt.log "debian-archive-keyring.gpg] file:/mirror/debian/ unstable main"
  fails test -e cache/psifos/kokkos-debian/toolchain.cmake
}

test_without_root_names_the_packages() {
  without_any_kokkos
  USER_ID=1000 MISSING="libhwloc-dev libtrilinos-kokkos-dev" fails "$psifos"
  holds stderr "apt-get install libhwloc-dev" "apt-get install libtrilinos-kokkos-dev"
  lacks apt.log install
}

test_other_distribution_names_the_requirements() {
  echo ID=rocky >os-release
  MISSING=libfmt-dev succeeds "$psifos"
  rm -r "$checkout/build"
  without_any_kokkos
  fails "$psifos"
  holds stderr Kokkos_ROOT hwloc
  equals apt.log ""
}

test_tests_are_run_and_skips_explained() {
  succeeds "$psifos"
  MISSING=libgtest-dev succeeds "$checkout/env/test"
  holds apt.log libgtest-dev
  holds stdout "0 tests failed out of 3" "2 skipped: no GPU here"
  TEST_STATUS=1 fails "$checkout/env/test"
}

"test_$1"
