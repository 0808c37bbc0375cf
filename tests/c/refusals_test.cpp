#include <string>
#include <thread>

#include "c/c_fixture.hpp"

namespace restride::test {
namespace {

using c_refusals = c_test;
INSTANTIATE_TEST_SUITE_P(, c_refusals, testing::ValuesIn(device::all()), device_test_name);

#define EXPECT_NULL_REFUSED(call, name) \
  EXPECT_STATUS(call, RESTRIDE_ARGUMENT_ERROR, name " is null")

TEST_P(c_refusals, a_null_pointer_is_named) {
  const restride_view a = poisoned(RESTRIDE_FLOAT32, {2});
  restride_view b = poisoned(RESTRIDE_FLOAT32, {2});
  restride_array* array = nullptr;
  const restride_frame no_pixels{};
  EXPECT_NULL_REFUSED(restride_copy(nullptr, &a, &b, nullptr), "restride_copy: stream");
  EXPECT_NULL_REFUSED(restride_copy(s, nullptr, &b, nullptr), "source");
  EXPECT_NULL_REFUSED(restride_copy(s, &a, nullptr, nullptr), "destination");
  EXPECT_NULL_REFUSED(restride_device_parse(nullptr, &where), "name");
  EXPECT_NULL_REFUSED(restride_device_count(nullptr), "result");
  EXPECT_NULL_REFUSED(restride_device_describe(where, nullptr), "result");
  EXPECT_NULL_REFUSED(restride_stream_create(where, nullptr), "result");
  EXPECT_NULL_REFUSED(restride_stream_wait(s, nullptr), "other");
  EXPECT_NULL_REFUSED(restride_array_create(s, RESTRIDE_INT8, 1, nullptr, 0, &array), "shape");
  EXPECT_NULL_REFUSED(restride_array_view(nullptr, &b), "array");
  EXPECT_NULL_REFUSED(restride_view_flip(nullptr, 0), "view");
  EXPECT_NULL_REFUSED(restride_view_permute(&b, nullptr), "axes");
  EXPECT_NULL_REFUSED(restride_plan_run(nullptr, s, 1, &a, &b), "plan");
  EXPECT_NULL_REFUSED(restride_fill(s, &b, RESTRIDE_INT8, nullptr), "value");
  EXPECT_NULL_REFUSED(restride_stack(s, 1, nullptr, &b, 0, nullptr), "sources");
  EXPECT_NULL_REFUSED(restride_roll(s, &a, &b, nullptr, nullptr), "shifts");
  EXPECT_NULL_REFUSED(restride_gather(s, &a, &b, nullptr, 0, nullptr), "indices");
  EXPECT_NULL_REFUSED(restride_stats(s, &a, nullptr, nullptr), "result");
  EXPECT_NULL_REFUSED(restride_quantize(s, &a, &b, &b, nullptr, 0), "block");
  EXPECT_NULL_REFUSED(restride_resize(s, nullptr, &b, nullptr, nullptr), "source");
  EXPECT_NULL_REFUSED(restride_resize(s, &no_pixels, &b, nullptr, nullptr), "pixels");
  EXPECT_STATUS(restride_view_row_major(host, nullptr, RESTRIDE_INT8, 1, a.shape, &b),
                RESTRIDE_ARGUMENT_ERROR, "null");
  EXPECT_EQ(array, nullptr);
  EXPECT_OK(restride_array_destroy(nullptr));
}

TEST_P(c_refusals, a_handle_of_another_kind_or_a_dead_one_is_refused) {
  restride_array* array = nullptr;
  restride_view view{};
  EXPECT_OK(restride_array_create(s, RESTRIDE_INT8, 0, nullptr, 0, &array));
  EXPECT_OK(restride_array_view(array, &view));
  auto* const mistaken = reinterpret_cast<restride_stream*>(array);
  EXPECT_STATUS(restride_stream_synchronize(mistaken), RESTRIDE_ARGUMENT_ERROR,
                "stream is a restride_array, not a restride_stream");
  EXPECT_STATUS(restride_stream_destroy(mistaken), RESTRIDE_ARGUMENT_ERROR, "is a restride_array");
  EXPECT_STATUS(restride_stream_synchronize(reinterpret_cast<restride_stream*>(&view)),
                RESTRIDE_ARGUMENT_ERROR, "is not a restride_stream");
  EXPECT_OK(restride_array_destroy(array));
  poisoned(RESTRIDE_INT8, {});  // It may well get the same memory.
  EXPECT_STATUS(restride_array_destroy(array), RESTRIDE_ARGUMENT_ERROR, "destroyed");
  EXPECT_STATUS(restride_fill(s, &view, RESTRIDE_FLOAT64, &poison), RESTRIDE_ARGUMENT_ERROR,
                "the array of destination");
}

TEST_P(c_refusals, an_option_struct_must_give_its_size) {
  const restride_view from = upload({1, 2}, RESTRIDE_FLOAT32, {2});
  const restride_view to = poisoned(RESTRIDE_FLOAT32, {2});
  struct {
    restride_copy_options known;
    std::int64_t later;
  } options{};
  for (const std::size_t size : {0UL, sizeof options.known - 1, SIZE_MAX}) {
    options.known.size = size;
    EXPECT_STATUS(restride_copy(s, &from, &to, &options.known), RESTRIDE_ARGUMENT_ERROR,
                  "options->size is " + std::to_string(size));
  }
  options.known.size = sizeof options;
  options.later = 1;
  EXPECT_STATUS(restride_copy(s, &from, &to, &options.known), RESTRIDE_UNSUPPORTED_ERROR,
                "this version");
  EXPECT_EQ(download(to), (std::vector{poison, poison}));
  options.later = 0;
  EXPECT_OK(restride_copy(s, &from, &to, &options.known));
  EXPECT_EQ(download(to), counting<double>(2));

  const restride_pad_options pad{};
  const restride_stats_options stats{};
  const restride_resize_options resize{};
  restride_device_info info{};
  restride_statistics* result = nullptr;
  restride_placement place{};
  EXPECT_STATUS(restride_pad(s, &from, &to, &pad, nullptr), RESTRIDE_ARGUMENT_ERROR, "size is 0");
  EXPECT_STATUS(restride_stats(s, &from, &stats, &result), RESTRIDE_ARGUMENT_ERROR, "size is 0");
  EXPECT_STATUS(restride_place(1, 1, 1, 1, &resize, &place), RESTRIDE_ARGUMENT_ERROR, "size is 0");
  EXPECT_STATUS(restride_device_describe(where, &info), RESTRIDE_ARGUMENT_ERROR, "size is 0");
}

TEST_P(c_refusals, a_list_whose_count_was_forgotten_is_not_ignored) {
  const restride_view from = upload({1, 2}, RESTRIDE_FLOAT32, {2});
  const restride_view to = poisoned(RESTRIDE_FLOAT32, {2});
  const std::int64_t axis = 0;
  restride_copy_options copy{};
  copy.size = sizeof copy;
  copy.scale = &poison;
  const restride_pad_options pad{sizeof pad, nullptr, &poison, 0, RESTRIDE_FLOAT64, 0};
  const restride_stats_options stats{sizeof stats, &axis, 0, 0, nullptr, 0, 0};
  restride_statistics* result = nullptr;
  EXPECT_STATUS(restride_copy(s, &from, &to, &copy), RESTRIDE_ARGUMENT_ERROR,
                "scale is given, but");
  EXPECT_STATUS(restride_pad(s, &from, &to, &pad, nullptr), RESTRIDE_ARGUMENT_ERROR,
                "values is given");
  EXPECT_STATUS(restride_stats(s, &from, &stats, &result), RESTRIDE_ARGUMENT_ERROR,
                "axes is given");
  EXPECT_EQ(download(to), (std::vector{poison, poison}));
}

TEST_P(c_refusals, a_view_that_was_filled_in_wrongly_writes_nothing) {
  const restride_view from = upload({1, 2}, RESTRIDE_FLOAT32, {2});
  const restride_view to = poisoned(RESTRIDE_FLOAT32, {2});
  const auto copy_to = [&](auto spoil) {
    restride_view spoilt = to;
    spoil(spoilt);
    return restride_copy(s, &from, &spoilt, nullptr);
  };
  EXPECT_STATUS(copy_to([](auto& v) { v.rank = 65; }), RESTRIDE_SHAPE_ERROR, "65 axes");
  EXPECT_STATUS(copy_to([](auto& v) { v.rank = -1; }), RESTRIDE_SHAPE_ERROR, "-1 axes");
  EXPECT_STATUS(copy_to([](auto& v) { v.shape[0] = 1; }), RESTRIDE_SHAPE_ERROR,
                "restride_copy: the source has shape (2,)");
  EXPECT_STATUS(copy_to([](auto& v) { v.dtype = 0; }), RESTRIDE_TYPE_ERROR, "unknown");
  EXPECT_STATUS(copy_to([](auto& v) { v.dtype = 19; }), RESTRIDE_TYPE_ERROR, "unknown");
  EXPECT_STATUS(copy_to([](auto& v) { v.strides[0] = 0; }), RESTRIDE_OVERLAP_ERROR, "destination");
  EXPECT_STATUS(copy_to([](auto& v) { v.strides[0] = 8; }), RESTRIDE_RANGE_ERROR, "");
  EXPECT_STATUS(copy_to([](auto& v) { v.offset = -4; }), RESTRIDE_RANGE_ERROR,
                "destination takes bytes -4 to 4");
  EXPECT_STATUS(copy_to([](auto& v) { v.device.kind = 3; }), RESTRIDE_ARGUMENT_ERROR, "kind is 3");
  EXPECT_STATUS(copy_to([](auto& v) { v.device.index = 99; }), RESTRIDE_DEVICE_ERROR, "99");
  EXPECT_EQ(download(to), (std::vector{poison, poison}));
}

TEST_P(c_refusals, an_array_that_cannot_be_made_gives_no_handle) {
  const std::int64_t huge = std::int64_t{1} << 60;
  restride_array* array = nullptr;
  EXPECT_STATUS(restride_array_create(s, RESTRIDE_INT8, 0, nullptr, 8, &array),
                RESTRIDE_ARGUMENT_ERROR, "flags");
  EXPECT_STATUS(restride_array_create(s, RESTRIDE_INT8, 1, &huge, 0, &array), RESTRIDE_MEMORY_ERROR,
                "");
  EXPECT_EQ(array, nullptr);
}

TEST(c_errors, each_thread_has_its_own_message) {
  EXPECT_STATUS(restride_set_cpu_threads(-7), RESTRIDE_ARGUMENT_ERROR, "-7");
  std::thread{[] {
    EXPECT_STREQ(restride_last_error(), "");
    EXPECT_NULL_REFUSED(restride_device_count(nullptr), "result");
  }}.join();
  EXPECT_NE(std::string_view{restride_last_error()}.find("-7"), std::string_view::npos);
}

}  // namespace
}  // namespace restride::test
