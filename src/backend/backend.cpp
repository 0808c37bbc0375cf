#include "backend/backend.hpp"

namespace restride::detail {

const device_list& devices_of(device_kind kind) {
  if (kind == device_kind::cpu) return cpu_devices();
#ifdef RESTRIDE_HAS_CUDA
  if (kind == device_kind::cuda) return cuda_devices();
#endif
#ifdef RESTRIDE_HAS_OPENCL
  if (kind == device_kind::opencl) return opencl_devices();
#endif
  static const auto* const not_built =
      new device_list{{}, "restride was built without this back end"};
  return *not_built;
}

}  // namespace restride::detail
