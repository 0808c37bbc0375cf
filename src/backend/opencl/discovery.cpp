// Finds the OpenCL devices, and asks each what it offers.

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/opencl/device.hpp"
#include "kernels/common/types.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::opencl {
namespace {

constexpr std::int64_t cache_line_bytes = 128;
// Most GPUs allow no more for a kernel of any size, whatever the device's own limit.
constexpr int gpu_block_threads = 256;
// Some drivers keep a little local memory for a kernel's arguments.
constexpr std::int64_t reserved_local_bytes = 1024;

template <class Value>
Value ask(cl_device_id device, cl_device_info what) {
  return query<Value>(cl().clGetDeviceInfo, device, what);
}

std::string what_it_lacks(cl_device_id device, const std::string& extensions) {
  const auto version = ask<std::string>(device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) return "OpenCL 1.2";
  if (ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "a compiler";
  if (ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "little-endian memory";
  if (ask<std::string>(device, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" &&
      extensions.find("cles_khr_int64") == std::string::npos) {
    return "64-bit integers";
  }
  return {};
}

void derive_occupancy(cl_device_id device, gpu::device_traits& traits) {
  using namespace gpu::tuning::derived;
  const auto largest_block =
      static_cast<int>(ask<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  traits.resident_threads = resident_largest_blocks * largest_block;
  traits.resident_blocks = std::max(traits.resident_threads / (2 * kernels::WARP_SIZE), 1);
  traits.resident_registers = registers_per_resident_thread * traits.resident_threads;
  // A block may have no more than a part of it, so that several are resident.
  traits.resident_shared_bytes =
      2 * resident_largest_blocks * (traits.shared_bytes + reserved_local_bytes);
  traits.bytes_per_clock =
      traits.resident_threads * bytes_in_flight_per_thread / gpu::tuning::load_clocks;
  traits.cache_bytes =
      std::max(static_cast<std::int64_t>(ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)),
               least_cache_bytes_per_thread * traits.resident_threads * traits.sm_count);
}

// A failure is an empty list: "no platform" and "no device" are both reported as errors.
template <class Handle, class List>
std::vector<Handle> list_of(List list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  if (list(count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

device_list discover() {
  device_list found;
  if (cl().why_missing != nullptr) return {{}, cl().why_missing};
  const auto platforms = list_of<cl_platform_id>(cl().clGetPlatformIDs);
  found.why_none =
      platforms.empty() ? "no OpenCL platform is installed" : "no OpenCL platform has a device";
  for (cl_platform_id platform : platforms) {
    const auto devices =
        list_of<cl_device_id>([&](cl_uint room, cl_device_id* out, cl_uint* count) {
          return cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, out, count);
        });
    for (cl_device_id handle : devices) {
      try {
        const auto index = static_cast<int>(found.devices.size());
        found.devices.push_back(new opencl_device{handle, index, capabilities::of(handle)});
      } catch (const device_error& failure) {
        found.why_none = failure.what();  // One broken driver must not hide the others.
      }
    }
  }
  watch_process();
  return found;
}

}  // namespace

capabilities capabilities::of(cl_device_id device) {
  const auto extensions = ask<std::string>(device, CL_DEVICE_EXTENSIONS);
  auto* const platform = ask<cl_platform_id>(device, CL_DEVICE_PLATFORM);

  capabilities offered;
  device_info& info = offered.info;
  info.name = ask<std::string>(device, CL_DEVICE_NAME);
  info.platform = fmt::format(
      "{}, driver {}", query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME),
      ask<std::string>(device, CL_DRIVER_VERSION));
  info.memory_bytes = static_cast<std::int64_t>(ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE));
  info.max_allocation_bytes =
      static_cast<std::int64_t>(ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  info.row_alignment = cache_line_bytes;
  info.compute_units = static_cast<int>(ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  info.is_gpu = (ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info.has_float64 = extensions.find("cl_khr_fp64") != std::string::npos;

  gpu::device_traits& traits = offered.traits;
  traits.sm_count = std::max(info.compute_units, 1);
  // Drivers for CPUs compile a kernel again for each block size, so they get only the smallest.
  traits.max_block_threads = static_cast<int>(
      std::min<std::size_t>(ask<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                            info.is_gpu ? gpu_block_threads : kernels::WARP_SIZE));
  traits.shared_bytes = static_cast<std::int64_t>(ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE)) -
                        reserved_local_bytes;
  traits.most_shared_bytes = traits.shared_bytes;
  derive_occupancy(device, traits);
  traits.loads_to_shared = false;
  traits.has_addresses = false;

  traits.has_float64 = info.has_float64;
  traits.is_cpu = !info.is_gpu;
  traits.has_float32_subnormals =
      (ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) != 0;
  const std::string lacks = what_it_lacks(device, extensions);
  if (!lacks.empty()) info.why_unusable = "it lacks " + lacks;
  return offered;
}

}  // namespace restride::detail::opencl

namespace restride::detail {

const device_list& opencl_devices() {
  static const auto* const list = new device_list{opencl::discover()};
  return *list;
}

}  // namespace restride::detail
