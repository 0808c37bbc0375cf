// A network's planar RGB output, top row first and from 0 to 1, becomes an RGBA8 texture without
// leaving the GPU.

#include <cstdint>
#include <iostream>
#include <vector>

#include <restride/opengl/interop.hpp>
#include <restride/restride.hpp>

#include "headless_gl.hpp"

namespace rs = restride;

int main() {
  const headless_gl gl;
  if (!gl.is_nvidia() || rs::device::best().kind() != rs::device_kind::cuda) {
    std::cout << "Skipped: this needs OpenGL on a CUDA device\n";
    return 77;
  }
  constexpr int height = 360, width = 640;
  GLuint name = 0;
  glGenTextures(1, &name);
  glBindTexture(GL_TEXTURE_2D, name);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height);

  const rs::opengl::texture screen{name};  // Once.
  const rs::stream s{screen.device()};

  const auto level = [](int c, int y, int x) { return (x + 2 * y + 50 * c) % 256; };
  std::vector<float> picture;
  for (int c = 0; c < 3; ++c) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) picture.push_back(static_cast<float>(level(c, y, x)) / 255);
    }
  }
  rs::array<float, 3> planes{s, {3, height, width}};
  rs::copy(s, rs::host_view(picture.data(), planes.shape()), planes);

  {  // For each frame.
    const rs::opengl::mapping mapped{s, {screen}};
    rs::opengl::copy(s, planes.view().permute({1, 2, 0}).flip(0), mapped.view(screen),
                     {.scale = {255}});
  }

  // A real program would draw the texture now.
  std::vector<std::uint8_t> texels(std::size_t{height} * width * 4);
  glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels.data());
  const rs::host_accessor texel{rs::host_view(texels.data(), {height, width, 4}).flip(0)};
  int wrong = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < 4; ++c) wrong += texel(y, x, c) != (c == 3 ? 255 : level(c, y, x));
    }
  }
  std::cout << wrong << " wrong values in the texture\n";
  return wrong == 0 ? 0 : 1;
}
