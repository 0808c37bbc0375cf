// Each operation, and each of its options, reaches the library. tests/ops tests the library.

#include <array>
#include <cmath>

#include <restride/version.hpp>

#include "c/c_fixture.hpp"

namespace restride::test {
namespace {

using values = std::vector<double>;
using c_operations = c_test;
INSTANTIATE_TEST_SUITE_P(, c_operations, testing::ValuesIn(device::all()), device_test_name);

TEST(c_devices, are_those_of_the_library) {
  EXPECT_EQ(restride_version(), version());
  std::int32_t count = 0;
  EXPECT_OK(restride_device_count(&count));
  ASSERT_EQ(count, std::ssize(device::all()));
  for (int i = 0; i < count; ++i) {
    restride_device found{};
    restride_device_info info{};
    info.size = sizeof info;
    EXPECT_OK(restride_device_at(i, &found));
    EXPECT_OK(restride_device_describe(found, &info));
    EXPECT_EQ(info.name, device::all()[i].info().name);
    EXPECT_EQ(info.row_alignment, device::all()[i].info().row_alignment);
    EXPECT_EQ(info.is_gpu != 0, device::all()[i].info().is_gpu);
  }
}

TEST_P(c_operations, views_pick_their_elements) {
  restride_view view = upload(counting<double>(24), RESTRIDE_INT16, {2, 3, 4});
  EXPECT_OK(restride_view_select(&view, 0, 1));
  EXPECT_OK(restride_view_slice(&view, -1, 1, 4, 2));
  EXPECT_OK(restride_view_flip(&view, 0));
  EXPECT_OK(restride_view_permute(&view, extents{1, 0}.data()));
  EXPECT_EQ(download(view), (values{22, 18, 14, 24, 20, 16}));
  EXPECT_OK(restride_view_select(&view, 1, 0));
  EXPECT_OK(restride_view_reshape(&view, 2, extents{-1, 1}.data()));
  EXPECT_OK(restride_view_broadcast(&view, 2, extents{2, 2}.data()));
  EXPECT_EQ(download(view), (values{22, 22, 24, 24}));
}

TEST_P(c_operations, a_column_major_view_has_its_first_axis_fastest) {
  const auto stored = counting<float>(6);
  restride_view view{};
  EXPECT_OK(restride_view_column_major(host, stored.data(), RESTRIDE_FLOAT32, 2,
                                       extents{2, 3}.data(), &view));
  EXPECT_EQ(download(view), (values{1, 3, 5, 2, 4, 6}));
}

TEST_P(c_operations, opaque_elements_move_whole) {
  const auto stored = counting<char>(6);
  std::vector<char> result(6);
  restride_view from = on_host(stored.data(), -3, {2});
  const restride_view to = on_host(result.data(), -3, {2});
  EXPECT_OK(restride_view_flip(&from, 0));
  EXPECT_OK(restride_copy(s, &from, &to, nullptr));
  EXPECT_OK(restride_stream_synchronize(s));
  EXPECT_EQ(result, (std::vector<char>{4, 5, 6, 1, 2, 3}));
}

TEST_P(c_operations, a_copy_takes_every_option) {
  const restride_view from = upload({1, 2, 3, 4}, RESTRIDE_UINT8, {2, 2});
  const restride_view to = poisoned(RESTRIDE_INT32, {2, 2});
  const double scale[] = {10, 100}, bias = 4, mean = 1, deviation = 4;
  const std::int32_t axis = 1;
  const restride_copy_options options{
      sizeof options, scale, 2, &bias, 1, &mean, 1, &deviation, 1, &axis, RESTRIDE_ROUND_ZERO, 0};
  EXPECT_OK(restride_copy(s, &from, &to, &options));
  EXPECT_EQ(download(to), (values{3, 50, 8, 100}));
}

TEST_P(c_operations, plans_run_on_other_views_and_streams) {
  const std::array planned{poisoned(RESTRIDE_INT16, {3}), poisoned(RESTRIDE_UINT8, {2})};
  const std::array from{upload({1, 2, 3}, RESTRIDE_INT16, {3}),
                        upload({4, 5}, RESTRIDE_UINT8, {2})};
  const std::array to{poisoned(RESTRIDE_FLOAT32, {3}), poisoned(RESTRIDE_FLOAT16, {2})};
  restride_plan* one = nullptr;
  restride_plan* both = nullptr;
  restride_stream* other = nullptr;
  EXPECT_OK(restride_plan_copy(where, &planned[0], &to[0], nullptr, RESTRIDE_ESTIMATE, &one));
  EXPECT_OK(restride_plan_batch(where, 2, planned.data(), to.data(), nullptr, &both));
  const char* text = nullptr;
  EXPECT_OK(restride_plan_describe(one, &text));
  EXPECT_NE(std::string_view{text}.find("int16"), std::string_view::npos);

  EXPECT_OK(restride_plan_run(one, s, 1, from.data(), to.data()));
  EXPECT_EQ(download(to[0]), (values{1, 2, 3}));
  EXPECT_OK(restride_stream_create(where, &other));
  EXPECT_OK(restride_stream_wait(other, s));
  EXPECT_OK(restride_plan_run(both, other, 2, from.data(), to.data()));
  EXPECT_OK(restride_stream_wait(s, other));
  EXPECT_EQ(download(to[1]), (values{4, 5}));

  EXPECT_STATUS(restride_plan_run(one, s, 2, from.data(), to.data()), RESTRIDE_SHAPE_ERROR,
                "count is 2");
  EXPECT_STATUS(restride_plan_run(both, s, 1, from.data(), to.data()), RESTRIDE_SHAPE_ERROR, "2");
  EXPECT_STATUS(restride_plan_run(one, s, 1, &from[1], &to[1]), RESTRIDE_TYPE_ERROR, "uint8");
  EXPECT_OK(restride_stream_destroy(other));
  EXPECT_OK(restride_plan_destroy(one));
  EXPECT_OK(restride_plan_destroy(both));
}

TEST_P(c_operations, pads_take_each_mode_and_values) {
  const restride_view from = upload({1, 2, 3}, RESTRIDE_FLOAT32, {3});
  const restride_view to = poisoned(RESTRIDE_FLOAT32, {6});
  EXPECT_OK(restride_pad(s, &from, &to, nullptr, nullptr));
  EXPECT_EQ(download(to), (values{1, 2, 3, 0, 0, 0}));
  const std::int64_t before = 2;
  restride_pad_options how{sizeof how, &before, nullptr, 0, 0, 0};
  for (const auto& [mode, expected] : {std::pair{RESTRIDE_PAD_EDGE, values{1, 1, 1, 2, 3, 3}},
                                       {RESTRIDE_PAD_REFLECT, {3, 2, 1, 2, 3, 2}},
                                       {RESTRIDE_PAD_WRAP, {2, 3, 1, 2, 3, 1}}}) {
    how.mode = mode;
    EXPECT_OK(restride_pad(s, &from, &to, &how, nullptr));
    EXPECT_EQ(download(to), expected);
  }
  const std::int16_t each[] = {10, 20, 30, 40, 50, 60};
  const std::int32_t axis = 0;
  restride_copy_options options{};
  options.size = sizeof options;
  options.channel_axis = &axis;
  how = {sizeof how, &before, each, 6, RESTRIDE_INT16, RESTRIDE_PAD_CONSTANT};
  EXPECT_OK(restride_pad(s, &from, &to, &how, &options));
  EXPECT_EQ(download(to), (values{10, 20, 1, 2, 3, 60}));
  how.mode = RESTRIDE_PAD_WRAP;
  EXPECT_STATUS(restride_pad(s, &from, &to, &how, &options), RESTRIDE_ARGUMENT_ERROR, "only for");
}

TEST_P(c_operations, joins_rolls_and_gathers_follow_numpy) {
  const std::array parts{upload({1, 2, 3}, RESTRIDE_INT8, {3}),
                         upload({4, 5, 6}, RESTRIDE_INT8, {3})};
  const restride_view flat = poisoned(RESTRIDE_FLOAT32, {6});
  const restride_view pairs = poisoned(RESTRIDE_INT32, {3, 2});
  const restride_view rolled = poisoned(RESTRIDE_INT32, {3, 2});
  EXPECT_OK(restride_concatenate(s, 2, parts.data(), &flat, 0, nullptr));
  EXPECT_EQ(download(flat), counting<double>(6));
  EXPECT_OK(restride_stack(s, 2, parts.data(), &pairs, 1, nullptr));
  EXPECT_EQ(download(pairs), (values{1, 4, 2, 5, 3, 6}));
  EXPECT_OK(restride_roll(s, &pairs, &rolled, extents{1, 0}.data(), nullptr));
  EXPECT_EQ(download(rolled), (values{3, 6, 1, 4, 2, 5}));

  const restride_view list = upload({5, 0, 2}, RESTRIDE_INT32, {3});
  EXPECT_OK(restride_gather(s, &flat, &parts[0], &list, 0, nullptr));
  EXPECT_EQ(download(parts[0]), (values{6, 1, 3}));
  EXPECT_OK(restride_scatter(s, &parts[1], &flat, &list, 0, nullptr));
  EXPECT_EQ(download(flat), (values{5, 2, 6, 4, 5, 4}));

  const std::int64_t ignored = 0;
  const restride_index_options how{sizeof how, &ignored, 0, 0};
  EXPECT_OK(restride_gather_with(s, &flat, &parts[0], &list, 0, &how, nullptr));
  EXPECT_EQ(download(parts[0]), (values{4, 0, 6}));
  EXPECT_OK(restride_scatter_with(s, &parts[0], &flat, &list, 0, &how, nullptr));
  EXPECT_EQ(download(flat), (values{5, 2, 6, 4, 5, 4}));
  const restride_view others = upload({4, 1, 3}, RESTRIDE_INT32, {3});
  EXPECT_OK(restride_copy_pages(s, 1, &flat, &list, &flat, &others, 0, nullptr, nullptr));
  EXPECT_EQ(download(flat), (values{5, 5, 6, 6, 4, 4}));
}

TEST_P(c_operations, statistics_merge_and_travel) {
  const restride_view table = upload({1, 10, 3, NAN, -9, 30}, RESTRIDE_FLOAT32, {3, 2});
  const std::int64_t axis = 0, no_data = -9;
  const restride_stats_options options{sizeof options, &axis, 1, 1, &no_data, RESTRIDE_INT64, 1};
  std::array<restride_statistics*, 3> all{};
  const void* state = nullptr;
  std::size_t length = 0;
  EXPECT_OK(restride_stats(s, &table, &options, &all[0]));
  EXPECT_OK(restride_statistics_state(all[0], &state, &length));
  EXPECT_OK(restride_statistics_from_state(state, length, &all[1]));
  EXPECT_STATUS(restride_statistics_from_state(state, length - 1, &all[2]), RESTRIDE_ARGUMENT_ERROR,
                "state");
  EXPECT_OK(restride_statistics_merge(all[0], all[1], &all[2]));
  restride_stats_values found{};
  found.size = sizeof found;
  EXPECT_OK(restride_statistics_values(all[2], &found));
  ASSERT_EQ(found.length, 2U);
  EXPECT_EQ((extents{found.count[0], found.count[1]}), (extents{4, 4}));
  EXPECT_EQ((values{found.mean[0], found.mean[1], found.min[0], found.max[1]}),
            (values{2, 20, 1, 30}));
  EXPECT_NEAR(found.var[1], 400 / 3.0, 1e-4);
  EXPECT_NEAR(found.std[0], std::sqrt(4 / 3.0), 1e-6);
  for (restride_statistics* each : all) EXPECT_OK(restride_statistics_destroy(each));
}

TEST_P(c_operations, four_bits_take_zeros_and_a_tensor_scale) {
  const restride_view wide = upload({-7, 1, 3, 5}, RESTRIDE_FLOAT32, {4});
  const restride_view narrow = poisoned(RESTRIDE_UINT8, {2});
  const restride_view scales = poisoned(RESTRIDE_FLOAT16, {1});
  const restride_view zero = upload({8}, RESTRIDE_UINT8, {1});
  const float quarter = 0.25;
  const restride_view whole = on_host(&quarter, RESTRIDE_FLOAT32, {});
  const restride_block_format format{sizeof format,         nullptr, &zero, &whole,
                                     RESTRIDE_STORED_UINT4, 0};
  const std::int64_t block = 4;
  EXPECT_OK(
      restride_quantize_as(s, &wide, &narrow, &scales, &block, RESTRIDE_SCALES_ABSMAX, &format));
  EXPECT_EQ(download(narrow), (values{0x91, 0xdb}));
  EXPECT_EQ(download(scales), values{4});
  const restride_view back = poisoned(RESTRIDE_FLOAT32, {4});
  EXPECT_OK(restride_dequantize_as(s, &narrow, &back, &scales, &block, &format));
  EXPECT_EQ(download(back), download(wide));
}

TEST_P(c_operations, samples_are_packed_unpacked_and_calibrated) {
  const restride_view pixels = upload({0xabc, 5000}, RESTRIDE_FLOAT32, {2});
  const restride_view packed = poisoned(RESTRIDE_UINT8, {3});
  EXPECT_OK(restride_pack(s, &pixels, &packed, RESTRIDE_PACKED_MONO12P, nullptr));
  EXPECT_EQ(download(packed), (values{0xbc, 0xfa, 0xff}));
  EXPECT_OK(restride_unpack(s, &packed, &pixels, RESTRIDE_PACKED_INT12, nullptr));
  EXPECT_EQ(download(pixels), (values{0xabc - 4096, -1}));
  EXPECT_STATUS(restride_unpack(s, &packed, &pixels, RESTRIDE_PACKED_RAW10, nullptr),
                RESTRIDE_SHAPE_ERROR, "whole number");
  const restride_view flat = upload({4, -2}, RESTRIDE_INT8, {2});
  const restride_calibration by{sizeof by, nullptr, nullptr, nullptr, &flat, 0, 0};
  EXPECT_OK(restride_calibrate(s, &pixels, &pixels, &by));
  EXPECT_EQ(download(pixels), (values{-337, 0.5}));
}

TEST_P(c_operations, a_short_last_bin_holds_what_is_there) {
  const restride_view all = upload({1, 2, 4, 8, 16}, RESTRIDE_UINT8, {5});
  const restride_view binned = poisoned(RESTRIDE_FLOAT32, {3});
  const std::int64_t pairs = 2;
  EXPECT_OK(restride_bin(s, &all, &binned, &pairs, RESTRIDE_BIN_MEAN));
  EXPECT_EQ(download(binned), (values{1.5, 6, 16}));
  EXPECT_OK(restride_bin(s, &all, &binned, &pairs, RESTRIDE_BIN_MAX));
  EXPECT_EQ(download(binned), (values{2, 8, 16}));
}

TEST_P(c_operations, blocks_take_each_rule) {
  const restride_view wide = upload({254, -20, 381}, RESTRIDE_FLOAT32, {3});
  const restride_view narrow = poisoned(RESTRIDE_INT8, {3});
  const restride_view scales = poisoned(RESTRIDE_FLOAT32, {2});
  const std::int64_t block = 2;
  EXPECT_OK(restride_quantize(s, &wide, &narrow, &scales, &block, RESTRIDE_SCALES_ABSMAX));
  EXPECT_EQ(download(narrow), (values{127, -10, 127}));
  EXPECT_EQ(download(scales), (values{2, 3}));
  EXPECT_OK(restride_quantize(s, &wide, &narrow, &scales, &block, RESTRIDE_SCALES_POWER_OF_TWO));
  EXPECT_EQ(download(scales), (values{2, 4}));
  const restride_view given = upload({10, 100}, RESTRIDE_FLOAT32, {2});
  EXPECT_OK(restride_quantize(s, &wide, &narrow, &given, &block, RESTRIDE_SCALES_GIVEN));
  EXPECT_OK(restride_dequantize(s, &narrow, &wide, &given, &block));
  EXPECT_EQ(download(wide), (values{250, -20, 400}));
}

TEST_P(c_operations, frames_take_fits_boxes_and_lists) {
  const restride_view image = upload({10, 20, 30, 40}, RESTRIDE_UINT8, {1, 4});
  const restride_frame frames[] = {{&image, nullptr, nullptr, 0, 0},
                                   {&image, nullptr, nullptr, 0, 0}};
  const std::uint8_t grey = 7;
  restride_resize_options how{sizeof how,
                              RESTRIDE_NEAREST,
                              0,
                              RESTRIDE_FIT_PAD,
                              RESTRIDE_CHW,
                              0,
                              &grey,
                              1,
                              nullptr,
                              0,
                              nullptr,
                              0,
                              nullptr,
                              0};
  const restride_view boxed = poisoned(RESTRIDE_FLOAT32, {1, 3, 4});
  EXPECT_OK(restride_resize(s, frames, &boxed, &how, nullptr));
  EXPECT_EQ(download(boxed), (values{7, 7, 7, 7, 10, 20, 30, 40, 7, 7, 7, 7}));
  restride_placement place{};
  EXPECT_OK(restride_place(1, 4, 6, 8, &how, &place));
  EXPECT_EQ((extents{place.height, place.width, place.top, place.left}), (extents{2, 8, 2, 0}));
  EXPECT_EQ(place.scale_x, 2);

  const restride_view halves = poisoned(RESTRIDE_UINT8, {2, 1, 2});
  how = {sizeof how, RESTRIDE_BILINEAR, 1, 0, 0, 0, nullptr, 0, nullptr, 0, nullptr, 0, nullptr, 0};
  const double crops[] = {0, 0, 4, 1, 1, 0, 3, 1};
  const std::uint8_t mirrors[] = {1, 0};
  how.crops = crops;
  how.mirrors = mirrors;
  how.crop_count = how.mirror_count = 2;
  EXPECT_OK(restride_resize_list(s, 2, frames, &halves, &how, nullptr));
  EXPECT_EQ(download(halves), (values{35, 15, 20, 30}));
  how.size = offsetof(restride_resize_options, crops);  // As a program built with 0.2.0 has it.
  EXPECT_OK(restride_resize_list(s, 2, frames, &halves, &how, nullptr));
  EXPECT_EQ(download(halves), (values{15, 35, 15, 35}));
  const double boxes[] = {2, 0, 4, 1, 0, 0, 2, 1};
  how.boxes = boxes;
  how.box_count = 2;
  EXPECT_OK(restride_resize(s, frames, &halves, &how, nullptr));
  EXPECT_EQ(download(halves), (values{30, 40, 10, 20}));
}

TEST_P(c_operations, nv12_and_i420_become_rgb) {
  const restride_view luma = upload({100}, RESTRIDE_UINT8, {1, 1});
  const restride_view pairs = upload({128, 178}, RESTRIDE_UINT8, {1, 1, 2});
  const restride_view u = upload({128}, RESTRIDE_UINT8, {1, 1});
  const restride_view v = upload({178}, RESTRIDE_UINT8, {1, 1});
  for (restride_frame frame :
       {restride_frame{&luma, &pairs, nullptr, RESTRIDE_BT601, RESTRIDE_FULL_RANGE},
        restride_frame{&luma, &u, &v, RESTRIDE_BT601, RESTRIDE_FULL_RANGE}}) {
    const restride_view rgb = poisoned(RESTRIDE_UINT8, {1, 1, 3});
    EXPECT_OK(restride_resize(s, &frame, &rgb, nullptr, nullptr));
    EXPECT_EQ(download(rgb), (values{170, 64, 100}));  // 100 + 50 * (1.402, -0.714, 0)
    frame.matrix = 0;
    EXPECT_STATUS(restride_resize(s, &frame, &rgb, nullptr, nullptr), RESTRIDE_ARGUMENT_ERROR,
                  "matrix is 0");
  }
}

}  // namespace
}  // namespace restride::test
