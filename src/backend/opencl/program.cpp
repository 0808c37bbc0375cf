#include "backend/opencl/program.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::detail::opencl {
namespace {

constexpr const char* kernel_name = "run";

std::string cache_key(cl_device_id device, std::string_view source, const std::string& options) {
  const auto of_device = [&](cl_device_info what) {
    return query<std::string>(cl().clGetDeviceInfo, device, what);
  };
  auto* const platform = query<cl_platform_id>(cl().clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}",
                     query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_NAME),
                     query<std::string>(cl().clGetPlatformInfo, platform, CL_PLATFORM_VERSION),
                     of_device(CL_DEVICE_NAME), of_device(CL_DEVICE_VERSION),
                     of_device(CL_DRIVER_VERSION), options, source);
}

// Null if the driver will not have it.
owned<cl_program> build_binary(cl_context context, cl_device_id device, const std::string& binary,
                               const std::string& options) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  owned<cl_program> built{
      cl().clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr)};
  if (built && cl().clBuildProgram(built.get(), 1, &device, options.c_str(), nullptr, nullptr) !=
                   CL_SUCCESS) {
    built.reset();
  }
  return built;
}

owned<cl_program> build_source(cl_context context, cl_device_id device, std::string_view source,
                               const std::string& options) {
  const char* text = source.data();
  const std::size_t size = source.size();
  cl_int status = CL_SUCCESS;
  owned<cl_program> built{cl().clCreateProgramWithSource(context, 1, &text, &size, &status)};
  check(status, "build");
  status = cl().clBuildProgram(built.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    throw device_error{fmt::format(
        "build: the OpenCL compiler of {} rejected a kernel, with options \"{}\":\n{}",
        query<std::string>(cl().clGetDeviceInfo, device, CL_DEVICE_NAME), options,
        query<std::string>(cl().clGetProgramBuildInfo, built.get(), device, CL_PROGRAM_BUILD_LOG))};
  }
  check(status, "build");
  return built;
}

// Empty if the driver gives none. A program has an entry for each device of its context, and ours
// is built for one.
std::string binary_of(cl_program built) {
  const auto count = query<cl_uint>(cl().clGetProgramInfo, built, CL_PROGRAM_NUM_DEVICES);
  std::vector<std::size_t> sizes(count);
  if (cl().clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, count * sizeof(std::size_t),
                            sizes.data(), nullptr) != CL_SUCCESS) {
    return {};
  }
  const auto ours = std::ranges::max_element(sizes);
  std::string binary(*ours, '\0');
  std::vector<char*> buffers(count);
  buffers[ours - sizes.begin()] = binary.data();
  const cl_int status = cl().clGetProgramInfo(built, CL_PROGRAM_BINARIES, count * sizeof(char*),
                                              static_cast<void*>(buffers.data()), nullptr);
  return status == CL_SUCCESS ? binary : std::string{};
}

}  // namespace

program::program(cl_context context, cl_device_id device, std::string_view source,
                 const std::string& options, const binary_cache& cache) {
  const std::string key = cache_key(device, source, options);
  if (const auto binary = cache.load(key)) {
    program_ = build_binary(context, device, *binary, options);
    if (program_) kernel_.reset(cl().clCreateKernel(program_.get(), kernel_name, nullptr));
    came_from_cache_ = kernel_ != nullptr;
  }
  if (!came_from_cache_) {
    program_ = build_source(context, device, source, options);
    cl_int status = CL_SUCCESS;
    kernel_.reset(cl().clCreateKernel(program_.get(), kernel_name, &status));
    check(status, "build");
    const std::string binary = binary_of(program_.get());
    if (!binary.empty()) cache.store(key, binary);
  }
  max_block_threads_ = static_cast<int>(query<std::size_t>(
      cl().clGetKernelWorkGroupInfo, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE));
}

void program::launch(cl_command_queue queue, std::size_t blocks, std::size_t threads,
                     std::span<const argument> arguments, cl_event* done) {
  const std::lock_guard lock{mutex_};
  cl_uint index = 0;
  for (const argument& next : arguments) {
    check(cl().clSetKernelArg(kernel_.get(), index++, next.size, next.value), "launch");
  }
  const std::size_t all_threads = blocks * threads;
  check(cl().clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &all_threads, &threads, 0,
                                    nullptr, done),
        "launch");
}

}  // namespace restride::detail::opencl
