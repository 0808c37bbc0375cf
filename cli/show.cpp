#include "cli/show.hpp"

#include <restride/npy.hpp>
#include <restride/print.hpp>

namespace restride::cli {

void show(const show_request& request, std::ostream& out) {
  // A GPU would only add a trip there and back.
  const stream s{request.where.value_or(device::cpu())};
  const input_description& input = request.input;
  const any_array loaded =
      input.shape ? load_raw(s, request.input_path, input.type.value(), *input.shape, input.offset)
                  : load_npy(s, request.input_path, {.type = input.type});
  print(s, out, loaded.view().as_strided(apply_slices(loaded.view().layout(), request.slices)));
}

}  // namespace restride::cli
