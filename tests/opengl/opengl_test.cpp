// OpenGL interop through headless EGL. Any OpenGL shows the refusals; the rest needs NVIDIA's.

#include <thread>
#include <vector>

#include <restride/opengl/interop.hpp>
#include <restride/restride.hpp>

#include "opengl_frame/headless_gl.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

constexpr int height = 13;
constexpr int width = 21;

struct any_opengl : testing::Test {
  void SetUp() override {
    if (!gl.is_open()) GTEST_SKIP() << "needs OpenGL through EGL";
  }

  headless_gl gl;
};

struct cuda_opengl : any_opengl {
  void SetUp() override {
    if (!gl.is_nvidia() || device::best().kind() != device_kind::cuda) {
      GTEST_SKIP() << "needs OpenGL on a CUDA device";
    }
    s = stream{opengl::buffer{make_buffer({0})}.device()};
  }

  static GLuint make_buffer(const std::vector<int>& values) {
    GLuint name = 0;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, std::ssize(values) * 4, values.data(), GL_DYNAMIC_DRAW);
    return name;
  }

  stream s{device::cpu()};
};

GLuint make_texture(GLenum format) {
  GLuint name = 0;
  glGenTextures(1, &name);
  glBindTexture(GL_TEXTURE_2D, name);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
  return name;
}

bytes read_texture(GLenum channels, GLenum type, std::size_t size) {
  bytes texels(size);
  glGetTexImage(GL_TEXTURE_2D, 0, channels, type, texels.data());
  return texels;
}

TEST(no_opengl, a_thread_with_no_context_is_refused) {
  EXPECT_REFUSED(opengl::buffer{1}, device_error, "buffer:", "no current OpenGL context");
  EXPECT_REFUSED(opengl::texture{1}, device_error, "texture:", "no current OpenGL context");
  EXPECT_REFUSED((opengl::mapping{stream{device::cpu()}, {}}), device_error, "no current OpenGL");
}

TEST_F(any_opengl, unsuitable_objects_are_refused_and_bindings_are_left_alone) {
  GLuint volume = 0;
  glGenTextures(1, &volume);
  glBindTexture(GL_TEXTURE_3D, volume);
  const GLuint rgb = make_texture(GL_RGB8);
  const GLuint bound = make_texture(GL_RGBA8);
  EXPECT_REFUSED(opengl::buffer{77}, argument_error, "77");
  EXPECT_REFUSED(opengl::texture{77}, argument_error, "77");
  EXPECT_REFUSED(opengl::texture{volume}, argument_error, "GL_TEXTURE_2D");
  EXPECT_REFUSED(opengl::texture{rgb}, type_error, "0x8051", "GL_RGBA8");
  GLint binding = 0;
  glGetIntegerv(GL_TEXTURE_BINDING_2D, &binding);
  EXPECT_EQ(binding, bound);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
}

TEST_F(any_opengl, a_context_that_is_not_on_a_cuda_device_is_refused) {
  if (gl.is_nvidia()) GTEST_SKIP() << "needs OpenGL from another maker than NVIDIA";
  EXPECT_REFUSED(opengl::texture{make_texture(GL_RGBA8)}, unsupported_error, "not a CUDA device");
}

TEST_F(cuda_opengl, mapped_buffers_are_views) {
  const opengl::buffer from{make_buffer({1, 2, 3, 4, 5, 6})};
  const opengl::buffer to{make_buffer({-1, -1, -1, -1, -1, -1, -1})};
  EXPECT_EQ(to.size_bytes(), 28);
  {
    const opengl::mapping mapped{s, {from, to}};
    copy(s, mapped.view<int>(from, {2, 3}).permute({1, 0}), mapped.view<int>(to, {3, 2}));
    EXPECT_REFUSED(mapped.view<int>(from, {7}), range_error, "28", "24");
  }
  std::vector<int> result(7);
  glGetBufferSubData(GL_ARRAY_BUFFER, 0, 28, result.data());
  EXPECT_EQ(result, (std::vector{1, 4, 2, 5, 3, 6, -1}));
}

TEST_F(cuda_opengl, a_scope_unmaps_exactly_what_it_mapped) {
  const opengl::buffer outer{make_buffer({1})};
  opengl::buffer inner{make_buffer({2})};
  const opengl::mapping held{s, {outer}};
  const auto fail_while_mapped = [&] {
    const opengl::mapping mapped{s, {inner}};
    return mapped.view<int>(outer, {1});
  };
  EXPECT_REFUSED(fail_while_mapped(), argument_error, "not among");
  EXPECT_REFUSED((opengl::mapping{s, {inner, outer}}), argument_error, "resource 1", "already");
  EXPECT_REFUSED((opengl::mapping{s, {inner, inner}}), argument_error, "twice");
  EXPECT_REFUSED((opengl::mapping{stream{device::cpu()}, {inner}}), device_error, "cpu");
  std::jthread{[&] {
    EXPECT_REFUSED((opengl::mapping{s, {inner}}), device_error, "no current");
  }}.join();
  EXPECT_EQ(to_string(s, opengl::mapping{s, {inner}}.view<int>(inner, {1})), "[2]");
  EXPECT_EQ(to_string(s, held.view<int>(outer, {1})), "[1]");

  const opengl::buffer moved{std::move(inner)};
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_REFUSED((opengl::mapping{s, {inner}}), argument_error, "not registered");
}

TEST_F(cuda_opengl, textures_of_each_kind_are_written_and_read) {
  struct format {
    GLenum internal, channels, type;
  };
  for (const format f :
       {format{GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE}, format{GL_R8, GL_RED, GL_UNSIGNED_BYTE},
        format{GL_RG16, GL_RG, GL_UNSIGNED_SHORT}, format{GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT},
        format{GL_R32F, GL_RED, GL_FLOAT}, format{GL_RG32I, GL_RG_INTEGER, GL_INT}}) {
    const opengl::texture t{make_texture(f.internal)};
    const layout dense{t.dtype(), t.shape()};
    bytes given = random_bytes(dense.footprint().end, f.internal);
    for (std::byte& each : given) each = (each & std::byte{0x3f}) | std::byte{4};  // Normal floats.
    any_array rows{s, t.dtype(), t.shape()};
    copy(s, host_view(given.data(), dense), rows);
    opengl::copy(s, rows, opengl::mapping{s, {t}}.view(t));
    EXPECT_TRUE(read_texture(f.channels, f.type, given.size()) == given) << f.internal;

    const opengl::mapping mapped{s, {t}};
    bytes result(given.size());
    opengl::copy(s, mapped.view(t), host_view(result.data(), dense));
    EXPECT_TRUE(result == given) << f.internal;
    any_array direct{s, t.dtype(), t.shape()};
    opengl::copy(s, mapped.view(t), direct);
    EXPECT_EQ(to_string(s, direct), to_string(s, rows));
  }
}

TEST_F(cuda_opengl, rgb_goes_into_a_region_of_rgba_with_a_constant_alpha) {
  const opengl::texture t{make_texture(GL_RGBA8)};
  const bytes before = random_bytes(height * width * 4, 1);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, before.data());
  const bytes rgb = random_bytes(5 * 7 * 3, 2);
  const layout patch{dtype::uint8, {5, 7, 3}};
  bytes expected = before;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 7; ++x) {
      std::byte* texel = &expected[((2 + y) * width + 9 + x) * 4];
      std::copy_n(&rgb[(y * 7 + x) * 3], 3, texel);
      texel[3] = std::byte{128};
    }
  }

  std::optional<opengl::texels> region;
  {
    const opengl::mapping mapped{s, {t}};
    region = mapped.view(t).slice(0, 2, 7).slice(1, 9, 16);
    opengl::copy(s, host_view(rgb.data(), patch), *region, {}, 128);
    bytes back(rgb.size());
    opengl::copy(s, *region, host_view(back.data(), patch));
    EXPECT_TRUE(back == rgb);
    EXPECT_REFUSED(region->slice(1, 0, 8), range_error, "(5, 7, 4)");
    EXPECT_REFUSED(opengl::copy(s, host_view(rgb.data(), patch), mapped.view(t)), shape_error,
                   "(5, 7, 3)", "(13, 21, 4)");
  }
  EXPECT_REFUSED(opengl::copy(s, host_view(rgb.data(), patch), *region), argument_error,
                 "not mapped");
  EXPECT_TRUE(read_texture(GL_RGBA, GL_UNSIGNED_BYTE, expected.size()) == expected);
}

}  // namespace
}  // namespace restride::test
