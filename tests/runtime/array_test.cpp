#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <restride/restride.hpp>

#include "support/buffer.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(arrays);

static_assert(!std::is_copy_constructible_v<array<float, 2>>);
static_assert(std::is_nothrow_move_constructible_v<array<float, 2>>);
static_assert(!std::is_convertible_v<const array<float, 2>&, any_view>);

bytes download(const stream& s, const any_const_view& elements) {
  bytes contents(elements.size_bytes());
  copy(s, elements, host_view(contents.data(), layout{elements.dtype(), elements.shape()}));
  return contents;
}

bytes upload_noise(const stream& s, const any_view& elements) {
  bytes contents = random_bytes(elements.size_bytes(), 1);
  copy(s, host_view(contents.data(), layout{elements.dtype(), elements.shape()}), elements);
  return contents;
}

TEST_P(arrays, are_dense_and_on_the_device_of_their_stream) {
  const array<std::int16_t, 3> a{s, {2, 3, 5}};
  EXPECT_EQ(a.device(), s.device());
  EXPECT_TRUE(a.stream() == s);
  EXPECT_EQ(dims{a.strides()}, (dims{30, 10, 2}));
  EXPECT_EQ(a.size_bytes(), 60);
}

TEST_P(arrays, are_zeroed_even_where_memory_is_reused) {
  for (const allocation how : {allocation{}, pitched, pinned}) {
    for (int round = 0; round < 3; ++round) {
      any_array a{s, dtype::uint8, {37, 101}, how};
      EXPECT_TRUE(download(s, a) == bytes(a.size_bytes()));
      upload_noise(s, a);
    }
  }
}

TEST_P(arrays, pitched_rows_are_aligned_and_hold_their_elements) {
  const auto alignment = s.device().info().row_alignment;
  for (const dtype type : {dtype::uint8, dtype::float32, dtype::opaque(12)}) {
    any_array a{s, type, {2, 3, 17}, pitched};
    EXPECT_EQ(a.stride(2), type.size());
    EXPECT_EQ(a.stride(1) % alignment, 0);
    EXPECT_LT(a.stride(1), 17 * type.size() + alignment);
    EXPECT_EQ(a.stride(0), 3 * a.stride(1));
    const bytes uploaded = upload_noise(s, a);
    EXPECT_TRUE(download(s, a) == uploaded) << type;
  }
}

TEST_P(arrays, pinned_ones_are_host_memory) {
  array<int, 1> on_host{s, {3}, pinned};
  array<int, 1> on_device{s, {3}};
  const std::vector values{7, 8, 9};
  copy(s, host_view(values.data(), {3}), on_device);
  copy(s, on_device, on_host);
  s.synchronize();
  EXPECT_TRUE(on_host.device().is_cpu());
  EXPECT_EQ(std::vector(on_host.data(), on_host.data() + 3), values);
}

TEST_P(arrays, may_be_empty_or_of_rank_zero) {
  for (const allocation how : {allocation{}, pitched, pinned}) {
    EXPECT_EQ((any_array{s, dtype::float32, {4, 0}, how}).size(), 0);
    EXPECT_TRUE(download(s, any_array{s, dtype::float32, {}, how}) == bytes(4));
  }
}

TEST_P(arrays, moving_hands_over_the_elements_and_leaves_none) {
  any_array first{s, dtype::int32, {4, 5}};
  const bytes uploaded = upload_noise(s, first);
  const any_const_view earlier_view = first.view();
  any_array second{std::move(first)};
  any_array third{s, dtype::int8, {9}};
  third = std::move(second);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_EQ(first.size(), 0);
  EXPECT_EQ(second.size(), 0);
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_TRUE(download(s, third) == uploaded);
  EXPECT_TRUE(download(s, earlier_view) == uploaded);
}

TEST_P(arrays, a_moved_from_typed_array_still_gives_an_empty_view) {
  array<float, 2> first{s, {4, 5}};
  const array<float, 2> second{std::move(first)};
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_EQ(first.view().size(), 0);
  EXPECT_EQ(second.size(), 20);
}

TEST_P(arrays, are_freed_only_after_the_work_of_other_streams) {
  const stream other{s.device()};
  any_array result{other, dtype::uint8, {1500, 1000}};
  std::optional<any_array> source{std::in_place, s, dtype::uint8, dims{1500, 1000}};
  const bytes uploaded = upload_noise(s, *source);
  other.wait(s.record());
  for (int round = 0; round < 4; ++round) copy(other, *source, result);
  source.reset();
  const any_array zeroed_in_its_place{s, dtype::uint8, {1500, 1000}};
  EXPECT_TRUE(download(other, result) == uploaded);
}

TEST_P(arrays, sizes_that_overflow_are_refused) {
  EXPECT_REFUSED((any_array{s, dtype::float64, {1LL << 31, 1LL << 31}}), shape_error, "2147483648");
  EXPECT_REFUSED((any_array{s, dtype::uint8, {1LL << 61, 1}, pitched}), shape_error);
  EXPECT_REFUSED((any_array{s, dtype::uint8, {3, -1}}), shape_error, "-1");
}

TEST_P(arrays, no_memory_is_an_error_that_leaves_the_stream_usable) {
  EXPECT_REFUSED((any_array{s, dtype::uint8, {1LL << 50}}), memory_error, "1125899906842624");
  EXPECT_TRUE(download(s, any_array{s, dtype::uint8, {100}}) == bytes(100));
}

}  // namespace
}  // namespace restride::test
