// Finding out what an OpenGL object holds, and registering it with CUDA.

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <cuda_gl_interop.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "backend/cuda/device.hpp"
#include "opengl/registration.hpp"

namespace restride::detail {

gl_registration::~gl_registration() {
  if (handle == nullptr) return;
  const cuda::context_scope scope{context};
  const cuda::relaxed_capture_scope relaxed;
  cudaGraphicsUnregisterResource(handle);
}

void require_gl_context(const char* operation) {
  if (glGetString(GL_VERSION) != nullptr) return;
  throw device_error{fmt::format("{}: this thread has no current OpenGL context", operation)};
}

namespace {

struct format_family {
  std::array<GLint, 3> formats;  ///< With 1, 2 and 4 channels.
  dtype channel;
  double opaque_alpha;
};

// What cudaGraphicsGLRegisterImage lists. GL_RGBA and its like are unsized names for 8 bits.
constexpr std::array<format_family, 11> format_families{{
    {{GL_R8, GL_RG8, GL_RGBA8}, dtype::uint8, 255},
    {{GL_RED, GL_RG, GL_RGBA}, dtype::uint8, 255},
    {{GL_R16, GL_RG16, GL_RGBA16}, dtype::uint16, 65535},
    {{GL_R16F, GL_RG16F, GL_RGBA16F}, dtype::float16, 1},
    {{GL_R32F, GL_RG32F, GL_RGBA32F}, dtype::float32, 1},
    {{GL_R8UI, GL_RG8UI, GL_RGBA8UI}, dtype::uint8, 1},
    {{GL_R16UI, GL_RG16UI, GL_RGBA16UI}, dtype::uint16, 1},
    {{GL_R32UI, GL_RG32UI, GL_RGBA32UI}, dtype::uint32, 1},
    {{GL_R8I, GL_RG8I, GL_RGBA8I}, dtype::int8, 1},
    {{GL_R16I, GL_RG16I, GL_RGBA16I}, dtype::int16, 1},
    {{GL_R32I, GL_RG32I, GL_RGBA32I}, dtype::int32, 1},
}};

GLuint bound_to(GLenum binding) {
  GLint name = 0;
  glGetIntegerv(binding, &name);
  return static_cast<GLuint>(name);
}

GLint64 size_of_buffer(GLuint name) {
  if (glIsBuffer(name) == GL_FALSE) return 0;
  const GLuint previous = bound_to(GL_COPY_READ_BUFFER_BINDING);
  GLint64 bytes = 0;
  glBindBuffer(GL_COPY_READ_BUFFER, name);
  glGetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &bytes);
  glBindBuffer(GL_COPY_READ_BUFFER, previous);
  return bytes;
}

struct image {
  GLint width = 0;
  GLint height = 0;
  GLint format = 0;
};

/// Empty unless `name` is a 2-D texture.
image image_of_texture(GLuint name) {
  image found;
  if (glIsTexture(name) == GL_FALSE) return found;
  const GLuint previous = bound_to(GL_TEXTURE_BINDING_2D);
  glBindTexture(GL_TEXTURE_2D, name);
  if (bound_to(GL_TEXTURE_BINDING_2D) != name) {
    glGetError();  // Ours: the texture has another target.
    return found;
  }
  glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &found.width);
  glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &found.height);
  glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_INTERNAL_FORMAT, &found.format);
  glBindTexture(GL_TEXTURE_2D, previous);
  return found;
}

/// All but the handle.
std::shared_ptr<gl_registration> on_device_of_context(const char* operation,
                                                      const layout& elements) {
  unsigned count = 0;
  int ordinal = 0;
  const cudaError_t status = cudaGLGetDevices(&count, &ordinal, 1, cudaGLDeviceListAll);
  if (status != cudaSuccess || count == 0) {
    throw unsupported_error{fmt::format(
        "{}: the OpenGL context is on '{}', which is not a CUDA device ({})", operation,
        reinterpret_cast<const char*>(glGetString(GL_RENDERER)), cudaGetErrorString(status))};
  }
  auto made = std::make_shared<gl_registration>();
  made->where = device{device_kind::cuda, ordinal};
  made->context = static_cast<cuda::cuda_device&>(backend_of(made->where)).state().context;
  made->elements = elements;
  return made;
}

std::shared_ptr<gl_registration> register_buffer(GLuint name) {
  require_gl_context("buffer");
  const GLint64 bytes = size_of_buffer(name);
  if (bytes == 0) {
    throw argument_error{fmt::format("buffer: {} names no OpenGL buffer that has storage", name)};
  }
  auto made = on_device_of_context("buffer", {dtype::uint8, {bytes}});
  const cuda::context_scope scope{made->context};
  const cuda::relaxed_capture_scope relaxed;
  cuda::check(cudaGraphicsGLRegisterBuffer(&made->handle, name, cudaGraphicsRegisterFlagsNone),
              "buffer");
  return made;
}

std::shared_ptr<gl_registration> register_texture(GLuint name) {
  require_gl_context("texture");
  const image level = image_of_texture(name);
  if (level.width == 0 || level.height == 0) {
    throw argument_error{fmt::format("texture: {} names no GL_TEXTURE_2D that has storage", name)};
  }
  for (const format_family& family : format_families) {
    const auto* const found = std::ranges::find(family.formats, level.format);
    if (found == family.formats.end()) continue;
    const int channels = 1 << (found - family.formats.begin());
    auto made =
        on_device_of_context("texture", {family.channel, {level.height, level.width, channels}});
    made->opaque_alpha = family.opaque_alpha;
    const cuda::context_scope scope{made->context};
    const cuda::relaxed_capture_scope relaxed;
    cuda::check(cudaGraphicsGLRegisterImage(&made->handle, name, GL_TEXTURE_2D,
                                            cudaGraphicsRegisterFlagsNone),
                "texture");
    return made;
  }
  throw type_error{fmt::format(
      "texture: {} has the format {:#x}, but CUDA shares only 1, 2 or 4 channels of 8, 16 or 32 "
      "bits; keep RGB in a GL_RGBA8 texture",
      name, level.format)};
}

}  // namespace
}  // namespace restride::detail

namespace restride::opengl {

resource::resource(std::shared_ptr<detail::gl_registration> registration)
    : registration_{std::move(registration)} {}

const std::shared_ptr<detail::gl_registration>& resource::registration(
    const char* operation) const {
  if (registration_) return registration_;
  throw argument_error{
      fmt::format("{}: the resource is not registered, as it was moved from", operation)};
}

device resource::device() const {
  return registration("device")->where;
}

buffer::buffer(unsigned name) : resource{detail::register_buffer(name)} {}

std::int64_t buffer::size_bytes() const {
  return registration("size_bytes")->elements->size();
}

texture::texture(unsigned name) : resource{detail::register_texture(name)} {}

dtype texture::dtype() const {
  return registration("dtype")->elements->dtype();
}

dims texture::shape() const {
  return registration("shape")->elements->shape();
}

}  // namespace restride::opengl
