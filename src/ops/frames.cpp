// Frames, and where a resized one lies.

#include "ops/frames.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "plan/frames/geometry.hpp"
#include "platform/arithmetic.hpp"
#include "platform/float_mode.hpp"

namespace restride {
namespace {

using namespace detail;

void require_bytes(std::string_view operation, std::string_view role, const any_const_view& view) {
  if (view.dtype() == dtype::uint8) return;
  throw type_error{
      fmt::format("{}: {} is {}, but must be uint8", operation, role, view.dtype().name())};
}

std::array<std::int64_t, 4> strides_of(const any_const_view& view, bool is_batch) {
  std::array<std::int64_t, 4> strides{};
  for (int axis = 0; axis < view.rank(); ++axis)
    strides[axis + (is_batch ? 0 : 1)] = view.shape()[axis] > 1 ? view.strides()[axis] : 0;
  return strides;
}

frame_layout layout_of_pixels(const any_const_view& pixels) {
  require_bytes("resize", "the source", pixels);
  const dims& shape = pixels.shape();
  const int rank = shape.size();
  const std::int64_t channels = rank > 2 ? shape[rank - 1] : 1;
  if (rank < 2 || rank > 4 || channels < 1 || channels > MOST_CHANNELS) {
    throw shape_error{fmt::format(
        "resize: the source has shape {}, but must be (H, W), (H, W, C) or (N, H, W, C), with 1 to "
        "4 channels; pass planes as a view with the channels last",
        shape.to_string())};
  }
  frame_layout result{};
  result.is_batch = rank == 4;
  result.has_channel_axis = rank > 2;
  result.count = result.is_batch ? shape[0] : 1;
  result.size = result.is_batch ? image_size{shape[1], shape[2]} : image_size{shape[0], shape[1]};
  result.channels = channels;
  result.views = 1;
  result.strides[0] = strides_of(pixels, result.is_batch);
  check_size("resize", "the source", result.size);
  return result;
}

}  // namespace

void detail::check_size(std::string_view operation, std::string_view role, image_size size) {
  const bool is_empty = size.height < 1 || size.width < 1;
  if (!is_empty && size.height <= max_frame_side && size.width <= max_frame_side) return;
  throw shape_error{fmt::format(
      "{}: {} has size ({}, {}), {}", operation, role, size.height, size.width,
      is_empty ? "and so is empty" : fmt::format("but the limit of a side is {}", max_frame_side))};
}

void detail::check_fit(std::string_view operation, const resize_options& how) {
  if (!how.shorter_side) return;
  if (!is_crop(how.fit))
    throw argument_error{fmt::format("{}: shorter_side needs the fit 'crop'", operation)};
  if (*how.shorter_side >= 1 && *how.shorter_side <= max_frame_side) return;
  throw shape_error{fmt::format("{}: shorter_side is {}, but must be from 1 to the limit of {}",
                                operation, *how.shorter_side, max_frame_side)};
}

frame::frame(const any_const_view& pixels)
    : memory_{memory_of(pixels), memory_of(pixels), memory_of(pixels)},
      layout_{layout_of_pixels(pixels)} {}

void frame_access::move_view(frame& source, int view, const any_const_view& elements) {
  source.memory_[view] = detail::memory_of(elements);
  source.layout_.strides[view] = strides_of(elements, true);
}

frame frame_access::cut(frame source, std::int64_t image, image_size corner, image_size size) {
  frame_layout& own = source.layout_;
  for (int view = 0; view < own.views; ++view) {
    auto& [images, rows, columns, channels] = own.strides[view];
    const std::int64_t shrink = view == 0 ? 1 : 2;
    source.memory_[view].offset +=
        image * images + corner.height / shrink * rows + corner.width / shrink * columns;
    images = 0;
    if (size.height <= shrink) rows = 0;
    if (size.width <= shrink) columns = 0;
  }
  own.count = 1;
  own.is_batch = false;
  own.size = size;
  return source;
}

frame frame_access::from_yuv(const any_const_view& y, std::initializer_list<any_const_view> chroma,
                             yuv_matrix matrix, yuv_range range) {
  require_bytes("yuv", "y", y);
  if (y.rank() != 2 && y.rank() != 3) {
    throw shape_error{
        fmt::format("yuv: y has shape {}, but must be (H, W) or (N, H, W)", y.shape().to_string())};
  }
  check_size("yuv", "y", {y.extent(-2), y.extent(-1)});
  frame result{y.components(dtype::uint8)};
  frame_layout& format = result.layout_;
  format.channels = 3;
  format.matrix = matrix;
  format.range = range;

  for (const int axis : {y.rank() - 2, y.rank() - 1}) {
    if (y.stride(axis) >= 0 || y.extent(axis) % 2 == 0 || y.extent(axis) == 1) continue;
    throw shape_error{fmt::format(
        "yuv: y runs backwards along an odd side of {}, so its pixels would get their neighbours' "
        "chroma; mirror the result's view instead",
        y.extent(axis))};
  }

  dims wanted = y.shape();
  for (const int axis : {y.rank() - 2, y.rank() - 1}) wanted[axis] = divide_up(wanted[axis], 2);
  if (chroma.size() == 1) wanted.push_back(2);
  for (const any_const_view& view : chroma) {
    const std::string_view role = chroma.size() == 1 ? "uv" : format.views == 1 ? "u" : "v";
    require_bytes("yuv", role, view);
    if (view.shape() != wanted) {
      throw shape_error{fmt::format("yuv: {} has shape {}, but y of shape {} needs chroma of {}",
                                    role, view.shape().to_string(), y.shape().to_string(),
                                    wanted.to_string())};
    }
    if (view.device() != y.device()) {
      throw device_error{fmt::format("yuv: {} is on {}, but y is on {}", role,
                                     view.device().to_string(), y.device().to_string())};
    }
    result.memory_[format.views] = detail::memory_of(view);
    format.strides[format.views++] = strides_of(view, format.is_batch);
  }
  return result;
}

frame yuv(const any_const_view& y, const any_const_view& uv, yuv_matrix matrix, yuv_range range) {
  return frame_access::from_yuv(y, {uv}, matrix, range);
}

frame yuv(const any_const_view& y, const any_const_view& u, const any_const_view& v,
          yuv_matrix matrix, yuv_range range) {
  return frame_access::from_yuv(y, {u, v}, matrix, range);
}

image_placement placement(image_size source, image_size result, const resize_options& how) {
  const default_float_mode mode;
  check_size("placement", "the source", source);
  check_size("placement", "the result", result);
  check_fit("placement", how);
  return place_image("placement", source, result, how);
}

image_box image_placement::to_source(const image_box& found) const noexcept {
  return {(found.left - real(left)) / scale_x, (found.top - real(top)) / scale_y,
          (found.right - real(left)) / scale_x, (found.bottom - real(top)) / scale_y};
}

}  // namespace restride
