#!/usr/bin/env bash
# Usage: scripts/test-gpu.sh FOLDER_OF_TEST_PROGRAMS [PYTHON]
# Runs all that needs a CUDA GPU side by side, so that it takes a few minutes, and prints what failed.
set -uo pipefail
programs=$(realpath "$1")
python=${2:-python3}
cd "$(dirname "$0")/.."
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
nvidia-smi -L || { echo "test-gpu: there is no NVIDIA GPU" >&2; exit 1; }

start() {
  local name=$1
  shift
  { "$@" > "$logs/$name" 2>&1 || mv "$logs/$name" "$logs/$name.failed"; } &
}

for suite in core runtime ops kernels c; do
  for shard in 0 1; do
    GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$shard start "$suite.$shard" \
      "$programs/restride_${suite}_tests" --gtest_brief=1 --gtest_filter='*cuda*:*capture*'
  done
done
for tool in memcheck racecheck; do
  sanitizer=(env RESTRIDE_TEST_SCALE=0.1 compute-sanitizer --error-exitcode 1 --tool "$tool")
  start "$tool.kernels" "${sanitizer[@]}" "$programs/restride_kernels_tests" --gtest_brief=1 \
    --gtest_filter='*/cuda_0:-*measured*'
  start "$tool.lists" "${sanitizer[@]}" "$programs/restride_ops_tests" --gtest_brief=1 \
    --gtest_filter='*.random_cases*/cuda_0:page_copies.*/cuda_0'
done
RESTRIDE_TEST_REQUIRE=cuda:0 start python "$python" -m pytest -q --numprocesses 8 -k 'not cpu and not opencl' \
  python/tests/test_{torch*,batches,bus,calibration,copy,cupy,files,four_bits,frames,index_lists}.py \
  python/tests/test_{joins,pack,quantize,sliced,statistics,stream_safety,volumes}.py
wait

for log in "$logs"/*; do
  echo "== ${log##*/}"
  if [[ $log == *.failed ]]; then tail -n 60 "$log"; else tail -n 2 "$log"; fi
done
! compgen -G "$logs/*.failed" > /dev/null
