// Types, dims, layouts and views: everything that describes elements without touching one.

#include <array>
#include <complex>
#include <limits>
#include <vector>

#include <restride/array.hpp>
#include <restride/array_file.hpp>
#include <restride/restride.hpp>
#include <restride/stats.hpp>

#include "support/numbers.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

// Strides (48, 16, 4).
layout box() {
  return {dtype::float32, {2, 3, 4}};
}

testing::AssertionResult has(const layout& elements, const dims& shape, const dims& strides,
                             std::int64_t offset = 0) {
  if (elements.shape() == shape && elements.strides() == strides && elements.offset() == offset) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "shape " << elements.shape() << ", strides "
                                     << elements.strides() << ", offset " << elements.offset();
}

static_assert(dtype::of<bool>() == dtype::boolean);
static_assert(dtype::of<const std::int16_t>() == dtype::int16);
static_assert(dtype::of<unsigned long long>() == dtype::uint64);
static_assert(dtype::of<bfloat16>() == dtype::bfloat16);
static_assert(dtype::of<std::complex<double>>() == dtype::complex128);
static_assert(std::is_convertible_v<view<float, 2>, view<const float, 2>>);
static_assert(!std::is_convertible_v<view<const float, 2>, any_view>);
static_assert(!std::is_convertible_v<any_const_view, any_view>);

TEST(dtype, every_name_parses_back) {
  for (const dtype type : numeric_types) EXPECT_EQ(dtype::parse(type.name()), type);
  EXPECT_EQ(dtype::opaque(12).name(), "opaque12");
  EXPECT_EQ(dtype::parse("opaque12"), (dtype::of<std::array<float, 3>>()));
}

TEST(dtype, short_and_numpy_names_parse) {
  for (const char* name : {"float32", "f32", "f4", "<f4"}) {
    EXPECT_EQ(dtype::parse(name), dtype::float32) << name;
  }
  EXPECT_EQ(dtype::parse("bool"), dtype::boolean);
  EXPECT_EQ(dtype::parse("<u2"), dtype::uint16);
}

TEST(dtype, unknown_names_and_bad_sizes_are_refused) {
  EXPECT_REFUSED(dtype::parse("float33"), type_error, "float33");
  EXPECT_REFUSED(dtype::parse(""), type_error);
  EXPECT_REFUSED(dtype::parse("opaque0"), type_error);
  EXPECT_REFUSED(dtype::parse("opaque12x"), type_error);
  EXPECT_REFUSED(dtype::opaque(-3), type_error, "-3");
}

TEST(dims, print_as_python_tuples) {
  EXPECT_EQ(dims{}.to_string(), "()");
  EXPECT_EQ(dims{5}.to_string(), "(5,)");
  EXPECT_EQ((dims{2, std::size_t{3}, -4L}).to_string(), "(2, 3, -4)");
}

TEST(dims, hold_64_values_and_no_more) {
  EXPECT_EQ(dims{std::vector<int>(64, 1)}.size(), 64);
  EXPECT_REFUSED(dims{std::vector<int>(65, 1)}, shape_error, "64");
}

TEST(layout, is_row_major_with_strides_in_bytes) {
  EXPECT_TRUE(has(box(), {2, 3, 4}, {48, 16, 4}));
  EXPECT_EQ(box().size(), 24);
  EXPECT_EQ(box().extent(-1), 4);
  EXPECT_EQ(box().stride(-3), 48);
  EXPECT_EQ((layout{dtype::int8, {}}).size(), 1);
  EXPECT_REFUSED(box().extent(3), range_error, "3");
  EXPECT_REFUSED(box().stride(-4), range_error, "-4");
}

TEST(layout, is_dense_only_in_order_and_without_gaps) {
  EXPECT_TRUE(box().is_dense());
  EXPECT_TRUE(box().slice(0, 1, 2).is_dense());
  EXPECT_TRUE((layout{dtype::int8, {3, 1}, {1, 77}}).is_dense());
  EXPECT_FALSE(box().slice(2, 0, 3).is_dense());
  EXPECT_FALSE(box().flip(0).is_dense());
  EXPECT_FALSE(box().permute({1, 0, 2}).is_dense());
}

TEST(layout, footprint_runs_from_the_lowest_byte_to_the_highest) {
  const byte_range range = layout{dtype::int16, {3, 4}, {-100, 6}, 1000}.footprint();
  EXPECT_EQ(range.begin, 800);
  EXPECT_EQ(range.end, 1020);
  const byte_range empty = layout{dtype::int16, {3, 0}, {100, 6}}.footprint();
  EXPECT_EQ(empty.begin, empty.end);
}

TEST(layout, malformed_and_overflowing_sizes_are_refused) {
  EXPECT_REFUSED((layout{dtype::int8, {2, -3}}), shape_error, "-3");
  EXPECT_REFUSED((layout{dtype::int8, {2, 3}, {1}}), shape_error);
  EXPECT_REFUSED((layout{dtype::int8, {1LL << 32, 1LL << 32}}), shape_error, "4294967296");
  EXPECT_REFUSED((layout{dtype::float64, {1LL << 61}}), shape_error);
  EXPECT_REFUSED((layout{dtype::int8, {1LL << 32, 1LL << 32}, {0, 0}}), shape_error);
  EXPECT_REFUSED((layout{dtype::int8, {3}, {huge}}), shape_error);
  EXPECT_REFUSED((layout{dtype::int8, {3}, {-huge}}), shape_error);
  EXPECT_REFUSED((layout{dtype::int8, {3}, {1}, huge - 1}), shape_error);
}

TEST(layout, slices_step_in_both_directions) {
  EXPECT_TRUE(has(box().slice(1, 1, 3), {2, 2, 4}, {48, 16, 4}, 16));
  EXPECT_TRUE(has(box().slice(-1, 0, 4, 3), {2, 3, 2}, {48, 16, 12}));
  EXPECT_TRUE(has(box().slice(2, 3, -1, -2), {2, 3, 2}, {48, 16, -8}, 12));
  EXPECT_EQ(box().slice(2, 4, 4).shape(), (dims{2, 3, 0}));
  EXPECT_EQ(box().slice(2, 1, 4, huge).shape(), (dims{2, 3, 1}));
}

TEST(layout, slices_are_never_clamped_or_wrapped) {
  EXPECT_REFUSED(box().slice(2, 0, 5), range_error, "slice", "5", "4");
  EXPECT_REFUSED(box().slice(2, -1, 4), range_error, "-1");
  EXPECT_REFUSED(box().slice(2, 4, 0, -1), range_error);
  EXPECT_REFUSED(box().slice(2, 3, -2, -1), range_error, "-2");
  EXPECT_REFUSED(box().slice(7, 0, 1), range_error, "7");
  EXPECT_REFUSED(box().slice(2, 0, 4, 0), argument_error, "step");
}

TEST(layout, select_drops_an_axis_and_flip_reverses_one) {
  EXPECT_TRUE(has(box().select(1, 2), {2, 4}, {48, 4}, 32));
  EXPECT_TRUE(has(box().flip(1), {2, 3, 4}, {48, -16, 4}, 32));
  EXPECT_TRUE(has(box().flip(1).flip(-2), {2, 3, 4}, {48, 16, 4}));
  EXPECT_REFUSED(box().select(1, 3), range_error, "select", "3");
  EXPECT_REFUSED(box().flip(5), range_error, "flip", "5");
}

TEST(layout, permute_takes_each_axis_once) {
  EXPECT_TRUE(has(box().permute({2, 0, 1}), {4, 2, 3}, {4, 48, 16}));
  EXPECT_TRUE(has(box().permute({-1, 0, 1}), {4, 2, 3}, {4, 48, 16}));
  EXPECT_REFUSED(box().permute({0, 1, 1}), shape_error, "permute", "(0, 1, 1)");
  EXPECT_REFUSED(box().permute({0, 2, -1}), shape_error);
  EXPECT_REFUSED(box().permute({0, 1}), shape_error);
  EXPECT_REFUSED(box().permute({0, 1, 3}), range_error, "3");
}

TEST(layout, reshape_works_wherever_no_copy_is_needed) {
  EXPECT_TRUE(has(box().reshape({4, -1}), {4, 6}, {24, 4}));
  EXPECT_TRUE(has(box().slice(2, 1, 3).reshape({6, 2}), {6, 2}, {16, 4}, 4));
  EXPECT_TRUE(has(box().flip(2).reshape({6, 2, 2}), {6, 2, 2}, {16, -8, -4}, 12));
  EXPECT_TRUE(has(box().permute({2, 0, 1}).reshape({4, 6}), {4, 6}, {4, 16}));
  EXPECT_EQ(box().slice(0, 0, 0).reshape({5, 0}).shape(), (dims{5, 0}));
}

TEST(layout, reshape_refuses_a_copy_or_another_count) {
  EXPECT_REFUSED(box().slice(2, 0, 3).reshape({18}), shape_error, "reshape");
  EXPECT_REFUSED(box().permute({1, 0, 2}).reshape({6, 4}), shape_error);
  EXPECT_REFUSED(box().reshape({5, 5}), shape_error, "(2, 3, 4)", "(5, 5)");
  EXPECT_REFUSED(box().reshape({5, -1}), shape_error);
  EXPECT_REFUSED(box().reshape({-1, -1}), shape_error);
  EXPECT_REFUSED(box().reshape({0, -1}), shape_error);
}

TEST(layout, broadcast_repeats_only_new_axes_and_those_of_extent_one) {
  const layout column{dtype::int16, {3, 1}};
  EXPECT_TRUE(has(column.broadcast({2, 3, 5}), {2, 3, 5}, {0, 2, 0}));
  EXPECT_REFUSED(column.broadcast({4, 5}), shape_error, "(3, 1)", "(4, 5)");
  EXPECT_REFUSED(column.broadcast({3}), shape_error);
}

TEST(layout, reinterpret_resizes_a_last_axis_without_gaps) {
  EXPECT_TRUE(has(box().reinterpret(dtype::uint8), {2, 3, 16}, {48, 16, 1}));
  EXPECT_TRUE(has(box().reinterpret(dtype::complex64), {2, 3, 2}, {48, 16, 8}));
  EXPECT_TRUE(has(box().flip(2).reinterpret(dtype::int32), {2, 3, 4}, {48, 16, -4}, 12));
  EXPECT_REFUSED(box().slice(2, 0, 4, 2).reinterpret(dtype::uint8), argument_error, "reinterpret");
  EXPECT_REFUSED(box().reinterpret(dtype::opaque(12)), argument_error, "opaque12");
}

TEST(layout, components_add_a_last_axis) {
  EXPECT_TRUE(has(box().flip(2).components(dtype::uint16), {2, 3, 4, 2}, {48, 16, -4, 2}, 12));
  EXPECT_REFUSED(box().components(dtype::opaque(3)), argument_error, "opaque3");
}

TEST(view, typed_operations_move_the_address_as_the_layout_does) {
  std::array<float, 24> values{};
  const auto whole = host_view(values.data(), {2, 3, 4});
  EXPECT_TRUE(whole.device().is_cpu());
  EXPECT_EQ(whole.select(0, 1).slice(0, 1, 3).flip(1).data(), &values[19]);
  EXPECT_TRUE(has(whole.permute({2, 0, 1}).reshape({4, 6}).layout(), {4, 6}, {4, 16}));
  EXPECT_TRUE(
      has(whole.reinterpret<double>().components<float>().layout(), {2, 3, 2, 2}, {48, 16, 8, 4}));
}

TEST(view, the_typed_form_needs_the_right_type_and_rank) {
  std::array<float, 24> values{};
  const any_view whole = host_view(values.data(), box());
  EXPECT_EQ((whole.flip(0).as<float, 3>().data()), &values[12]);
  EXPECT_REFUSED((whole.as<int, 3>()), type_error, "float32", "int32");
  EXPECT_REFUSED((whole.as<float, 2>()), shape_error, "2");
}

TEST(view, as_strided_stays_within_the_footprint) {
  std::array<float, 24> values{};
  const any_view half = host_view(values.data(), box()).select(0, 1);
  EXPECT_EQ(half.as_strided({dtype::int16, {2}, {42}, 4}).data(), &values[13]);
  EXPECT_REFUSED(half.as_strided({dtype::int16, {2}, {43}, 4}), range_error);
  EXPECT_REFUSED(half.as_strided({dtype::int16, {2}, {-5}, 4}), range_error);
}

TEST(view, only_an_empty_one_may_be_null) {
  float* const nowhere = nullptr;
  EXPECT_EQ(host_view(nowhere, {0, 3}).size(), 0);
  EXPECT_REFUSED(host_view(nowhere, {2, 3}), argument_error, "null");
}

template <class View>
concept shows_its_memory = requires(View elements) { elements.memory(); } ||
                           std::constructible_from<View, detail::memory, layout>;

TEST(view, is_made_only_by_checked_calls) {
  static_assert(!shows_its_memory<any_view> && !shows_its_memory<any_const_view>);
  static_assert(!shows_its_memory<view<float, 2>>);
}

TEST(view, its_layout_counts_from_its_first_element) {
  float values[4][3] = {};
  const auto typed = host_view(&values[0][0], {4, 3}).slice(0, 1, 4).flip(1);
  const any_view rows = typed;
  EXPECT_EQ(typed.layout().offset(), 0);
  EXPECT_EQ(rows.slice(0, 1, 3).layout().offset(), 0);
  EXPECT_EQ(rows.as_strided(rows.layout().select(0, 0)).data(), &values[1][2]);
  EXPECT_EQ(rows.as_strided(rows.layout().select(0, 2).flip(0)).data(), &values[3][0]);
  EXPECT_EQ(host_view(rows.data(), rows.layout()).data(), &values[1][2]);
}

template <class T>
constexpr bool copies_its_shape = !std::is_reference_v<decltype(std::declval<T>().shape())>;
template <class T>
constexpr bool copies_its_strides = !std::is_reference_v<decltype(std::declval<T>().strides())>;
template <class T>
constexpr bool copies_its_layout = !std::is_reference_v<decltype(std::declval<T>().layout())>;
template <class... T>
constexpr bool copy_both = ((copies_its_shape<T> && copies_its_strides<T>) && ...);

TEST(view, a_temporarys_shape_outlives_it) {
  static_assert(copy_both<layout, any_view, view<float, 2>, any_array, array<float, 2>>);
  static_assert(copies_its_shape<pending_statistics> && copies_its_shape<stats_plan>);
  static_assert(copies_its_layout<any_view> && copies_its_layout<array_reader>);
  float values[6] = {};
  const any_view whole = host_view(values, {2, 3});
  dims seen;
  for (const std::int64_t extent : whole.permute({1, 0}).layout().shape()) seen.push_back(extent);
  EXPECT_EQ(seen, (dims{3, 2}));
}

}  // namespace
}  // namespace restride::test
