// Turns a picture of interleaved bytes into normalised planar floats, as a neural network wants
// them, in one pass on the best device present.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include <restride/restride.hpp>

namespace rs = restride;

namespace {

// 24 megapixels: too large for a cache to flatter the speed.
constexpr std::int64_t height = 4000;
constexpr std::int64_t width = 6000;
constexpr std::int64_t channels = 3;
constexpr std::int64_t pixels = height * width;

std::vector<std::uint8_t> paint_picture() {
  std::vector<std::uint8_t> picture(pixels * channels);
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      std::uint8_t* rgb = &picture[(y * width + x) * channels];
      rgb[0] = static_cast<std::uint8_t>(x * 256 / width);
      rgb[1] = static_cast<std::uint8_t>(y * 256 / height);
      rgb[2] = static_cast<std::uint8_t>(x ^ y);
    }
  }
  return picture;
}

/// (byte / 255 - mean) / deviation, with ImageNet's figures, as a scale and a bias.
rs::copy_options normalisation() {
  constexpr double mean[channels] = {0.485, 0.456, 0.406};
  constexpr double deviation[channels] = {0.229, 0.224, 0.225};
  rs::copy_options options{.channel_axis = 0};
  for (int c = 0; c < channels; ++c) {
    options.scale.push_back(1 / (255 * deviation[c]));
    options.bias.push_back(-mean[c] / deviation[c]);
  }
  return options;
}

std::int64_t count_wrong(const std::vector<std::uint8_t>& picture, const std::vector<float>& planes,
                         const rs::copy_options& options) {
  std::int64_t wrong = 0;
  for (int c = 0; c < channels; ++c) {
    const auto scale = static_cast<float>(options.scale[c]);
    const auto bias = static_cast<float>(options.bias[c]);
    for (std::int64_t i = 0; i < pixels; ++i) {
      const float byte = picture[i * channels + c];
      if (planes[c * pixels + i] != std::fma(byte, scale, bias)) ++wrong;
    }
  }
  return wrong;
}

template <class Launch>
double median_seconds(const rs::stream& s, const Launch& launch) {
  std::vector<double> seconds(5);
  for (double& taken : seconds) {
    launch();  // keeps a GPU busy while the timed launch is queued
    const rs::event start = s.record();
    launch();
    taken = s.record().seconds_since(start);
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

/// The time of the device's own plain copy, reading and writing `traffic` bytes in all.
double memcpy_seconds(const rs::stream& s, std::int64_t traffic) {
  const rs::array<std::uint8_t, 1> from{s, {traffic / 2}};
  rs::array<std::uint8_t, 1> to{s, {traffic / 2}};
  return median_seconds(s, [&] { rs::device_memcpy(s, from, to); });
}

void print_speed(const char* name, std::int64_t traffic, double seconds) {
  std::printf("  %-9s %8.3f ms %8.1f GB/s\n", name, seconds * 1e3,
              static_cast<double>(traffic) / seconds / 1e9);
}

bool run_demo() {
  const rs::stream s{rs::device::best()};
  const std::vector<std::uint8_t> picture = paint_picture();
  const rs::copy_options normalise = normalisation();

  rs::array<std::uint8_t, 3> interleaved{s, {height, width, channels}};
  rs::array<float, 3> planar{s, {channels, height, width}};
  rs::copy(s, rs::host_view(picture.data(), interleaved.shape()), interleaved);

  const auto convert = [&] {
    rs::copy(s, interleaved.view().permute({2, 0, 1}), planar, normalise);
  };
  const std::int64_t traffic = interleaved.size_bytes() + planar.size_bytes();
  const double seconds = median_seconds(s, convert);
  const double plain_seconds = memcpy_seconds(s, traffic);

  std::vector<float> planes(planar.size());
  rs::copy(s, planar, rs::host_view(planes.data(), planar.shape()));
  const std::int64_t wrong = count_wrong(picture, planes, normalise);

  std::printf("uint8 %s to normalised float32 %s on %s (%s)\n",
              rs::dims{interleaved.shape()}.to_string().c_str(),
              rs::dims{planar.shape()}.to_string().c_str(), s.device().to_string().c_str(),
              s.device().info().name.c_str());
  print_speed("restride", traffic, seconds);
  print_speed("memcpy", traffic, plain_seconds);
  std::printf("%.2f of memcpy speed; %zu values checked, %lld wrong\n", plain_seconds / seconds,
              planes.size(), static_cast<long long>(wrong));
  return wrong == 0;
}

}  // namespace

int main() {
  try {
    return run_demo() ? 0 : 1;
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "demo: %s\n", problem.what());
    return 1;
  }
}
