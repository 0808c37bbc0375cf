#include "plan/frames/geometry.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "kernels/frames/host_taps.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace kernels;

// Before the crop. The nearest filter takes a step for each pixel that is cropped away.
constexpr i64 longest_resized_side = i64{1} << 24;

i64 round_to_even(double value) {
  return static_cast<i64>(std::nearbyint(value));
}

image_size padded_size(image_size source, image_size result) {
  const double ratio =
      std::min(real(result.height) / real(source.height), real(result.width) / real(source.width));
  const auto side = [&](i64 extent) {
    return std::max<i64>(round_to_even(real(extent) * ratio), 1);
  };
  return {side(source.height), side(source.width)};
}

image_size cropped_size(image_size source, image_size result, std::optional<i64> shorter_side) {
  const auto of_height = [&](i64 height) {
    return image_size{height, height * source.width / source.height};
  };
  const auto of_width = [&](i64 width) {
    return image_size{width * source.height / source.width, width};
  };
  if (shorter_side)
    return source.width <= source.height ? of_width(*shorter_side) : of_height(*shorter_side);
  return result.height * source.width >= result.width * source.height ? of_height(result.height)
                                                                      : of_width(result.width);
}

}  // namespace

image_placement place_image(std::string_view operation, image_size source, image_size result,
                            const resize_options& how) {
  image_placement place{result, 0, 0, 0, 0};
  image_size& size = place.size;
  if (how.fit == resize_fit::pad_top_left) {
    size = padded_size(source, result);
  } else if (how.fit == resize_fit::pad) {
    size = padded_size(source, result);
    place.top = (result.height - size.height) / 2;
    place.left = (result.width - size.width) / 2;
  } else if (is_crop(how.fit)) {
    size = cropped_size(source, result, how.shorter_side);
    const auto refusal = [&](std::string_view reason) {
      return shape_error{fmt::format(
          "{}: an image of size ({}, {}) would become ({}, {}) before its crop to ({}, {}), {}",
          operation, source.height, source.width, size.height, size.width, result.height,
          result.width, reason)};
    };
    if (size.height < result.height || size.width < result.width)
      throw refusal("so shorter_side is too small");
    if (std::max(size.height, size.width) > longest_resized_side)
      throw refusal(fmt::format("and the limit for that is {}", longest_resized_side));
    const auto half = [&](i64 excess) {
      return how.fit == resize_fit::crop ? round_to_even(real(excess) / 2) : excess / 2;
    };
    place.top = -half(size.height - result.height);
    place.left = -half(size.width - result.width);
  }
  place.scale_y = real(size.height) / real(source.height);
  place.scale_x = real(size.width) / real(source.width);
  return place;
}

axis_rule rule_of(const resized_axis& axis, const resize_options& how) {
  const double start = axis.from;
  const double scale = static_cast<double>(axis.to - axis.from) / real(axis.resized_extent);
  axis_rule rule{};
  rule.start = std::bit_cast<u64>(start);
  rule.scale = std::bit_cast<u64>(scale);
  rule.extent = static_cast<u32>(axis.source_extent);
  rule.skipped = static_cast<u32>(std::max<i64>(-axis.offset, 0));
  rule.before = static_cast<u32>(std::max<i64>(axis.offset, 0));
  rule.count = static_cast<u32>(std::min(axis.resized_extent, axis.result_extent));
  rule.is_widened = how.antialias && scale > 1;
  // A filter that is centred on a pixel, and not widened, gives the others no weight.
  const bool hits_centres =
      !rule.is_widened && std::fmod(scale, 2) == 1 && start == std::trunc(start);
  if (how.filter == resize_filter::nearest || hits_centres) {
    rule.filter = FILTER_NEAREST;
    rule.is_widened = 0;
    rule.start = std::bit_cast<u64>(position_after(&rule, start + scale * 0.5, rule.skipped));
    rule.most_taps = 1;
  } else {
    rule.filter = how.filter == resize_filter::lanczos   ? FILTER_LANCZOS
                  : how.filter == resize_filter::bicubic ? FILTER_BICUBIC
                                                         : FILTER_BILINEAR;
    rule.most_taps = static_cast<u32>(std::ceil(2 * rule.filter * (rule.is_widened ? scale : 1)));
  }
  rule.most_taps = std::min(rule.most_taps, rule.extent);
  return rule;
}

}  // namespace restride::detail
