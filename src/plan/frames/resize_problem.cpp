#include "plan/frames/resize_problem.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "plan/frames/geometry.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace kernels;

colour_matrix matrix_of(yuv_matrix matrix, yuv_range range) {
  constexpr std::array<std::array<double, 2>, 3> shares{
      {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}}};
  const auto [red, blue] = shares.at(static_cast<int>(matrix));
  const double green = 1 - red - blue;
  const std::array<std::array<double, 2>, 3> of_u_and_v{
      {{0, 2 * (1 - red)},
       {-2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
       {2 * (1 - blue), 0}}};
  const bool is_limited = range == yuv_range::limited;
  const auto fixed = [&](double coefficient, double limited_steps) {
    const double gain = is_limited ? 255 / limited_steps : 1;
    return static_cast<i32>(std::lround(coefficient * gain * (1 << COLOUR_BITS)));
  };
  const i32 luma = fixed(1, 219);
  colour_matrix result{static_cast<u32>(luma), {}, {}};
  for (int c = 0; c < 3; ++c) {
    const i32 u = fixed(of_u_and_v[c][0], 224);
    const i32 v = fixed(of_u_and_v[c][1], 224);
    result.chroma[c] = static_cast<u16>(u) | static_cast<u32>(v) << 16;
    result.offset[c] = (1 << (COLOUR_BITS - 1)) - 128 * (u + v) - (is_limited ? 16 * luma : 0);
  }
  return result;
}

void choose_packing(const frame_layout& source, frame_job& job) {
  const auto steps = [&](int view, i64 bytes) { return source.strides[view][2] == bytes; };
  const auto stage = [&](u32 packing, i64 planes) {
    job.packing = packing;
    job.staged_planes = static_cast<u32>(planes);
  };
  const i64 channel_stride = source.strides[source.views - 1][3];
  const bool is_packed = std::abs(channel_stride) == 1;
  job.is_reversed = channel_stride == -1;
  if (source.views == 1 && source.channels >= 3 && is_packed && steps(0, source.channels))
    return stage(PACKING_PIXELS, 1);
  if (source.views == 2 && is_packed && steps(0, 1) && steps(1, 2)) return stage(PACKING_NV12, 2);
  job.is_reversed = 0;
  if (source.views == 1 && steps(0, 1)) return stage(PACKING_PLANES, source.channels);
  if (source.views > 1 && steps(0, 1) && steps(1, 1) && steps(source.views - 1, 1))
    stage(PACKING_I420, 3);
}

resize_job job_of(const frame_layout& source, int first_operand) {
  resize_job job{};
  for (int view = 0, plane = 0; view < source.views; ++view) {
    const layout elements = view_layout(source, view);
    const auto [begin, end] = elements.footprint();
    const auto [image, row, column, channel] = source.strides[view];
    for (i64 c = 0; c < elements.shape()[3]; ++c, ++plane) {
      const i64 origin = c * channel;
      job.frame.planes[plane] = {origin, image, row, column, begin - origin, end - origin};
      job.operands[plane] = first_operand + view;
    }
  }
  job.frame.is_yuv = source.views > 1;
  if (source.views > 1) job.frame.colour = matrix_of(source.matrix, source.range);
  choose_packing(source, job.frame);
  return job;
}

}  // namespace

layout view_layout(const frame_layout& source, int view) {
  const i64 shrink = view == 0 ? 1 : 2;
  const i64 channels = source.views == 1 ? source.channels : source.views == 2 ? view + 1 : 1;
  return {dtype::uint8,
          {source.count, divide_up(source.size.height, shrink),
           divide_up(source.size.width, shrink), channels},
          source.strides[view]};
}

bool same_rule(const axis_rule& a, const axis_rule& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

resize_problem::resize_problem(std::string_view operation, std::span<const frame_layout> sources,
                               const layout& destination, const resize_options& how, bool mirrored)
    : images_per_job{sources[0].count},
      has_one_source{sources.size() == 1},
      size{destination.shape()[1], destination.shape()[2]},
      channels{destination.shape()[3]},
      element_size{destination.dtype().size()},
      image_stride{destination.strides()[0]},
      row_stride{destination.strides()[1]},
      column_stride{destination.strides()[2]},
      channel_stride{destination.strides()[3]} {
  for (i64 c = 0; c < channels && !how.fill.empty(); ++c)
    fill[c] = how.fill[how.fill.size() == 1 ? 0 : c];
  jobs.reserve(destination.shape()[0] / images_per_job);
  int operand = 1;
  u32 image = 0;
  for (const frame_layout& source : sources) {
    const i64 height = source.size.height;
    const i64 width = source.size.width;
    const image_placement place = place_image(operation, source.size, size, how);
    const image_box whole{0, 0, real(width), real(height)};
    resize_job job = job_of(source, operand);
    for (const image_box& box : how.boxes ? std::span{*how.boxes} : std::span{&whole, 1}) {
      job.frame.image = image++;
      if (!how.mirrors.empty() && how.mirrors[job.frame.image] != mirrored) continue;
      job.frame.rows = rule_of({height, static_cast<float>(box.top), static_cast<float>(box.bottom),
                                place.size.height, place.top, size.height},
                               how);
      job.frame.columns =
          rule_of({width, static_cast<float>(box.left), static_cast<float>(box.right),
                   place.size.width, place.left, size.width},
                  how);
      job.frame.rows.skips_pixels =
          std::bit_cast<double>(job.frame.rows.scale) > job.frame.rows.most_taps;
      jobs.push_back(job);
    }
    operand += source.views;
  }
}

}  // namespace restride::detail
