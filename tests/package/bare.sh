# The parts of ./run that need a bare Debian 12. It is made by debootstrap, once, and each part takes a fresh copy.
# shellcheck shell=bash

systems=$root/build/bare

# The system's own sources, as apt has them: MIRROR SUITE on each line.
debian_sources() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Component: main' | grep ' bookworm' | sort -u
}

make_pristine_system() {
  ((EUID == 0)) || give_up "a bare system can only be made by root"
  [ -d "$systems/pristine" ] && return
  install_packages debootstrap
  local mirror partial=$systems/partial
  mirror=$(debian_sources | awk '$2 == "bookworm" { print $1; exit }' || true)
  [ -n "$mirror" ] || give_up "apt knows no mirror of Debian 12; on Debian 12, run: apt-get update"
  say "making a bare Debian 12 in $systems"
  rm -rf --one-file-system "$partial"
  mkdir -p "$partial"
  unshare --mount debootstrap --variant=minbase bookworm "$partial" "$mirror" >"$systems/debootstrap.log" ||
    give_up "debootstrap failed; see $systems/debootstrap.log"
  debian_sources | sed 's/.*/deb & main/' >"$partial/etc/apt/sources.list"
  apt-config dump --no-empty Acquire | sed -n '/Proxy\|Check-/p' >"$partial/etc/apt/apt.conf.d/90network"
  # A new system has neither package lists nor downloads.
  rm -rf "$partial"/var/lib/apt/lists/* "$partial"/var/cache/apt/archives/*.deb
  mv "$partial" "$systems/pristine"
}

# Gives the system the index, proxy and certificates that pip has here.
copy_pip_settings() {
  local key value
  echo '[global]' >"$system/etc/pip.conf"
  while IFS='=' read -r key value; do
    value=${value//\'/}
    case ${key##*.} in
      index-url | extra-index-url | trusted-host | proxy) echo "${key##*.} = $value" ;;
      cert) cp "$value" "$system/etc/pip.crt" && echo 'cert = /etc/pip.crt' ;;
    esac
  done < <("$python_venv/bin/pip" config list) | tac | sort -su -k 1,1 >>"$system/etc/pip.conf"
}

# Makes $system, with the checkout's files in /quantiler.
new_system() {
  prepare_python
  make_pristine_system
  system=$systems/trial
  rm -rf --one-file-system "$system"
  cp -a "$systems/pristine" "$system"
  cp /etc/resolv.conf "$system/etc/"
  copy_pip_settings
  mkdir -p "$system"/{quantiler,empty,ccache}
  copy_checkout "$system/quantiler"
}

# Runs the script on the standard input in /empty of $system. Its mounts are private, and end with it.
in_system() {
  local shared_cache
  shared_cache=$(ccache --get-config cache_dir)
  mkdir -p "$shared_cache"
  cat >"$system/script"
  local settings=(HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive CCACHE_DIR=/ccache
    "CCACHE_MAXSIZE=$(ccache --get-config max_size)" "CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs)"
    ${LANG:+"LANG=$LANG"} ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"})
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --mount-proc="$system/proc" bash -ec '
    mount --rbind /dev "$1/dev"
    mount --bind "$2" "$1/ccache"
    exec chroot "$1" env --ignore-environment --chdir=/empty "${@:3}" bash -euo pipefail /script' \
    - "$system" "$shared_cache" "${settings[@]}" </dev/null
}

# The wheel needs nothing but Python. Building one says what to install, and works once that is done.
check_bare_wheel() {
  build_wheel
  new_system
  cp "$wheel" "$system/"
  in_system <<'END'
apt-get -qq update
apt-get -qq install --no-install-recommends python3-venv >/dev/null
python3 -m venv /venv
/venv/bin/pip install --quiet /*.whl
/quantiler/tests/package/main_job.sh /venv/bin/quantiler /quantiler/examples/digits
/venv/bin/python /quantiler/tests/package/main_job.py /quantiler/examples/digits

export CCACHE_BASEDIR=/quantiler CCACHE_NOHASHDIR=1 QUANTILER_WARNINGS_AS_ERRORS=ON
if /venv/bin/pip wheel --no-deps /quantiler >first.log 2>&1; then exit 1; fi
advice=$(grep -o 'apt-get install .*' first.log) || { cat first.log && exit 1; }
echo "as pip advises: $advice"
$advice -qq --no-install-recommends >/dev/null
CC=cc CXX=c++ /venv/bin/pip wheel --quiet --no-deps /quantiler
/venv/bin/pip install --quiet --force-reinstall --no-deps ./*.whl
/venv/bin/python /quantiler/tests/package/main_job.py /quantiler/examples/digits
END
}

# Depends is enough for the command, and with a compiler and CMake for a project.
check_bare_deb() {
  build_deb
  new_system
  cp "$deb" "$system/"
  in_system <<'END'
apt-get -qq update
apt-get -qq install --no-install-recommends /*.deb >/dev/null
digits=/usr/share/doc/quantiler/examples/digits
/quantiler/tests/package/main_job.sh quantiler $digits

apt-get -qq install --no-install-recommends $(dpkg-query -W -f '${Recommends}' quantiler | tr -d ,) >/dev/null
cmake -S /quantiler/tests/package/consumer -B consumer -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 >/dev/null
cmake --build consumer >/dev/null
consumer/consumer $digits
END
}

# The commands come from the README itself: its first block that calls ./quantiler, and its first with ./run-tests.
check_bare_readme() {
  new_system
  readme_block() {
    awk -v wanted="$1" '/^```sh$/ { block = ""; inside = 1; next }
      /^```$/ && inside { inside = 0; if (index(block, wanted)) { printf "%s", block; found = 1; exit } }
      inside { block = block $0 "\n" }
      END { exit !found }' "$root/README.md" || give_up "README.md has no block with $1"
  }
  local first second
  first=$(readme_block ./quantiler)
  second=$(readme_block ./run-tests)
  # A list joined by && does not stop the script when it fails.
  printf 'cd /quantiler\n{\n%s\n} || exit\n%s\n' "$first" "$second" | in_system
}
