#include <array>
#include <deque>

#include "support/mirror.hpp"
#include "support/property.hpp"
#include "support/reference_resize.hpp"

#ifdef RESTRIDE_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace restride::test {
namespace {

using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(frames);

i64 random_side(dice& roll) {
  return roll.between(1, roll.pick({6, 40, 40, 150}));
}

/// Packed pixels, planes or worse, at any offset and pitch.
layout random_image(dice& roll, dtype type, dims shape) {
  const int rank = shape.size();
  const dims wanted = shape;
  const bool has_planes = roll.one_in(3);
  if (roll.one_in(2)) shape[rank - 2] += roll.between(1, 7);
  if (roll.one_in(8)) ++shape[rank - 1];
  dims strides = layout{type, shape}.strides();
  for (int axis = rank - 3; axis < rank - 1 && has_planes; ++axis) strides[axis] /= shape[rank - 1];
  if (has_planes) strides[rank - 1] = strides[rank - 3] * shape[rank - 3];
  layout image{type, wanted, strides};
  for (int axis = 0; axis < rank; ++axis) {
    if (roll.one_in(axis == rank - 1 ? 3 : 8)) image = image.flip(axis);
  }
  return shifted(image, roll.one_in(2) ? roll.below(16) * (roll.one_in(4) ? 1 : type.size()) : 0);
}

resize_options random_options(dice& roll) {
  resize_options how{.filter = roll.pick({resize_filter::bilinear, resize_filter::bicubic,
                                          resize_filter::nearest, resize_filter::lanczos}),
                     .antialias = !roll.one_in(3),
                     .fit = roll.pick({resize_fit::stretch, resize_fit::pad, resize_fit::crop,
                                       resize_fit::crop_floor, resize_fit::pad_top_left})};
  if (how.fit == resize_fit::pad) how.fill = {114};
  return how;
}

/// Frames on a device, and their pixels on the host.
struct frame_set {
  void add_pixels(const stream& s, const layout& elements) {
    mirror& image = arrays.emplace_back(s, elements, arrays.size());
    sources.emplace_back(image.view());
    pixels.push_back(image.twin());
  }

  /// The CPU converts the colours. A test of its own holds that against the formula.
  void add_yuv(const stream& s, dice& roll, i64 height, i64 width) {
    const auto plane = [&](i64 rows, i64 columns, i64 channels) -> mirror& {
      layout image = random_image(roll, dtype::uint8, {rows, columns, channels});
      for (const int axis : {0, 1}) {  // An odd side cannot be mirrored.
        if (image.shape()[axis] % 2 == 1 && image.strides()[axis] < 0) image = image.flip(axis);
      }
      return arrays.emplace_back(s, image, arrays.size());
    };
    const bool has_pairs = roll.one_in(2);
    mirror& y = plane(height, width, 1);
    mirror& u = plane((height + 1) / 2, (width + 1) / 2, has_pairs ? 2 : 1);
    mirror& v = plane((height + 1) / 2, (width + 1) / 2, 1);
    const auto frame_of = [&](any_view (mirror::*side)()) {
      const auto flat = [&](mirror& of) { return (of.*side)().select(2, 0); };
      return has_pairs ? yuv(flat(y), (u.*side)(), yuv_matrix::bt709, yuv_range::limited)
                       : yuv(flat(y), flat(u), flat(v), yuv_matrix::bt601, yuv_range::full);
    };
    sources.push_back(frame_of(&mirror::view));
    pixels.push_back(arrays.emplace_back(s, layout{dtype::uint8, {height, width, 3}}, 0).twin());
    resize(stream{device::cpu()}, frame_of(&mirror::twin), pixels.back());
  }

  std::deque<mirror> arrays;
  std::vector<frame> sources;
  std::vector<any_view> pixels;
};

TEST_P(frames, random_lists_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) {
    const i64 channels = roll.pick({3, 3, 3, 1, 2, 4});
    frame_set from;
    for (i64 count = roll.between(1, 3); count > 0; --count) {
      const i64 height = random_side(roll);
      const i64 width = random_side(roll);
      channels == 3 && roll.one_in(3)
          ? from.add_yuv(s, roll, height, width)
          : from.add_pixels(s, random_image(roll, dtype::uint8, {height, width, channels}));
    }
    const dtype type = roll.pick({dtype::uint8, dtype::float16, dtype::float32, dtype::int64});
    const image_size size{random_side(roll),
                          roll.one_in(2) ? 4 * roll.between(1, 20) : random_side(roll)};
    resize_options how = random_options(roll);
    resize_options each = how;
    for (std::size_t i = roll.one_in(3) ? from.pixels.size() : 0; i > 0; --i)
      how.mirrors.push_back(roll.one_in(2));
    for (any_view& image : std::span{from.pixels}.first(roll.one_in(3) ? from.pixels.size() : 0)) {
      const i64 top = roll.below(image.extent(0)) / 2 * 2;
      const i64 left = roll.below(image.extent(1)) / 2 * 2;
      const i64 bottom = roll.between(top + 1, image.extent(0));
      const i64 right = roll.between(left + 1, image.extent(1));
      const auto edge = [](i64 pixel) { return static_cast<double>(pixel); };
      how.crops.push_back({edge(left), edge(top), edge(right), edge(bottom)});
      image = image.slice(0, top, bottom).slice(1, left, right);
    }
    copy_options options{.scale = {0.5, 1, 2, 3}, .bias = {-1}, .channel_axis = -1};
    options.scale.resize(channels);
    mirror to{s, random_image(roll, type, resized_shape(from.sources, size)), 9, guard};
    resize(s, from.sources, to.view(), how, options);
    for (i64 i = 0; i < std::ssize(from.pixels); ++i) {
      each.mirrors = {!how.mirrors.empty() && how.mirrors[i]};
      reference_resize(from.pixels[i], to.twin().select(0, i), each, options);
    }
    return to.agrees() << "\nfilter " << static_cast<int>(how.filter) << ", fit "
                       << static_cast<int>(how.fit) << ", " << how.crops.size() << " crops, "
                       << how.mirrors.size() << " mirrors, from " << from.pixels[0].shape()
                       << from.pixels[0].strides() << " to " << to.view().shape()
                       << to.view().strides();
  }));
}

TEST_P(frames, random_boxes_match_the_reference) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    mirror from{s, random_image(roll, dtype::uint8, {50, 70, 3}), 1};
    resize_options how{.filter = random_options(roll).filter, .boxes = std::vector<image_box>{}};
    const auto edge = [&](i64 low, i64 high) {
      return static_cast<double>(roll.between(7 * low, 7 * high)) / 7;
    };
    for (i64 count = roll.between(1, 3); count > 0; --count)
      how.boxes->push_back({edge(0, 30), edge(0, 20), edge(31, 70), edge(21, 50)});
    const dims shape = resized_shape(from.view(), {random_side(roll), random_side(roll)}, how);
    mirror to{s, {dtype::uint8, shape}, 2, guard};
    resize(s, from.view(), to.view(), how);
    for (i64 i = 0; i < shape[0]; ++i, how.boxes->erase(how.boxes->begin()))
      reference_resize(from.twin(), to.twin().select(0, i), how);
    return to.agrees();
  }));
}

TEST_P(frames, large_batches_and_extreme_ratios_match_the_reference) {
  using sizes = std::array<i64, 4>;
  for (const auto [height, width, new_height, new_width] : {sizes{270, 481, 224, 300},
                                                            {8000, 2, 1, 3},
                                                            {2, 8000, 3, 1},
                                                            {1, 1, 8000, 2},
                                                            {1, 2, 2, 8000},
                                                            {700, 900, 20, 14}}) {
    mirror from{s, {dtype::uint8, {2, height, width, 3}}, 1};
    mirror to{s, {dtype::uint8, {2, 3, new_height, new_width}}, 2, guard};
    const resize_options how{.filter = resize_filter::bicubic, .layout = image_layout::chw};
    resize(s, from.view(), to.view(), how);
    for (const int i : {0, 1})
      reference_resize(from.twin().select(0, i), to.twin().select(0, i).permute({1, 2, 0}), how);
    EXPECT_TRUE(to.agrees()) << height << " by " << width;
  }
}

TEST_P(frames, yuv_is_within_a_level_of_the_formula) {
  mirror y{s, {dtype::uint8, {34, 50}}, 1};
  mirror uv{s, {dtype::uint8, {17, 25, 2}}, 2};
  array<std::uint8_t, 3> rgb{s, {34, 50, 3}};
  resize(s, yuv(y.view(), uv.view(), yuv_matrix::bt709, yuv_range::limited), rgb);
  array<std::uint8_t, 3> result{stream{device::cpu()}, {34, 50, 3}};
  copy(s, rgb, result);
  s.synchronize();
  const host_accessor actual{result};
  const auto at = [](mirror& plane, i64 index) {
    return static_cast<const std::uint8_t*>(plane.twin().data())[index];
  };
  for (i64 i = 0; i < y.twin().size(); ++i) {
    const i64 pair = i / 100 * 50 + i % 50 / 2 * 2;
    const double luma = (at(y, i) - 16) / 219.0;
    const double red = luma + 2 * (1 - 0.2126) * (at(uv, pair + 1) - 128) / 224;
    const double blue = luma + 2 * (1 - 0.0722) * (at(uv, pair) - 128) / 224;
    const std::array exact{red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue};
    for (int c = 0; c < 3; ++c)
      ASSERT_NEAR(actual(i / 50, i % 50, c), 255 * std::clamp(exact[c], 0.0, 1.0), 0.6);
  }
}

TEST_P(frames, a_plan_runs_on_new_frames_and_refuses_others) {
  const layout image{dtype::uint8, {30, 40, 3}};
  mirror planned{s, image, 1};
  mirror from{s, shifted(image, 5), 2};
  mirror to{s, {dtype::float32, {16, 16, 3}}, 3, guard};
  const resize_plan plan{s.device(), planned.view(), to.view(), {.fit = resize_fit::pad}};
  EXPECT_REFUSED(plan(s, from.view().flip(1), to.view()), shape_error, "frame 0",
                 "the plan is for");
  EXPECT_REFUSED(plan(s, from.view(), to.view().flip(0)), shape_error, "destination");
  EXPECT_REFUSED(resize(s, from.view(), to.view().permute({2, 0, 1})), shape_error, "(H, W, 3)");
  EXPECT_REFUSED(resize(s, from.view().slice(0, 0, 0), to.view()), shape_error, "empty");
  EXPECT_TRUE(to.agrees());
  plan(s, from.view(), to.view());
  reference_resize(from.twin(), to.twin(), {.fit = resize_fit::pad});
  EXPECT_TRUE(to.agrees());
}

#ifdef RESTRIDE_HAS_CUDA
TEST_P(frames, images_of_different_sizes_are_one_node_of_a_graph) {
  if (s.device().kind() != device_kind::cuda) GTEST_SKIP() << "only CUDA has graphs";
  frame_set from;
  for (const i64 side : {20, 90, 33}) from.add_pixels(s, {dtype::uint8, {side, side + 7, 3}});
  mirror to{s, {dtype::float16, {3, 24, 24, 3}}, 1, guard};
  cudaStream_t handle = cuda::native_handle(s);
  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  resize_plan{s.device(), from.sources, to.view()}(s, from.sources, to.view());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  std::size_t nodes = 0;
  ASSERT_EQ(cudaGraphGetNodes(graph, nullptr, &nodes), cudaSuccess);
  EXPECT_EQ(nodes, 1U);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&runnable, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(runnable, handle), cudaSuccess);
  for (const int i : {0, 1, 2}) reference_resize(from.pixels[i], to.twin().select(0, i), {});
  EXPECT_TRUE(to.agrees());
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}
#endif

}  // namespace
}  // namespace restride::test
