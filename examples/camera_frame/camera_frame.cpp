// A camera's frame becomes a network's input in one copy: cropped, from BGR to RGB, from interlaced
// to planar, normalised, and as halves. Only the crop's bytes cross the bus. It runs on any device.

#include <cmath>
#include <cstdint>
#include <iostream>

#include <restride/restride.hpp>

namespace rs = restride;

int main(int argc, char** argv) {
  const rs::stream s{rs::device::parse(argc > 1 ? argv[1] : "auto")};

  // The camera's driver fills pinned memory, from which an upload does not block.
  rs::array<std::uint8_t, 3> frame{s, {720, 1280, 3}, rs::pinned};
  const rs::host_accessor pixel{frame};
  for (int y = 0; y < pixel.extent(0); ++y) {
    for (int x = 0; x < pixel.extent(1); ++x) {
      for (int c = 0; c < 3; ++c) pixel(y, x, c) = static_cast<std::uint8_t>(3 * y + x + 80 * c);
    }
  }

  constexpr int side = 224, top = 248, left = 528;
  const auto crop = frame.view().slice(0, top, top + side).slice(1, left, left + side);
  const auto rgb_planes = crop.flip(2).permute({2, 0, 1});
  const rs::copy_options normalise{
      .scale = {0.0171, 0.0175, 0.0174}, .bias = {-2.118, -2.036, -1.804}, .channel_axis = 0};

  rs::array<rs::float16, 4> batch{s, {1, 3, side, side}};
  const auto input = batch.view().select(0, 0);
  const rs::copy_plan prepare{s.device(), rgb_planes, input, normalise};
  prepare(s, rgb_planes, input);  // Once for each frame.
  rs::print(s, std::cout, input, {.edge_items = 2, .precision = 3});

  rs::array<float, 3> result{rs::stream{rs::device::cpu()}, input.shape()};
  rs::copy(s, input, result);
  const rs::host_accessor value{result};
  int wrong = 0;
  for (int c = 0; c < 3; ++c) {
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const double exact =
            pixel(top + y, left + x, 2 - c) * normalise.scale[c] + normalise.bias[c];
        if (!(std::abs(value(c, y, x) - exact) < 1e-3)) ++wrong;
      }
    }
  }
  std::cout << wrong << " wrong values on " << s.device() << '\n';
  return wrong == 0 ? 0 : 1;
}
