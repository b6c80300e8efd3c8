#!/usr/bin/env bash
# Uses weir in each way that docs/install.md gives, in a folder outside the checkout.
# With arguments, only those: tests/package/run.sh deb completion
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/setup.sh

install_packages clang-19 dpkg-dev file fish git python3 zsh
configure_release -DWEIR_INSTALL=ON >/dev/null
cmake --build --preset release --target weir-cli weir-shared weir-static

root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r examples/{bands.c,bands.cpp} tests/package/{installed,neighbour.cpp,vendored} "$work"
cd "$work"

fail() {
  echo "$*" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  local log
  log=$("$@" 2>&1) || fail "$log"$'\n'"Failed: $*"
}

# prints EXPECTED COMMAND...
prints() {
  local actual
  actual=$("${@:2}") || fail "Failed: ${*:2}"
  [[ $actual == "$1" ]] || fail "${*:2} printed"$'\n'"$actual"$'\n'"and not"$'\n'"$1"
}

prints_bands() {
  prints "5 ACME 100.00 102.00 104.00
6 GLOBEX 20.00 22.00 24.00
2 workers: 200000 rows, 199996 results" "$@"
}

needed_by() { objdump -p "$@" | awk '$1 == "NEEDED" { print $2 }'; }
weir_needed_by() { needed_by "$1" | sed -n /libweir/p; }

# first_block LANGUAGE PAGE
first_block() { awk -v fence="\`\`\`$1" '$0 == fence { on = 1; next } on && /^```/ { exit } on' "$2"; }

# The README's first example, with the command and the data in this prefix.
runs_the_readme() {
  local example
  example=$(first_block console "$root/README.md")
  (cd "$1/share/doc/weir" &&
    PATH=$1/bin:$PATH prints "$(tail -n +2 <<<"$example")" bash -c "$(sed -n '1s/^\$ //p' <<<"$example")")
}

# It is moved, so that nothing can depend on where it was installed.
prefix=$work/prefix
quietly cmake --install "$root/build/release" --prefix "$work/first"
mv first "$prefix"
libdir=$(dirname "$(find "$prefix" -name libweir.a)")

check_install() {
  runs_the_readme "$prefix"
  if grep -rIlF "$root/" "$prefix"; then fail "These name the checkout."; fi
}

check_symbols() {
  local check=(python3 "$root/tests/package/symbols.py")
  "${check[@]}" "$prefix/include" "$libdir"/libweir.{so,a}

  # With other headers, the check must fail in both ways.
  mkdir other
  echo 'extern "C" void weir_absent();' >other/weir.hpp
  if "${check[@]}" other "$libdir"/libweir.{so,a} 2>faults; then fail "symbols.py found no fault."; fi
  prints 4 grep -cE ' (lacks weir_absent|exposes weir_version)$' faults
}

check_pkg_config() {
  local flags strict=(-std=c99 -pedantic -Wall -Werror)
  read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs weir)
  cc "${strict[@]}" bands.c "${flags[@]}" -o shared
  prints libweir.so.0 weir_needed_by shared
  LD_LIBRARY_PATH=$libdir prints_bands ./shared

  first_block c "$root/docs/c.md" >manual.c
  cc "${strict[@]}" manual.c "${flags[@]}" -o manual
  LD_LIBRARY_PATH=$libdir prints "ACME 101.5" ./manual

  read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --static --cflags --libs weir)
  cc "${strict[@]}" bands.c -Wl,--as-needed -l:libweir.a "${flags[@]}" -o static
  prints "" weir_needed_by static
  prints_bands ./static
}

check_find_package() {
  local language
  local -x CMAKE_CXX_COMPILER_LAUNCHER=ccache # Each source is compiled for both libraries.
  local -A sources=([C]=$work/bands.c [CXX]="$work/bands.cpp;$work/neighbour.cpp")
  for language in C CXX; do
    quietly cmake -S installed -B $language -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
      -DLANGUAGE=$language -DSOURCES="${sources[$language]}"
    quietly cmake --build $language
    prints libweir.so.0 weir_needed_by $language/bands-weir
    prints "" weir_needed_by $language/bands-static
    prints_bands $language/bands-weir
    prints_bands $language/bands-static
  done
  quietly CXX/neighbour-weir
  quietly CXX/neighbour-static
}

check_deb() {
  local deb depends library package flags
  quietly cpack --config "$root/build/release/CPackConfig.cmake" -B deb
  deb=$(echo deb/weir_*.deb)
  dpkg-deb --extract "$deb" unpacked
  runs_the_readme "$work/unpacked/usr"
  read -ra flags < <(pkg-config --cflags --libs "$(find unpacked -name weir.pc)")
  cc bands.c "${flags[@]}" -o from-deb
  LD_LIBRARY_PATH=$(dirname "$(find unpacked -name libweir.a)") prints_bands ./from-deb
  quietly ls unpacked/usr/share/{doc/weir/copyright,zsh/vendor-completions/_weir}

  # Depends names the package of each library that is needed, and apt can meet it.
  depends=$(dpkg-deb --field "$deb" Depends)
  for library in $(needed_by unpacked/usr/bin/weir "$(find unpacked -name libweir.so)" | sort -u); do
    package=$(dpkg-query --search "*/$(cc -print-multiarch)/$library" | sed -n '1s/:.*//p')
    [[ ", $depends" == *", $package "* ]] || fail "Depends lacks $package, for $library: $depends"
  done
  quietly apt-get --simulate --no-install-recommends install "./$deb"
}

# bash_offers WORD...: the words after "weir", split as bash splits them.
bash_offers() (
  # shellcheck source=tools/completion/weir.bash
  source "$prefix/share/bash-completion/completions/weir"
  COMP_WORDS=(weir "$@") COMP_CWORD=$#
  _weir weir
  echo "${COMPREPLY[*]}"
)

fish_offers() {
  XDG_CONFIG_HOME=$work XDG_DATA_HOME=$work fish --no-config -c \
    "source '$prefix/share/fish/vendor_completions.d/weir.fish'; complete -C 'weir $1'" |
    cut -f 1 | sort | paste -sd ' '
}

zsh_makes() { timeout 60 zsh "$root/tests/package/complete.zsh" "$prefix/share/zsh/site-functions" "weir $1"; }

check_completion() {
  local PATH=$prefix/bin:$PATH
  prints "run replay" bash_offers r
  prints "show" bash_offers state sh
  prints "--select" bash_offers run --key run --sel
  prints "per-key strict arrival" bash_offers run --order ""
  prints "per-key strict arrival" bash_offers run --order =
  prints "strict" bash_offers run --order = s
  prints "--order" bash_offers run --raw-text --ord
  prints "" bash_offers run --output ""
  prints "" bash_offers run -- --ord

  prints "replay run" fish_offers r
  prints "strict" fish_offers "run --order s"
  prints "--order=strict" fish_offers "run --order=s"
  prints "neighbour.cpp" fish_offers "run neighbour.c"

  prints "weir generate " zsh_makes gen
  prints "weir run --select " zsh_makes "run --sel"
  prints "weir run --order=strict " zsh_makes "run --order=s"
  prints "weir run neighbour.cpp " zsh_makes "run neighbour.c"
}

# The project's own sources get weir's headers and C++20, and it installs nothing of weir's.
leaves_the_parent_alone() {
  prints "-I$work/build/_deps/weir-src/include -std=gnu++20" \
    sed -n 's/^ *"command": "[^ ]* *\(.*\) -o CMakeFiles\/bands.dir.*/\1/p' build/compile_commands.json
  prints "" find build -type f -executable -path '*/weir-build/*'
  quietly cmake --install build --prefix "$work/parent"
  [[ ! -e parent ]] || fail "The project's install has files of weir's."
  prints "" find build -maxdepth 1 -name 'CPack*Config.cmake'
}

check_fetch_content() {
  local package options=(-G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_PROJECT_weir_INCLUDE="$work/quick.cmake")
  # The quickest build there is: Clang, unoptimised, one instruction set, and a batch a target.
  local -x CC=clang-19 CXX=clang++-19
  printf '%s\n' 'set(CMAKE_UNITY_BUILD ON)' 'add_compile_definitions(HWY_COMPILE_ONLY_STATIC)' >quick.cmake
  # As if inherited from the project. weir does not compile unless it undoes this.
  echo 'add_compile_options(-ffast-math)' >>quick.cmake
  # What only the command, the tests and the benchmarks need must not be asked for.
  for package in benchmark CLI11 doctest FastFloat simdjson ZLIB; do
    options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
  done

  # A repository of the files as they are now, committed or not.
  git init --quiet --initial-branch main origin
  git -C origin --work-tree "$root" add --all
  git -C origin -c user.name=test -c user.email= commit --quiet --message weir

  quietly cmake -S vendored -B build "${options[@]}" -DURL="file://$work/origin"
  quietly cmake --build build
  prints_bands build/bands
  prints_bands build/bands-c
  leaves_the_parent_alone

  # add_subdirectory, on the same sources so that they are not compiled again.
  rm build/bands
  quietly cmake build -DURL= -DSOURCE="$work/build/_deps/weir-src"
  quietly cmake --build build
  prints_bands build/bands
  leaves_the_parent_alone

  # A release build has batches of its own. The smallest target shows that they work from here.
  quietly cmake build -DCMAKE_BUILD_TYPE=Release -UCMAKE_PROJECT_weir_INCLUDE
  quietly cmake --build build --target weir-support
  quietly grep /batches/weir-support/ "$work/build/compile_commands.json"
}

run_checks() {
  local check start
  for check in "$@"; do
    start=$SECONDS
    "check_$check"
    printf '%-14s passed in %d s\n' "$check" $((SECONDS - start))
  done
}

if (($#)); then
  run_checks "$@"
else
  # The one that compiles weir again runs beside the others. Both end before the folder goes.
  run_checks fetch_content &
  long=$!
  run_checks install symbols pkg_config find_package deb completion &
  status=0
  wait $! || status=$?
  wait $long
  exit $status
fi
