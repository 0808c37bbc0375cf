#include "support/reference_resize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace restride::test {
namespace {

using i64 = std::int64_t;
using levels = std::vector<std::uint8_t>;

struct taps {
  i64 first;
  std::vector<i64> weights;
};

double filter_at(double distance, resize_filter filter) {
  const double x = std::abs(distance);
  const auto sinc = [](double at) { return at == 0 ? 1 : std::sin(at * M_PI) / (at * M_PI); };
  if (filter == resize_filter::lanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (filter == resize_filter::bilinear) return std::max(1 - x, 0.0);
  if (x >= 2) return 0;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

std::vector<taps> taps_of(i64 extent, float from, float to, i64 count, const resize_options& how) {
  const double scale = static_cast<double>(to - from) / static_cast<double>(count);
  const double width = how.antialias ? std::max(scale, 1.0) : 1;
  const double radius = width * (how.filter == resize_filter::lanczos   ? 3
                                 : how.filter == resize_filter::bicubic ? 2
                                                                        : 1);
  std::vector<taps> all;
  double position = from + scale / 2;
  for (i64 i = 0; i < count; ++i, position += scale) {
    if (how.filter == resize_filter::nearest) {
      all.push_back({static_cast<i64>(position), {1 << 22}});
      continue;
    }
    const double centre = from + (static_cast<double>(i) + 0.5) * scale;
    const double first = std::max(std::trunc(centre - radius + 0.5), 0.0);
    const double end = std::min(std::trunc(centre + radius + 0.5), static_cast<double>(extent));
    std::vector<double> shares;
    for (double tap = first; tap < end; ++tap)
      shares.push_back(filter_at((tap - centre + 0.5) * (1 / width), how.filter));
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    all.push_back({static_cast<i64>(first), {}});
    for (const double share : shares)
      all.back().weights.push_back(std::llround(share / total * 0x1p22));
  }
  return all;
}

/// Filters the middle axis of (outer, extent, inner).
levels filter_axis(const levels& source, i64 extent, i64 inner, const std::vector<taps>& all) {
  levels result;
  for (i64 start = 0; start < std::ssize(source); start += extent * inner) {
    for (const auto& [first, weights] : all) {
      for (i64 i = 0; i < inner; ++i) {
        i64 sum = 1 << 21;
        for (i64 tap = 0; tap < std::ssize(weights); ++tap)
          sum += weights[tap] * source[start + (first + tap) * inner + i];
        result.push_back(static_cast<std::uint8_t>(std::clamp<i64>(sum >> 22, 0, 255)));
      }
    }
  }
  return result;
}

}  // namespace

void reference_resize(const any_const_view& source, const any_view& destination,
                      const resize_options& how, const copy_options& options) {
  const i64 height = source.extent(0);
  const i64 width = source.extent(1);
  const i64 channels = source.extent(2);
  const image_placement place =
      restride::placement({height, width}, {destination.extent(0), destination.extent(1)}, how);
  const image_box box =
      how.boxes ? how.boxes->at(0)
                : image_box{0, 0, static_cast<double>(width), static_cast<double>(height)};
  levels image(source.size());
  reference_copy(source,
                 host_view(static_cast<void*>(image.data()), {dtype::uint8, source.shape()}));
  image = filter_axis(image, width, channels,
                      taps_of(width, box.left, box.right, place.size.width, how));
  image = filter_axis(image, height, place.size.width * channels,
                      taps_of(height, box.top, box.bottom, place.size.height, how));

  levels fitted;
  for (i64 y = -place.top; y < destination.extent(0) - place.top; ++y) {
    for (i64 x = -place.left; x < destination.extent(1) - place.left; ++x) {
      const bool is_inside = y >= 0 && y < place.size.height && x >= 0 && x < place.size.width;
      for (i64 c = 0; c < channels; ++c) {
        const std::uint8_t fill = how.fill.empty() ? 0 : how.fill[c % how.fill.size()];
        fitted.push_back(is_inside ? image[(y * place.size.width + x) * channels + c] : fill);
      }
    }
  }
  reference_copy(host_view(static_cast<void*>(fitted.data()), {dtype::uint8, destination.shape()}),
                 how.mirrors.empty() || !how.mirrors[0] ? destination : destination.flip(1),
                 options);
}

}  // namespace restride::test
