#pragma once

// What resizing needs of frames, and the checks that it shares with `placement`.

#include <string_view>

#include <restride/frames.hpp>

namespace restride::detail {

struct frame_access {
  static const frame_layout& layout_of(const frame& source) noexcept { return source.layout_; }
  static const memory& memory_of(const frame& source, int view) { return source.memory_[view]; }
  /// Puts a view of the same shape in the place of one, which has the axes (N, H, W, C).
  static void move_view(frame& source, int view, const any_const_view& elements);
  /// Part of one image of a batch. With YUV, the corner is even.
  static frame cut(frame source, std::int64_t image, image_size corner, image_size size);
  /// `chroma` is one view of pairs, or one for each of u and v.
  static frame from_yuv(const any_const_view& y, std::initializer_list<any_const_view> chroma,
                        yuv_matrix matrix, yuv_range range);
};

/// That both sides are from 1 to `max_frame_side`.
void check_size(std::string_view operation, std::string_view role, image_size size);

/// That `shorter_side` is in range, and goes with the fit.
void check_fit(std::string_view operation, const resize_options& how);

}  // namespace restride::detail
