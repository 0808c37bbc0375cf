#include <restride/frames.hpp>

#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

namespace {

rs::frame frame_of(const restride_frame& given, call_views& view) {
  const rs::any_const_view pixels = view(given.pixels, "a frame's pixels");
  if (given.u == nullptr && given.v == nullptr) return pixels;
  const rs::any_const_view u = view(given.u, "a frame's u");
  const auto matrix = choice(given.matrix, "matrix",
                             {rs::yuv_matrix::bt601, rs::yuv_matrix::bt709, rs::yuv_matrix::bt2020},
                             RESTRIDE_BT601);
  const auto range = choice(given.range, "range", {rs::yuv_range::limited, rs::yuv_range::full},
                            RESTRIDE_LIMITED_RANGE);
  if (given.v == nullptr) return rs::yuv(pixels, u, matrix, range);
  return rs::yuv(pixels, u, view(given.v, "a frame's v"), matrix, range);
}

rs::resize_options resize_options_of(const restride_resize_options* given) {
  using enum rs::resize_filter;
  using enum rs::resize_fit;
  const restride_resize_options fields =
      options_of(given, "how", offsetof(restride_resize_options, crops));
  rs::resize_options how{
      .filter = choice(fields.filter, "filter", {bilinear, nearest, bicubic, lanczos}),
      .antialias = fields.no_antialias == 0,
      .fit = choice(fields.fit, "fit", {stretch, crop, pad, crop_floor, pad_top_left}),
      .fill = option_list(fields.fill, fields.fill_count, "fill"),
      .layout = choice(fields.layout, "layout", {rs::image_layout::hwc, rs::image_layout::chw})};
  if (fields.shorter_side != 0) how.shorter_side = fields.shorter_side;
  how.crops =
      option_list(reinterpret_cast<const rs::image_box*>(fields.crops), fields.crop_count, "crops");
  for (const std::uint8_t mirror : option_list(fields.mirrors, fields.mirror_count, "mirrors"))
    how.mirrors.push_back(mirror != 0);
  if (fields.boxes != nullptr || fields.box_count != 0) {
    static_assert(sizeof(rs::image_box) == 4 * sizeof(double));
    // A detector may well find none, and the destination's shape shows a forgotten count.
    const auto boxes =
        list_of(reinterpret_cast<const rs::image_box*>(fields.boxes), fields.box_count, "boxes");
    how.boxes.emplace(boxes.begin(), boxes.end());
  }
  return how;
}

}  // namespace

restride_status restride_resize(const restride_stream* stream, const restride_frame* source,
                                const restride_view* destination,
                                const restride_resize_options* how,
                                const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    rs::resize(s, frame_of(required(source, "source"), view), view(destination, "destination"),
               resize_options_of(how), copy_options_of(options));
  });
}

restride_status restride_resize_list(const restride_stream* stream, size_t count,
                                     const restride_frame* sources,
                                     const restride_view* destination,
                                     const restride_resize_options* how,
                                     const restride_copy_options* options) {
  return on_stream(__func__, stream, [&](const rs::stream& s, call_views& view) {
    std::vector<rs::frame> frames;
    for (const restride_frame& each : list_of(sources, count, "sources"))
      frames.push_back(frame_of(each, view));
    rs::resize(s, frames, view(destination, "destination"), resize_options_of(how),
               copy_options_of(options));
  });
}

restride_status restride_place(int64_t source_height, int64_t source_width, int64_t height,
                               int64_t width, const restride_resize_options* how,
                               restride_placement* result) {
  return guarded(__func__, [&] {
    const rs::image_placement found =
        rs::placement({source_height, source_width}, {height, width}, resize_options_of(how));
    required(result, "result") = {found.size.height, found.size.width, found.top,
                                  found.left,        found.scale_y,    found.scale_x};
  });
}
