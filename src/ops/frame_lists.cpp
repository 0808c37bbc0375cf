#include "ops/frame_lists.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "ops/frames.hpp"
#include "plan/frames/resize_problem.hpp"
#include "platform/float_mode.hpp"

namespace restride::detail {
namespace {

frame cropped(std::string_view operation, const frame& source, std::int64_t image,
              const image_box& box, std::size_t number) {
  const double step = frame_access::layout_of(source).views > 1 ? 2 : 1;
  const auto fits = [&](double from, double to, std::int64_t extent) {
    return from >= 0 && from < to && to <= static_cast<double>(extent) &&
           std::fmod(from, step) == 0 && to == std::trunc(to);
  };
  if (!fits(box.left, box.right, source.size().width) ||
      !fits(box.top, box.bottom, source.size().height)) {
    throw range_error{fmt::format(
        "{}: crop {}, with left {}, top {}, right {} and bottom {}, must be one or more "
        "whole pixels within its image of height {} and width {}{}",
        operation, number, box.left, box.top, box.right, box.bottom, source.size().height,
        source.size().width, step == 1 ? "" : ", from an even row and column on")};
  }
  const auto size_of = [](double height, double width) {
    return image_size{std::llround(height), std::llround(width)};
  };
  return frame_access::cut(source, image, size_of(box.top, box.left),
                           size_of(box.bottom - box.top, box.right - box.left));
}

}  // namespace

any_const_view view_of(const frame& source, int view) {
  return make_view<any_const_view>(frame_access::memory_of(source, view),
                                   view_layout(frame_access::layout_of(source), view));
}

std::vector<frame_layout> layouts_of(std::span<const frame> frames) {
  std::vector<frame_layout> layouts(frames.size());
  std::ranges::transform(frames, layouts.begin(), frame_access::layout_of);
  return layouts;
}

std::string describe_frame(const frame_layout& source) {
  std::string text = source.views == 1 ? "" : source.views == 2 ? "NV12 " : "I420 ";
  if (source.views > 1) {
    constexpr std::array matrices{"bt601", "bt709", "bt2020"};
    text += fmt::format("({}, {}) ", matrices.at(static_cast<int>(source.matrix)),
                        source.range == yuv_range::full ? "full" : "limited");
  }
  for (int view = 0; view < source.views; ++view) {
    const layout elements = view_layout(source, view);
    text += fmt::format("{}{} with strides {}", view == 0 ? "" : " and ",
                        elements.shape().to_string(), elements.strides().to_string());
  }
  return text;
}

void check_list(std::string_view operation, std::span<const frame> frames) {
  if (frames.empty()) throw argument_error{fmt::format("{}: the list has no images", operation)};
  for (const frame& next : frames) {
    if (frame_access::layout_of(next).is_batch) {
      throw shape_error{fmt::format("{}: item {} of the list is a batch, but must be one image",
                                    operation, &next - frames.data())};
    }
    if (next.channels() == frames[0].channels()) continue;
    throw shape_error{fmt::format("{}: image {} has {} channels, but image 0 has {}", operation,
                                  &next - frames.data(), next.channels(), frames[0].channels())};
  }
}

void check_boxes(std::string_view operation, std::span<const frame> frames,
                 const resize_options& how) {
  if (how.fit != resize_fit::stretch)
    throw argument_error{fmt::format("{}: boxes need the fit 'stretch'", operation)};
  if (frames.size() != 1 || frame_access::layout_of(frames[0]).is_batch)
    throw argument_error{fmt::format(
        "{}: boxes need one image, not a batch; `crops` has a box for each image", operation)};
  if (!how.crops.empty())
    throw argument_error{fmt::format("{}: give either boxes or crops", operation)};
  const default_float_mode mode;
  const image_size size = frames[0].size();
  // As it will be used, in float32.
  const auto fits = [](double from, double to, std::int64_t extent) {
    return from >= 0 && static_cast<float>(from) < static_cast<float>(to) &&
           static_cast<float>(to) <= static_cast<float>(extent);
  };
  for (const image_box& box : *how.boxes) {
    if (fits(box.left, box.right, size.width) && fits(box.top, box.bottom, size.height)) continue;
    throw range_error{fmt::format(
        "{}: box {}, with left {}, top {}, right {} and bottom {}, is empty or reaches outside an "
        "image of height {} and width {}",
        operation, &box - how.boxes->data(), box.left, box.top, box.right, box.bottom, size.height,
        size.width)};
  }
}

std::vector<frame> frames_to_read(std::string_view operation, std::span<const frame> given,
                                  const resize_options& how) {
  if (how.crops.empty() && how.mirrors.empty()) return {given.begin(), given.end()};
  std::vector<frame> frames;
  for (const frame& source : given) {
    for (std::int64_t image = 0; image < frame_access::layout_of(source).count; ++image) {
      frames.push_back(how.crops.empty() ? frame_access::cut(source, image, {}, source.size())
                                         : cropped(operation, source, image,
                                                   how.crops[frames.size()], frames.size()));
    }
  }
  return frames;
}

}  // namespace restride::detail
