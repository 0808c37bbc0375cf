#pragma once

/// @file
/// OpenGL buffers and textures as sources and destinations on a CUDA device. Link restride::opengl.
/// Registering, mapping and destroying need the objects' OpenGL context current on the calling
/// thread. Without one, the first two throw `device_error`.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include <restride/copy.hpp>
#include <restride/view.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {
struct gl_registration;
class texel_transfer;
}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride

namespace RESTRIDE_EXPORT restride {
namespace opengl {

/// An OpenGL object that is registered with CUDA, which is slow, so do it once. Destroy this before
/// deleting or reallocating the object. A moved-from one is not registered.
class resource {
 public:
  resource(resource&&) noexcept = default;
  resource& operator=(resource&&) noexcept = default;
  resource(const resource&) = delete;
  resource& operator=(const resource&) = delete;
  ~resource() = default;

  /// The CUDA device that the OpenGL context runs on.
  [[nodiscard]] restride::device device() const;

 protected:
  explicit resource(std::shared_ptr<detail::gl_registration> registration);
  /// Throws `argument_error` if there is none.
  [[nodiscard]] const std::shared_ptr<detail::gl_registration>& registration(
      const char* operation) const;

 private:
  friend class mapping;

  std::shared_ptr<detail::gl_registration> registration_;
};

class buffer : public resource {
 public:
  /// Throws `argument_error` unless `name` is a buffer with storage, and `unsupported_error` if the
  /// context is not on a CUDA device.
  explicit buffer(unsigned name);

  [[nodiscard]] std::int64_t size_bytes() const;
};

/// Level 0 of a GL_TEXTURE_2D with 1, 2 or 4 channels of 8, 16 or 32 bits.
class texture : public resource {
 public:
  /// Throws as `buffer` does, and `type_error` for any other format.
  explicit texture(unsigned name);

  /// The type of a channel as it is stored: uint8 for GL_RGBA8.
  [[nodiscard]] restride::dtype dtype() const;
  /// Height, width and channels. Row 0 is OpenGL's row 0, the bottom one.
  [[nodiscard]] dims shape() const;
};

/// A rectangle of a mapped texture, for `copy`.
class texels {
 public:
  // Moving copies, so that no handle is ever empty.
  texels(const texels&) = default;
  texels& operator=(const texels&) = default;
  ~texels() = default;

  [[nodiscard]] restride::dtype dtype() const;
  [[nodiscard]] dims shape() const;
  /// Rows (axis 0) or columns (axis 1) from `begin` short of `end`. Throws `range_error`.
  [[nodiscard]] texels slice(int axis, std::int64_t begin, std::int64_t end) const;

 private:
  friend class mapping;
  friend class detail::texel_transfer;
  explicit texels(std::shared_ptr<detail::gl_registration> whole);

  std::shared_ptr<detail::gl_registration> whole_;
  std::int64_t origin_[2] = {0, 0};
  std::int64_t extent_[2];
};

/// Lends resources to a stream for a scope. The stream's work in the scope follows OpenGL's earlier
/// work and precedes its later work. OpenGL must leave the objects alone meanwhile.
class mapping {
 public:
  /// Maps all of them or none. Throws `argument_error` if one is not registered, is listed twice,
  /// or is mapped already.
  mapping(const stream& s, const std::vector<std::reference_wrapper<const resource>>& resources);
  mapping(const stream& s, std::initializer_list<std::reference_wrapper<const resource>> resources)
      : mapping{s, std::vector(resources)} {}
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;
  ~mapping();

  /// Valid until the scope ends. The layout's offset counts from the buffer's start. Throws
  /// `range_error` if the elements reach outside the buffer, and `argument_error` if the buffer is
  /// not among those mapped here.
  [[nodiscard]] any_view view(const buffer& mapped, const layout& elements) const;

  /// The same, for dense row-major elements at the buffer's start.
  template <class T, std::size_t N>
  [[nodiscard]] restride::view<T, N> view(const buffer& mapped,
                                          const detail::any_integer (&shape)[N]) const {
    return view(mapped, layout{dtype::of<T>(), detail::to_dims(shape)}).template as<T, N>();
  }

  [[nodiscard]] texels view(const texture& mapped) const;

 private:
  [[nodiscard]] const std::shared_ptr<detail::gl_registration>& find(const resource& wanted) const;

  stream stream_;
  std::vector<std::shared_ptr<detail::gl_registration>> mapped_;
  std::vector<void*> handles_;
};

/// Copies into a texture, as `restride::copy` does, on the stream that mapped it. The source has
/// the texels' shape, or no channel axis for one channel, or three channels for four. In that last
/// case the fourth becomes `alpha`, a stored value that is opaque by default: 255 for GL_RGBA8.
void copy(const stream& s, const any_const_view& source, const texels& destination,
          const copy_options& options = {}, std::optional<double> alpha = {});

/// Copies out of a texture. A destination of three channels leaves the fourth behind.
void copy(const stream& s, const texels& source, const any_view& destination,
          const copy_options& options = {});

}  // namespace opengl
}  // namespace RESTRIDE_EXPORT restride
