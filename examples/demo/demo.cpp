// Turns a batch of a picture's interleaved bytes into normalised planar floats, as a neural network
// wants them, in one pass on the best device present.

#include <stb_image.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <restride/restride.hpp>

namespace rs = restride;

namespace {

constexpr int channels = 3;
// Too many for a cache to flatter the speed.
constexpr std::int64_t batch_pixels = 24'000'000;

struct picture {
  explicit picture(const char* path)
      : bytes{stbi_load(path, &width, &height, nullptr, channels), stbi_image_free} {
    if (bytes) return;
    throw std::runtime_error{"'" + std::string{path} +
                             "' is not a PNG or JPEG picture: " + stbi_failure_reason()};
  }

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{height} * width; }

  int height = 0;
  int width = 0;
  std::unique_ptr<std::uint8_t, void (*)(void*)> bytes;
};

/// (byte / 255 - mean) / deviation, with ImageNet's figures, as a scale and a bias.
rs::copy_options normalisation() {
  constexpr double mean[channels] = {0.485, 0.456, 0.406};
  constexpr double deviation[channels] = {0.229, 0.224, 0.225};
  rs::copy_options options{.channel_axis = 1};
  for (int c = 0; c < channels; ++c) {
    options.scale.push_back(1 / (255 * deviation[c]));
    options.bias.push_back(-mean[c] / deviation[c]);
  }
  return options;
}

std::int64_t count_wrong(const picture& input, const std::vector<float>& planes,
                         const rs::copy_options& options) {
  std::int64_t wrong = 0;
  for (std::int64_t plane = 0; plane < std::ssize(planes) / input.pixels(); ++plane) {
    const std::int64_t c = plane % channels;
    const auto scale = static_cast<float>(options.scale[c]);
    const auto bias = static_cast<float>(options.bias[c]);
    for (std::int64_t i = 0; i < input.pixels(); ++i) {
      const float byte = input.bytes.get()[i * channels + c];
      if (planes[plane * input.pixels() + i] != std::fma(byte, scale, bias)) ++wrong;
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

bool run_demo(const char* path) {
  const rs::stream s{rs::device::best()};
  const picture input{path};
  const rs::copy_options normalise = normalisation();

  const std::int64_t count = 1 + batch_pixels / input.pixels();
  rs::array<std::uint8_t, 4> interleaved{s, {count, input.height, input.width, channels}};
  rs::array<float, 4> planar{s, {count, channels, input.height, input.width}};
  const auto one = rs::host_view(input.bytes.get(), {input.height, input.width, channels});
  for (std::int64_t i = 0; i < count; ++i) rs::copy(s, one, interleaved.view().select(0, i));

  const auto convert = [&] {
    rs::copy(s, interleaved.view().permute({0, 3, 1, 2}), planar, normalise);
  };
  const std::int64_t traffic = interleaved.size_bytes() + planar.size_bytes();
  const double seconds = median_seconds(s, convert);
  const double plain_seconds = memcpy_seconds(s, traffic);

  std::vector<float> planes(planar.size());
  rs::copy(s, planar, rs::host_view(planes.data(), planar.shape()));
  const std::int64_t wrong = count_wrong(input, planes, normalise);

  std::printf("%s, %lld times over\nuint8 %s to normalised float32 %s on %s (%s)\n", path,
              static_cast<long long>(count), rs::dims{interleaved.shape()}.to_string().c_str(),
              rs::dims{planar.shape()}.to_string().c_str(), s.device().to_string().c_str(),
              s.device().info().name.c_str());
  print_speed("restride", traffic, seconds);
  print_speed("memcpy", traffic, plain_seconds);
  std::printf("%.2f of memcpy speed; %zu values checked, %lld wrong\n", plain_seconds / seconds,
              planes.size(), static_cast<long long>(wrong));
  return wrong == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("Usage: restride_demo PICTURE, a PNG or JPEG file\n", stderr);
    return 2;
  }
  try {
    return run_demo(argv[1]) ? 0 : 1;
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "demo: %s\n", problem.what());
    return 1;
  }
}
