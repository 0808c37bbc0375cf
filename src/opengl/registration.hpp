#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <restride/opengl/interop.hpp>

#include "backend/cuda/runtime.hpp"

namespace restride::detail {

struct gl_registration : interface {
  /// Unregisters.
  ~gl_registration() override;

  device where;
  CUcontext context = nullptr;
  cudaGraphicsResource_t handle = nullptr;
  std::optional<layout> elements;  ///< A buffer's bytes, or a texture's channels.
  double opaque_alpha = 1;
  std::atomic<std::uint64_t> mapped_on{0};  ///< The stream's id; 0 if it is not mapped.
};

/// Throws `device_error` if this thread has no current OpenGL context.
void require_gl_context(const char* operation);

}  // namespace restride::detail
