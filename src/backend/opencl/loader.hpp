#pragma once

// OpenCL's functions, looked up at run time so that the library loads where there is no loader.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include <restride/export.hpp>

// clang-format off
#define RESTRIDE_OPENCL_FUNCTIONS(X)                                                            \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext)                \
  X(clCreateKernel) X(clCreateProgramWithBinary) X(clCreateProgramWithSource)                   \
  X(clEnqueueBarrierWithWaitList) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer)                 \
  X(clEnqueueMapBuffer) X(clEnqueueMarkerWithWaitList) X(clEnqueueNDRangeKernel)                \
  X(clEnqueueReadBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clFinish)         \
  X(clFlush) X(clGetCommandQueueInfo) X(clGetContextInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)  \
  X(clGetEventInfo) X(clGetEventProfilingInfo) X(clGetKernelWorkGroupInfo)                      \
  X(clGetMemObjectInfo) X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetProgramBuildInfo)       \
  X(clGetProgramInfo) X(clReleaseCommandQueue) X(clReleaseContext) X(clReleaseEvent)            \
  X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram) X(clRetainCommandQueue)          \
  X(clRetainContext) X(clSetKernelArg) X(clWaitForEvents)
// clang-format on

namespace restride::detail::opencl {

struct functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define RESTRIDE_DECLARE(name) decltype(&::name) name = nullptr;
  RESTRIDE_OPENCL_FUNCTIONS(RESTRIDE_DECLARE)
#undef RESTRIDE_DECLARE
  const char* why_missing = nullptr;  ///< Null if all were found.
};

/// Throws `device_error` in a child of `fork`, where a driver that the parent started would hang.
RESTRIDE_EXPORT const functions& cl();
/// For destructors. Null once the driver must be left alone.
const functions* cl_for_release() noexcept;

[[noreturn]] RESTRIDE_EXPORT void throw_failure(cl_int status, const char* operation);

/// Throws the typed error for a failure, naming `operation`.
inline void check(cl_int status, const char* operation) {
  if (status != CL_SUCCESS) throw_failure(status, operation);
}

/// Drivers are torn down by exit handlers, and must not be called after them. Call this once a
/// driver is fully loaded, so that our handler runs before its own.
void watch_process();
bool is_exiting() noexcept;

struct RESTRIDE_EXPORT releaser {
  void operator()(cl_command_queue queue) const noexcept;
  void operator()(cl_context context) const noexcept;
  void operator()(cl_event done) const noexcept;
  void operator()(cl_kernel kernel) const noexcept;
  void operator()(cl_mem buffer) const noexcept;
  void operator()(cl_program program) const noexcept;
};

/// Holds one reference to an OpenCL object.
template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, releaser>;

/// Calls one of the clGet...Info functions, whose leading arguments are `subject`.
template <class Value, class Query, class... Subject>
Value query(Query get, Subject... subject) {
  if constexpr (std::is_same_v<Value, std::string>) {
    std::size_t size = 0;
    check(get(subject..., 0, nullptr, &size), "device");
    std::string text(size, '\0');
    check(get(subject..., size, text.data(), nullptr), "device");
    text.erase(text.find_last_not_of(std::string{" \n\0", 3}) + 1);
    return text;
  } else {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    check(get(subject..., sizeof value, static_cast<void*>(&value), nullptr), "device");
    return value;
  }
}

}  // namespace restride::detail::opencl
