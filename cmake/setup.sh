# Shared by the project's scripts: installs Debian packages and builds. Writes only to stderr.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build/release
cache=${XDG_CACHE_HOME:-$HOME/.cache}/quantiler
python_venv=$cache/python-venv

# Packages.cmake reads these lists too, so each holds plain names.
tool_packages=(g++ cmake ninja-build pkg-config ccache)
linked_packages=(libfmt-dev libhwy-dev libtbb-dev libxxhash-dev libzip-dev)
header_packages=(libboost-graph-dev libcli11-dev libflatbuffers-dev libprotozero-dev nlohmann-json3-dev)
python_packages=(python3-dev)
test_packages=(catch2 graphviz librandom123-dev libsimde-dev)
peer_packages=(chromium gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm g++-aarch64-linux-gnu qemu-user)
lint_packages=(clang-format-19 clang-tidy-19 git)

build_packages=("${tool_packages[@]}" "${linked_packages[@]}" "${header_packages[@]}")

say() { echo "quantiler: $*" >&2; }
give_up() {
  say "$@"
  exit 2
}

# Installs those of the given packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    [ -f "$build/build.ninja" ] || say "this is not Debian, so nothing is installed; the equivalents of these are needed: $*"
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f ' ${db:Status-Status}:${Package} ' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed == *" installed:$package "* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local by_hand="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || give_up "packages are missing, and there is no sudo; $by_hand"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One unreachable source fails the update, though the packages may well be in another.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    give_up "the packages could not be installed; $by_hand"
}

# Makes the virtual environment $1 from the requirements file $2, unless it is up to date.
make_venv() {
  cmp -s "$2" "$1/requirements.txt" && return
  install_packages python3-venv
  say "installing ${2#"$root"/} with pip in $1"
  python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}

# One compiler for each core, as long as each has a gigabyte.
build_jobs() {
  local cores memory
  cores=$(nproc)
  memory=$(awk '/MemAvailable/ { print int($2 / 1048576) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((memory < 1 ? 1 : memory < cores ? memory : cores))}"
}

is_configured_with() { grep -qxF "$1" "$build/CMakeCache.txt" 2>/dev/null; }

# Configures build/release, with the tests if $1 is ON and the Python module if $2 is. What was once on stays on.
configure() {
  local tests=$1 python=${2:-OFF} options=()
  if [ -f "$build/build.ninja" ] && is_configured_with "CMAKE_HOME_DIRECTORY:INTERNAL=$root"; then
    if [ "$tests" = ON ] && ! is_configured_with QUANTILER_BUILD_TESTS:BOOL=ON; then
      options+=(-DQUANTILER_BUILD_TESTS=ON)
    fi
  else
    options=(--fresh "-DQUANTILER_BUILD_TESTS=$tests") # The checkout is new, or has moved.
  fi
  local interpreter=Python_EXECUTABLE:FILEPATH=$python_venv/bin/python
  if [ "$python" = ON ]; then
    if [[ ${options[0]:-} == --fresh ]] || ! is_configured_with QUANTILER_BUILD_PYTHON:BOOL=ON ||
      ! is_configured_with "$interpreter"; then
      options+=(-DQUANTILER_BUILD_PYTHON=ON "-D$interpreter")
    fi
  elif is_configured_with "$interpreter" && [ ! -x "$python_venv/bin/python" ]; then
    options+=(-DQUANTILER_BUILD_PYTHON=OFF -UPython_EXECUTABLE) # The cache folder was emptied.
  fi
  ((${#options[@]})) || return 0
  say "configuring $build"
  (cd "$root" && cmake --preset release "${options[@]}" --log-level=WARNING >/dev/null) ||
    give_up "CMake could not configure the build"
}

# Brings a target up to date, and says nothing if it is. Further arguments are those of configure.
build_target() {
  # Checkouts in different folders share ccache's entries.
  local -x CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  mkdir -p "$build" || give_up "cannot write to $build"
  (
    flock 9 # Commands that start together must not build over each other.
    configure "${@:2}"
    ninja -C "$build" -j "$(build_jobs)" "$1" 2>&1 |
      sed -u '/^ninja: Entering/d; /^ninja: no work/d; /Re-checking globbed/d' >&2 || give_up "the build failed"
  ) 9>"$build/.lock" </dev/null
}

# Makes $python_venv, which has all that building and testing the Python package takes.
prepare_python() {
  install_packages "${build_packages[@]}" "${python_packages[@]}"
  make_venv "$python_venv" "$root/tests/python/requirements.txt"
}

# Afterwards, $python_venv/bin/python can import quantiler from $build/python.
build_python() {
  prepare_python
  build_target python_package OFF ON
}
