#!/usr/bin/env bash
# Usage: bench/large_file.sh RESTRIDE FOLDER
# Times the permutation of a 4 GiB volume beside a plain copy, both flushed to the disk. It needs
# 8 GiB in FOLDER, which it frees again, and GNU time.
set -euo pipefail

restride=$1
work=$(mktemp -d -p "$2")
trap 'rm -rf "$work"' EXIT
head -c 4G /dev/urandom | dd of="$work/in" bs=8M iflag=fullblock conv=fsync status=none

measure() {
  local name=$1
  shift
  rm -f "$work/out"
  sync -f "$work"
  command time -f "$name: %e s, %U s user, %S s system, peak %M KiB" "$@"
}
plain_copy() {
  measure "plain copy" dd if="$work/in" of="$work/out" bs=8M conv=fsync status=none
}

plain_copy
for volume in float32:1024,1024,1024 uint8:1024,2048,2048; do
  measure "$volume" "$restride" convert "$work/in" "$work/out" \
    --dtype "${volume%:*}" --shape "${volume#*:}" --permute 2,0,1 --memory 256M
done
plain_copy
