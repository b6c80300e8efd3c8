#!/usr/bin/env bash
# Runs clang-tidy: version 22, which skips the system headers and so takes a quarter of the time.
# Parsing them is most of what is left, so it reads each CMake target as one batch.
# (The checks for unused using-declarations and namespace aliases do not look into a batch.)
#
#   tools/tidy.sh            everything
#   tools/tidy.sh FILE...    only the targets that hold these .cpp files, named from the root
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages clang-tidy-22 git pybind11-dev python3-dev
install_jdk
cmake --preset lint >/dev/null
sed -i 's/ -fno-allow-store-data-races//' build/lint/compile_commands.json # Only GCC knows it.

declare -A batch_of
while read -r batch; do
  batch_of[$(realpath --relative-to=. "$batch")]=$batch
  [[ $batch == */Unity/* ]] || continue
  while read -r file; do
    batch_of[$(realpath --relative-to=. "$file")]=$batch
  done < <(sed -n 's/^#include "\(.*\)".*/\1/p' "$batch")
  # Including .cpp files is what a batch is for.
  sed -i 's|^#include ".*"$|&  // NOLINT(bugprone-suspicious-include)|' "$batch"
done < <(sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json)

unseen() {
  echo "clang-tidy cannot see $1: $2" >&2
  exit 1
}

files=("$@")
if ((${#files[@]} == 0)); then
  mapfile -t files < <(git ls-files '*.cpp')
  while read -r header; do
    git grep -qF "#include \"${header#include/}\"" || unseen "$header" "nothing includes it"
  done < <(git ls-files '*.hpp')
fi

declare -A lines_in
for file in "${files[@]}"; do
  batch=${batch_of[$file]:-}
  [[ $batch ]] || unseen "$file" "no target holds it"
  lines_in[$batch]=$((${lines_in[$batch]:-0} + $(wc -l <"$file")))
done

# The largest first, so that no core is left with a long one at the end.
for batch in "${!lines_in[@]}"; do echo "${lines_in[$batch]} $batch"; done |
  sort -rn | cut -d ' ' -f 2- |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 -p build/lint --quiet 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
echo "clang-tidy found nothing in ${#lines_in[@]} batches."
