# shellcheck shell=bash
# Keeps a virtual environment in build/venv that imports the package from build/default.
# shellcheck source=build.sh
source "${BASH_SOURCE[0]%/*}/build.sh"

python_packages=(python3-dev python3-venv patchelf)
python_stamp=$build/python.stamp
requirements=$root/env/requirements.txt
venv=$root/build/venv

# Prints the loader that the build's Kokkos needs, if that is not the system's.
private_loader() {
  [[ $(cached Kokkos_DIR) != "$private_prefix"/* ]] || echo "$private_prefix"/runtime/usr/lib/*-linux-gnu/ld*.so.[0-9]
}

# What the environment depends on. A copy is written to it last, so one without the copy is unfinished.
describe_venv() { echo "$build" && private_loader && cat "$requirements"; }

venv_is_current() { [[ -e $venv/bin/python ]] && describe_venv | cmp --silent - "$venv/description"; }

# A package that is imported earlier would otherwise bring in the system's C++ library, which is too old for Kokkos.
use_private_loader() {
  local interpreter own_path
  for interpreter in "$venv"/bin/python*; do
    own_path=$(patchelf --print-rpath "$interpreter") &&
      patchelf --set-interpreter "$1" "$interpreter" &&
      patchelf --force-rpath --set-rpath "${1%/*}${own_path:+:$own_path}" "$interpreter" &&
      patchelf --add-needed libstdc++.so.6 "$interpreter" || return
  done
}

make_venv() {
  local base=python3 loader packages
  if is_debian && [[ -x /usr/bin/python3 ]]; then base=/usr/bin/python3; fi
  say "making a virtual environment in $venv"
  "${PSIFOS_PYTHON:-$base}" -m venv --clear --copies "$venv" ||
    die "Psifos needs Python 3.11 or later, with venv and its headers. PSIFOS_PYTHON names another than $base."
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --requirement "$requirements" ||
    die "the packages in $requirements could not be installed"
  packages=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  echo "$build/python" >"$packages/psifos.pth"
  loader=$(private_loader)
  [[ -z $loader ]] || use_private_loader "$loader" || die "patchelf could not give Python the loader that Kokkos needs"
  describe_venv >"$venv/description"
}

# The first configuring settles which Kokkos is used, and with it the loader.
configure_python() {
  offer_packages "${command_packages[@]}" "${python_packages[@]}"
  configure
  venv_is_current || make_venv
  [[ $(cached PSIFOS_BUILD_PYTHON) == ON && $(cached Python_EXECUTABLE) == "$venv/bin/python" ]] ||
    configure -U '_Python_*' -U nanobind_DIR -DPSIFOS_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python"
}

python_is_current() {
  compgen -G "$build/python/psifos/_core.*.so" >/dev/null && is_built_since "$python_stamp" && venv_is_current
}

build_python() {
  python_is_current && return
  configure_python
  build_with_stamp "$python_stamp" psifos psifos_python
}

set_up_python() {
  wanted_kokkos=$(user_kokkos)
  python_is_current || run_step build_python
}

# Makes the package, and so its tests, part of what set_up_everything builds.
include_python() {
  wanted_kokkos=$(user_kokkos)
  run_step configure_python
}
