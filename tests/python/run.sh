#!/usr/bin/env bash
# Outside the checkout, tests a wheel that is built from the source archive, and then runs the manual
# with a `pip install git+file://...` on the oldest Python. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/python/environment.sh

install_packages git
# shellcheck disable=SC2119 # The arguments are not for CMake.
configure_release >/dev/null

root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export WEIR_SHARED=${WEIR_SHARED:-$root/../shared} PIP_ROOT_USER_ACTION=ignore PYTHONDONTWRITEBYTECODE=1

# pip builds in the temporary folder. With the settings of build/release, ccache has the library.
setting() { sed -n "s/^$1:[A-Z]*=//p" "$root/build/release/CMakeCache.txt"; }
CXX=$(setting CMAKE_CXX_COMPILER)
export CXX SKBUILD_CMAKE_DEFINE
SKBUILD_CMAKE_DEFINE=WEIR_WARNINGS_AS_ERRORS=$(setting WEIR_WARNINGS_AS_ERRORS)
[[ -z ${CCACHE_BASEDIR:-} ]] || CCACHE_BASEDIR=$(dirname "$work")
offline=(--quiet --no-index --no-build-isolation --no-cache-dir)

oldest_python_bin=$(oldest_python_bin)

# install_and_test NAME REQUIREMENT PYTEST_ARGUMENT... uses a virtual environment of its own.
install_and_test() {
  "$python_bin/python" -m venv --system-site-packages --without-pip "$1"
  "$1/bin/python" -m pip install "${offline[@]}" "$2"
  "$1/bin/python" -m pytest --quiet -rs -p no:cacheprovider "${@:3}"
}

"$python_bin/python" -c 'import sys, scikit_build_core.build as b; b.build_sdist(sys.argv[1])' "$work"
cd "$work"
"$python_bin/python" -m pip wheel "${offline[@]}" --no-deps weir-*.tar.gz
install_and_test from-wheel weir-*.whl "$root/tests/python" "$@"

# A repository of the files as they are now, committed or not.
git init --quiet --initial-branch main origin
git -C origin --work-tree "$root" add --all
git -C origin -c user.name=test -c user.email= commit --quiet --message weir
python_bin=$oldest_python_bin
install_and_test from-git "git+file://$work/origin" "$root/tests/python"/test_{manual,exit}.py
