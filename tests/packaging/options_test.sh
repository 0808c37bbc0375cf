#!/usr/bin/env bash
# Usage: tests/packaging/options_test.sh BUILD_DIR JOBS
# Configures and builds with plain cmake, without each optional package in turn, and runs the
# result. Where it can, it lets the search run and fail, as it does on a machine without the package.
set -euo pipefail

build=$(realpath --canonicalize-missing "$1")
cd "$(dirname "$0")/../.."

# Each line: a name, a file that must then not be built, and the flags that hide the package.
while read -r name absent flags; do
  echo "Building without $name"
  rm -rf "$build"
  # The last two flags are the tests' own, so that ccache has most of the objects.
  # shellcheck disable=SC2086
  cmake -S . -B "$build" -G Ninja --no-warn-unused-cli $flags \
    -DRESTRIDE_WERROR=ON "-DRESTRIDE_CUDA_ARCHITECTURES=75;90-real" >/dev/null
  cmake --build "$build" --parallel "$2" >"$build/log" || { tail -n 40 "$build/log"; exit 1; }
  "$build/bin/restride" devices >/dev/null
  if [[ -e $build/$absent ]]; then
    echo "$absent was built, so $name was not hidden." >&2
    exit 1
  fi
done <<'END'
MPI    bin/restride_halo_exchange -DMPI_CXX_COMPILER=/bin/false -DMPI_SKIP_GUESSING=ON
OpenGL bin/restride_opengl_frame  -DOPENGL_opengl_LIBRARY=OFF -DOPENGL_egl_LIBRARY=OFF
OpenCL src/direct_copy.inc        -DRESTRIDE_OPENCL_INCLUDE_DIR=OFF
CUDA   bin/restride_stencil       -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
Python python                     -DCMAKE_DISABLE_FIND_PACKAGE_Python=ON -DCMAKE_DISABLE_FIND_PACKAGE_Python3=ON
END
