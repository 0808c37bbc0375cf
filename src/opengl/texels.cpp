// A texture has no addresses, so the driver copies it to and from plain rows. A view that is not
// such rows already goes through a temporary that is.

#include <utility>

#include <fmt/core.h>
#include <array>
#include <restride/array.hpp>
#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

#include "backend/access.hpp"
#include "opengl/registration.hpp"
#include "runtime/submit.hpp"

namespace restride::opengl {

texels::texels(std::shared_ptr<detail::gl_registration> whole)
    : whole_{std::move(whole)}, extent_{whole_->elements->extent(0), whole_->elements->extent(1)} {}

dtype texels::dtype() const {
  return whole_->elements->dtype();
}

dims texels::shape() const {
  return {extent_[0], extent_[1], whole_->elements->extent(2)};
}

texels texels::slice(int axis, std::int64_t begin, std::int64_t end) const {
  if (axis < 0 || axis > 1 || begin < 0 || end < begin || end > extent_[axis]) {
    throw range_error{
        fmt::format("slice: {} to {} of axis {} is not among the rows and columns of texels {}",
                    begin, end, axis, shape().to_string())};
  }
  texels part = *this;
  part.origin_[axis] += begin;
  part.extent_[axis] = end - begin;
  return part;
}

}  // namespace restride::opengl

namespace restride {

/// One checked copy between texels and a view.
class detail::texel_transfer {
 public:
  texel_transfer(const stream& s, const opengl::texels& region, const dims& view_shape)
      : stream_{s}, region_{region}, view_shape_{view_shape}, shape_{region.shape()} {
    const detail::stream_backend& queue = detail::access::backend(s);
    if (region.whole_->mapped_on != queue.id()) {
      throw argument_error{"copy: the texture is not mapped, or is mapped on another stream"};
    }
    if (queue.is_capturing()) {
      throw unsupported_error{"copy: the stream is capturing a graph, which cannot hold a texture"};
    }
    const bool is_flat = shape_[2] == 1 && view_shape == dims{shape_[0], shape_[1]};
    if (view_shape != shape_ && !is_flat && !lacks_alpha()) {
      throw shape_error{fmt::format("copy: the view has shape {} but the texels have shape {}",
                                    view_shape.to_string(), shape_.to_string())};
    }
  }

  [[nodiscard]] bool lacks_alpha() const {
    return shape_[2] == 4 && view_shape_ == dims{shape_[0], shape_[1], 3};
  }
  [[nodiscard]] double opaque_alpha() const { return region_.whole_->opaque_alpha; }

  /// Whether the driver can use `elements` as they are.
  [[nodiscard]] bool are_plain_rows(const any_const_view& elements,
                                    const copy_options& options) const {
    return elements.size() > 0 && elements.device() == stream_.device() &&
           elements.dtype() == region_.dtype() && !lacks_alpha() && options.scale.empty() &&
           options.bias.empty() && elements.select(0, 0).is_dense() &&
           elements.stride(0) >= row_bytes() && elements.stride(0) <= max_pitch &&
           (reinterpret_cast<std::uintptr_t>(elements.data()) | elements.stride(0)) %
                   texel_bytes() ==
               0;
  }

  [[nodiscard]] any_array make_rows() const {
    return {stream_, region_.dtype(), shape_, uninitialized};
  }

  /// The part of `make_rows` that has the view's shape.
  [[nodiscard]] any_view like_the_view(any_array& rows) const {
    return lacks_alpha() ? rows.view().slice(2, 0, 3) : rows.view().reshape(view_shape_);
  }

  void write(const any_const_view& rows) const {
    submit_copy(rows, [&](cudaStream_t queue) {
      return cudaMemcpy2DToArrayAsync(mapped_array(), region_.origin_[1] * texel_bytes(),
                                      region_.origin_[0], rows.data(), rows.stride(0), row_bytes(),
                                      shape_[0], cudaMemcpyDeviceToDevice, queue);
    });
  }

  void read(const any_view& rows) const {
    submit_copy(rows, [&](cudaStream_t queue) {
      return cudaMemcpy2DFromArrayAsync(rows.data(), rows.stride(0), mapped_array(),
                                        region_.origin_[1] * texel_bytes(), region_.origin_[0],
                                        row_bytes(), shape_[0], cudaMemcpyDeviceToDevice, queue);
    });
  }

 private:
  static constexpr std::int64_t max_pitch = INT32_MAX;

  void submit_copy(const any_const_view& rows, const auto& copy_on) const {
    if (rows.size() == 0) return;
    submit_command(stream_, {"copy", std::array{operand(rows)}}, [&](const work_call& /*call*/) {
      const cuda::context_scope scope{region_.whole_->context};
      cuda::check(copy_on(restride::cuda::native_handle(stream_)), "copy");
    });
  }

  [[nodiscard]] std::int64_t texel_bytes() const { return shape_[2] * region_.dtype().size(); }
  [[nodiscard]] std::int64_t row_bytes() const { return shape_[1] * texel_bytes(); }

  [[nodiscard]] cudaArray_t mapped_array() const {
    cudaArray_t array = nullptr;  // It may differ from one mapping to the next.
    cuda::check(cudaGraphicsSubResourceGetMappedArray(&array, region_.whole_->handle, 0, 0),
                "copy");
    return array;
  }

  const stream& stream_;
  const opengl::texels& region_;
  dims view_shape_;
  dims shape_;
};

}  // namespace restride

namespace restride::opengl {

void copy(const stream& s, const any_const_view& source, const texels& destination,
          const copy_options& options, std::optional<double> alpha) {
  const detail::texel_transfer transfer{s, destination, source.shape()};
  if (alpha && !transfer.lacks_alpha()) {
    throw argument_error{
        fmt::format("copy: alpha is for three channels into four, not for {} into {}",
                    source.shape().to_string(), destination.shape().to_string())};
  }
  if (transfer.are_plain_rows(source, options)) {
    transfer.write(source);
    return;
  }
  any_array rows = transfer.make_rows();
  restride::copy(s, source, transfer.like_the_view(rows), options);
  if (transfer.lacks_alpha()) {
    // As the bias of a zero, the value reaches the device with no transfer.
    const any_array zero{s, rows.dtype(), {}};
    const any_view channel = rows.view().select(2, 3);
    restride::copy(s, zero.view().broadcast(channel.shape()), channel,
                   {.bias = {alpha.value_or(transfer.opaque_alpha())}});
  }
  transfer.write(rows);
}

void copy(const stream& s, const texels& source, const any_view& destination,
          const copy_options& options) {
  const detail::texel_transfer transfer{s, source, destination.shape()};
  if (transfer.are_plain_rows(destination, options)) {
    transfer.read(destination);
    return;
  }
  any_array rows = transfer.make_rows();
  transfer.read(rows);
  restride::copy(s, transfer.like_the_view(rows), destination, options);
}

}  // namespace restride::opengl
