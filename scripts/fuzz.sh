#!/usr/bin/env bash
# Usage: scripts/fuzz.sh BUILD_DIR JOBS [LIBFUZZER_FLAG...]
# Builds each fuzzer from its parser's sources alone, and runs it from tests/fuzz/seeds. With no
# flags the run is short and seeded; -max_total_time=600 is a real search. BUILD_DIR is configured.
set -euo pipefail

build=$(realpath "$1")
jobs=$2
shift 2
(($# > 0)) || set -- -seed=1 -runs=10000
cd "$(dirname "$0")/.."

declare -A sources=(
  [npy_header]="src/io/npy_header.cpp src/io/npy_descr.cpp"
  [safetensors]="src/io/safetensors_header.cpp src/core/layout.cpp"
  [text]="$(echo src/io/text_{cells,cursor,format,lines,number,table}.cpp) src/platform/float_mode.cpp"
  [slices]="cli/slices.cpp cli/text.cpp src/core/layout.cpp src/core/layout_operations.cpp"
  [table]="cli/bench/table.cpp cli/text.cpp"
)
out=$build/fuzz
flags=(-std=c++20 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
       -D_GLIBCXX_ASSERTIONS -I. -Iinclude -Isrc "-I$build/cli/generated")

# One translation unit a fuzzer, since the standard headers are most of the time.
mkdir -p "$out"
for name in "${!sources[@]}"; do
  # shellcheck disable=SC2086
  printf '#include "%s"\n' "tests/fuzz/${name}_fuzzer.cpp" ${sources[$name]} \
    src/core/dims.cpp src/core/dtype.cpp >"$out/$name.cpp"
done
printf '%s\n' "${!sources[@]}" |
  xargs -P "$jobs" -I NAME clang++-19 "${flags[@]}" "$out/NAME.cpp" -lfmt -o "$out/NAME"

for name in "${!sources[@]}"; do
  rm -rf "$out/$name.corpus"
  mkdir "$out/$name.corpus"
  "$out/$name" -max_len=512 -timeout=20 -print_funcs=0 "-artifact_prefix=$out/$name-" "$@" \
    "$out/$name.corpus" "tests/fuzz/seeds/$name" 2>"$out/$name.log" ||
    { tail -n 60 "$out/$name.log" >&2; exit 1; }
  echo "fuzz $name: $(tail -n 1 "$out/$name.log")"
done
