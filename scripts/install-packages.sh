#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing, and says so.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so assuming that the equivalents of these are installed: $*"
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing missing packages with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
# One unreachable repository fails the update, though the others may hold all that is needed.
"${as_root[@]}" apt-get update -qq || echo "apt-get update failed; trying the lists at hand." >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
