#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>

#include "backend/backend.hpp"
#include "platform/fork.hpp"

namespace restride::detail::cuda {

using driver_watch = fork_watch<CUctx_st>;

[[noreturn]] RESTRIDE_EXPORT void throw_failure(cudaError_t status, const char* operation);

/// Throws the typed error for a failure, naming `operation`.
inline void check(cudaError_t status, const char* operation) {
  if (status != cudaSuccess) throw_failure(status, operation);
}

/// The context that the runtime API, and so every other library, uses. It is never released.
CUcontext retain_primary_context(int ordinal);

/// Goes straight to the driver, which spares the runtime's look-up of the kernel on every call. An
/// early kernel may start while the one before it is ending, and waits for that one itself.
void launch_kernel(CUfunction kernel, std::int64_t blocks, int threads, std::int64_t shared_bytes,
                   cudaStream_t stream, void** arguments, bool starts_early);

/// Makes a context current, and leaves the thread as it was found. `cudaSetDevice` cannot do that
/// for a thread with no context: it would start one on device 0.
class RESTRIDE_EXPORT context_scope {
 public:
  explicit context_scope(CUcontext context) noexcept;
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

 private:
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

/// Allows calls that have nothing to do with any capture while some stream is being captured.
class relaxed_capture_scope {
 public:
  relaxed_capture_scope() noexcept { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture_scope(const relaxed_capture_scope&) = delete;
  relaxed_capture_scope& operator=(const relaxed_capture_scope&) = delete;
  ~relaxed_capture_scope() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace restride::detail::cuda
