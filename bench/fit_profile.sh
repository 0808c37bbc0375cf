#!/usr/bin/env bash
# Usage: bench/fit_profile.sh BUILD_DIR DEVICE... > src/plan/profile/sm_90.hpp
# Times many designs of random copies on each device, and fits one profile to them all. The devices
# must be of one architecture. It takes about two minutes a device, and needs NumPy and SciPy.
set -euo pipefail

bench=$(dirname "$0")
sweep=$1/bin/restride_sweep
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 "$bench/random_strides.py" 600 1 > "$work/strides.tsv"
for device in "$@"; do
  "$sweep" "$device" 56 "$work/strides.tsv" random:330:11 "$bench/random_images.tsv" \
    "$bench"/{models,sizes,layouts}.tsv >> "$work/sweep.jsonl"
done
python3 "$bench/fit_profile.py" "$work/sweep.jsonl"
