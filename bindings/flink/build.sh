#!/usr/bin/env bash
# Makes build/flink/weir-flink.jar, with the native library inside it. Arguments go to CMake.
# It compiles against the Flink in FLINK_HOME, or else installs conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/../.."
source bindings/flink/setup.sh

configure_release -DWEIR_BUILD_FLINK=ON "$@" >/dev/null
cmake --build --preset release --target weir-flink

contents=build/flink/jar
native=$contents/weir/flink/native
rm -rf "$contents"
mkdir -p "$native" "$contents/META-INF/licenses"
compile_java "$contents" bindings/flink/java

# A TaskManager has the C and C++ libraries. The jar brings the others, with their licences.
library=build/release/bindings/flink/libweir-flink.so
strip -o "$native/libweir-flink.so" "$library"
cp LICENSE "$contents/META-INF/licenses/weir"
while read -r name _ path _; do
  [[ $path == /* && ! $name =~ ^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so ]] || continue
  cp "$path" "$native/$name"
  if is_debian && package=$(dpkg-query -S "$(realpath "$path")" 2>/dev/null); then
    cp "/usr/share/doc/${package%%:*}/copyright" "$contents/META-INF/licenses/$name" ||
      echo "The jar lacks the licence of $name." >&2
  fi
done < <(ldd "$library")
libraries=$(ls "$native")
echo "$libraries" >"$native/index"

jar "${quick_java[@]/#/-J}" --create --file "$weir_jar" --main-class weir.flink.csv.CsvJob -C "$contents" .
echo "Made $weir_jar"
