#!/bin/sh
# Links objects into one, in which only what the shared library exports stays global. An archive of
# that cannot clash with its user's names, or with their copies of a header-only library.
#
#   prelink.sh OUTPUT SHARED_LIBRARY OBJECT...
set -eu
output=$1 shared=$2
shift 2
trap 'rm -f "$output.all" "$output.names"' EXIT

# Groups are dissolved, or a later link could drop one for the user's, and leave local calls into it.
"$LD" --relocatable --force-group-allocation -o "$output.all" "$@"

# objcopy makes no symbol local while it is "unique", as the statics of inline functions are.
"$NM" --portability "$output.all" | awk '$2 == "u" { print $1 } END { print "#" }' >"$output.names"
"$OBJCOPY" --weaken-symbols="$output.names" "$output.all"

"$NM" --portability --dynamic --defined-only "$shared" | cut -d ' ' -f 1 >"$output.names"
"$OBJCOPY" --keep-global-symbols="$output.names" "$output.all" "$output"
