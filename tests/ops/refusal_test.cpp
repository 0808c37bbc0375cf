// Bad requests. Each must name its cause and values, and write nothing.

#include <restride/restride.hpp>

#include "support/buffer.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

struct refusals : device_test {
  void TearDown() override { EXPECT_TRUE(target.download() == poison) << "bytes were written"; }

  bytes poison = random_bytes(4096, 1);
  buffer origin{s, bytes(poison.size())};
  buffer target{s, poison};
  any_view from = origin.view({dtype::float32, {5, 7}});
  any_view to = target.view({dtype::float32, {5, 7}});
};

INSTANTIATE_TEST_SUITE_P(, refusals, testing::ValuesIn(device::all()), device_test_name);

TEST_P(refusals, shapes_must_be_equal) {
  EXPECT_REFUSED(copy(s, from.permute({1, 0}), to), shape_error, "copy", "(7, 5)", "(5, 7)");
  EXPECT_REFUSED(copy(s, from.reshape({5, 7, 1}), to), shape_error, "(5, 7, 1)", "(5, 7)");
  EXPECT_REFUSED(copy(s, from.slice(0, 0, 1), to), shape_error, "(1, 7)", "(5, 7)");
  EXPECT_REFUSED(copy(s, from.slice(0, 0, 0), to.slice(1, 0, 0)), shape_error, "(0, 7)", "(5, 0)");
  EXPECT_REFUSED((copy_plan{s.device(), from.permute({1, 0}), to}), shape_error, "(7, 5)");
}

TEST_P(refusals, complex_does_not_become_real) {
  const any_view complex = origin.view({dtype::complex64, {5, 7}});
  EXPECT_REFUSED(copy(s, complex, to), type_error, "complex64", "float32");
  EXPECT_REFUSED(copy(s, complex, to.reinterpret(dtype::int32)), type_error, "complex64", "int32");
}

TEST_P(refusals, opaque_elements_are_never_cast_or_scaled) {
  const dtype opaque = dtype::opaque(4);
  EXPECT_REFUSED(copy(s, from.reinterpret(opaque), to), type_error, "opaque4", "float32");
  EXPECT_REFUSED(copy(s, from, to.reinterpret(opaque)), type_error, "opaque4", "float32");
  EXPECT_REFUSED(copy(s, origin.view({dtype::opaque(3), {5, 7}}), to.reinterpret(opaque)),
                 type_error, "opaque3", "opaque4");
  EXPECT_REFUSED(copy(s, from.reinterpret(opaque), to.reinterpret(opaque), {.scale = {2}}),
                 type_error, "opaque4");
}

TEST_P(refusals, scale_and_bias_must_fit_the_channel_axis) {
  EXPECT_REFUSED(copy(s, from, to, {.scale = {1, 2, 3, 4, 5}}), argument_error, "scale", "channel");
  EXPECT_REFUSED(copy(s, from, to, {.scale = {1, 2, 3}, .channel_axis = 1}), argument_error,
                 "scale", "3", "7");
  EXPECT_REFUSED(copy(s, from, to, {.scale = {1}, .bias = {1, 2}, .channel_axis = 0}),
                 argument_error, "bias", "2", "5");
  EXPECT_REFUSED(copy(s, from, to, {.scale = {1, 2}, .channel_axis = 4}), range_error, "4");
  EXPECT_REFUSED(copy(s, from, to, {.scale = {1, 2}, .channel_axis = -3}), range_error, "-3");
}

TEST_P(refusals, interlacing_needs_matching_channels) {
  EXPECT_REFUSED(interlace(s, from, to), shape_error, "interlace", "(5, 7)");
  EXPECT_REFUSED(deinterlace(s, from, to), shape_error, "deinterlace", "(5, 7)");
  EXPECT_REFUSED(interlace(s, origin.view({dtype::int8, {}}), target.view({dtype::int8, {}})),
                 argument_error, "interlace");
}

TEST_P(refusals, device_memcpy_needs_dense_disjoint_views_of_one_size) {
  EXPECT_REFUSED(device_memcpy(s, from.slice(0, 0, 4), to), argument_error, "device_memcpy");
  EXPECT_REFUSED(device_memcpy(s, from.flip(1), to), argument_error, "device_memcpy");
  EXPECT_REFUSED(device_memcpy(s, to.slice(0, 0, 4), to.slice(0, 1, 5)), argument_error);
}

TEST_P(refusals, a_plan_runs_only_on_the_layouts_it_was_made_for) {
  const copy_plan plan{s.device(), from, to};
  EXPECT_REFUSED(plan(s, from.slice(0, 0, 4), to.slice(0, 0, 4)), argument_error, "(4, 7)",
                 "(5, 7)");
  EXPECT_REFUSED(plan(s, from.flip(1), to), argument_error, "(28, -4)", "(28, 4)");
  EXPECT_REFUSED(plan(s, from, to.flip(0)), argument_error, "(-28, 4)", "(28, 4)");
  EXPECT_REFUSED(plan(s, from, to.reinterpret(dtype::int32)), argument_error, "int32", "float32");
}

TEST_P(refusals, the_stream_and_the_plan_must_be_for_the_device_of_the_views) {
  const auto all = device::all();
  if (all.size() == 1) GTEST_SKIP() << "needs a second device";
  const stream elsewhere{s.device().is_cpu() ? all[1] : device::cpu()};
  const any_array foreign{elsewhere, from.dtype(), from.shape()};
  const copy_plan plan{s.device(), from, to};
  if (!s.device().is_cpu()) {  // Any stream may copy within the host.
    EXPECT_REFUSED(copy(elsewhere, from, to), device_error, s.device().to_string(), "cpu");
  }
  EXPECT_REFUSED(plan(elsewhere, from, to), device_error, elsewhere.device().to_string());
  EXPECT_REFUSED(plan(s, foreign, to), device_error, elsewhere.device().to_string());
}

}  // namespace
}  // namespace restride::test
