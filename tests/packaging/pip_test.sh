#!/usr/bin/env bash
# Usage: pip_test.sh REQUIREMENT [--self-contained]
# Installs a wheel, a folder or a git+file:// address in a new environment, and uses it from there.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH LD_LIBRARY_PATH

"${PYTHON:-python3}" -m venv "$scratch/env"
"$scratch/env/bin/pip" install --quiet --no-compile --disable-pip-version-check "$1"
cd "$scratch"
env/bin/python "$here/check_installed.py" "${@:2}"
