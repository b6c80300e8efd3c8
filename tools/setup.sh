# shellcheck shell=bash
# What the scripts share. They source it from the root of the repository.

# With paths hashed as relative ones, ccache can serve a copy of the tree, such as pip makes.
[[ $(ccache --get-config base_dir 2>/dev/null) ]] || export CCACHE_BASEDIR=$PWD

is_debian() { grep -qx 'ID=debian' /etc/os-release 2>/dev/null; }

# Installs those of the given Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

install_jdk() { command -v javac >/dev/null || install_packages default-jdk-headless; }

# Gets what the build needs and configures build/release. Arguments go to CMake.
configure_release() {
  local packages
  mapfile -t packages < <(grep '^[a-z]' tools/packages.txt)
  if is_debian; then
    install_packages "${packages[@]}"
    cmake --preset release "$@"
  elif ! cmake --preset release "$@"; then
    echo "This is not Debian, so nothing was installed. Install your system's equivalents of" >&2
    printf '  %s\n' "${packages[@]}" >&2
    echo "and run this again." >&2
    return 1
  fi
}

# conda_environment NAME PACKAGE... installs conda-forge's packages in build/env/NAME, unless they
# are there, and prints that folder.
conda_environment() {
  local prefix=$PWD/build/env/$1
  shift
  if [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "This needs micromamba on the PATH, to install from conda-forge: $*" >&2
      return 1
    fi
    echo "Installing $*" >&2
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
      return 1
    echo "$*" >"$prefix/.packages"
  fi
  echo "$prefix"
}
