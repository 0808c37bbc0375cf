#!/usr/bin/env bash
# Usage: pkg_config_test.sh INSTALLED_LIB_DIR
# Builds and runs the C and Fortran examples against an installation, by the commands that they show.
# shellcheck disable=SC2046
set -euo pipefail

lib=$(realpath "$1")
examples=$(realpath "$(dirname "$0")/../../examples")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PKG_CONFIG_PATH=$lib/pkgconfig LD_LIBRARY_PATH=$lib
header=$(pkg-config --variable=includedir restride)/restride/restride.h
module=$(pkg-config --variable=fortran_module restride)

cc -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror "$examples/c_channels/channels.c" \
  $(pkg-config --cflags --libs restride) -o channels
./channels
readelf --dynamic channels | grep --fixed-strings '[librestride-c.so.1]'

gfortran -std=f2018 -Wall -Werror "$module" "$examples/fortran_halo/halo.f90" \
  $(pkg-config --libs restride) -o halo
./halo
gfortran -std=f2018 -Wall -Werror -fcheck=bounds "$module" "$examples/../tests/packaging/sections.f90" \
  $(pkg-config --libs restride) -o sections
./sections

# The library, the header and the module have the same functions, and the last two the same constants.
functions() { grep -oP "$1" | sort -u; }
diff <(functions '\brestride_\w+(?=\()' <"$header") \
     <(nm --dynamic --defined-only "$lib/librestride-c.so.1" | functions ' [^A] \K\w+')
diff <(functions '\brestride_\w+(?=\()' <"$header") \
     <(functions '^ +function \Krestride_(?!text|view_of_)\w+' <"$module")
diff <(grep -oP 'RESTRIDE_\w+ = \d+' "$header") <(grep -oP 'RESTRIDE_\w+ = \d+' "$module")

# And the same fields, in the same order.
diff <(sed -n '/^typedef struct .*{/,/^}/p' "$header" | grep -oP '^  [^/]*?\K\w+(?=(\[\w+\])?;)') \
     <(sed -n '/^  type, bind/,/^  end type/p' "$module" | grep -oP '^    .* :: \K\w+')
