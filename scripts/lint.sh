#!/usr/bin/env bash
# Usage: scripts/lint.sh BUILD_DIR JOBS
# Runs clang-tidy over every C++ file of the project that the build compiles.
set -euo pipefail

build=$(realpath "$1")
jobs=$2
cd "$(dirname "$0")/.."

files=()
while IFS= read -r file; do
  if grep -qF "/$file\"" "$build/compile_commands.json"; then files+=("$file"); fi
done < <(find bench cli examples src tests -name '*.cpp' -printf '%s %p\n' | sort -rn | cut -d' ' -f2-)

echo "clang-tidy: ${#files[@]} files"
# The compile commands are GCC's. Its warnings are the build's business, and Clang knows only some.
printf '%s\0' "${files[@]}" |
  xargs -0 -n 1 -P "$jobs" clang-tidy-19 -p "$build" --quiet \
    --extra-arg=-w --extra-arg=-fno-caret-diagnostics
