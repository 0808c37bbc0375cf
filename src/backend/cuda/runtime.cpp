#include "backend/cuda/runtime.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "platform/library.hpp"

namespace restride::detail::cuda {
namespace {

// Looked up, not linked, so that the library loads with no driver. None has a second version.
struct driver_functions {
  decltype(&cuDeviceGet) get_device = nullptr;
  decltype(&cuDevicePrimaryCtxRetain) retain_context = nullptr;
  decltype(&cuCtxGetCurrent) get_context = nullptr;
  decltype(&cuCtxSetCurrent) set_context = nullptr;
  decltype(&cuLaunchKernelEx) launch = nullptr;
};

const driver_functions& driver() noexcept {
  static const driver_functions functions = [] {
    driver_functions found;
    void* library = open_library("libcuda.so.1");
    look_up(library, "cuDeviceGet", found.get_device);
    look_up(library, "cuDevicePrimaryCtxRetain", found.retain_context);
    look_up(library, "cuCtxGetCurrent", found.get_context);
    look_up(library, "cuCtxSetCurrent", found.set_context);
    look_up(library, "cuLaunchKernelEx", found.launch);
    return found;
  }();
  return functions;
}

}  // namespace

void throw_failure(cudaError_t status, const char* operation) {
  cudaGetLastError();  // Otherwise a later call would report it again.
  if (driver_watch::is_inherited()) {
    throw device_error{fmt::format("{}: CUDA {}", operation, inherited_driver_advice)};
  }
  const std::string message = fmt::format("{}: CUDA reports {} ({})", operation,
                                          cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw memory_error{message};
  throw device_error{message};
}

CUcontext retain_primary_context(int ordinal) {
  const driver_functions& call = driver();
  if (call.get_device == nullptr || call.retain_context == nullptr || call.get_context == nullptr ||
      call.set_context == nullptr || call.launch == nullptr) {
    throw device_error{"device: libcuda.so.1 lacks functions that every driver has"};
  }
  CUdevice handle = 0;
  CUcontext context = nullptr;
  CUresult status = call.get_device(&handle, ordinal);
  if (status == CUDA_SUCCESS) status = call.retain_context(&context, handle);
  // The driver and the runtime number their errors alike.
  check(static_cast<cudaError_t>(status), "device");
  return context;
}

void launch_kernel(CUfunction kernel, std::int64_t blocks, int threads, std::int64_t shared_bytes,
                   cudaStream_t stream, void** arguments, bool starts_early) {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(shared_bytes),
                              .hStream = stream,
                              .attrs = &overlap,
                              .numAttrs = starts_early ? 1U : 0U};
  check(static_cast<cudaError_t>(driver().launch(&config, kernel, arguments, nullptr)), "launch");
}

context_scope::context_scope(CUcontext context) noexcept {
  switched_ = driver().get_context(&previous_) == CUDA_SUCCESS && previous_ != context;
  if (switched_) driver().set_context(context);
}

context_scope::~context_scope() {
  if (switched_) driver().set_context(previous_);
}

}  // namespace restride::detail::cuda
