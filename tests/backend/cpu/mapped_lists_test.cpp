// Host lists that are long enough for the threads to check, or that serve where they lie.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <restride/error.hpp>

#include "ops/index_list.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;

template <class T>
any_view view_of(std::vector<T>& values) {
  return host_view(static_cast<void*>(values.data()), {dtype::of<T>(), {values.size()}});
}

template <class T>
std::vector<T> counting(i64 count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

template <class T>
std::string refusal_of(std::vector<T> list, i64 extent, bool scatters) {
  std::vector<float> destination(1);
  try {
    const detail::indexed_axis into{"op", scatters, 0, extent};
    const detail::host_indices checked{into, view_of(list), view_of(destination)};
    if (scatters) detail::refuse_repeats(into, checked.values());
  } catch (const error& refused) {
    return refused.what();
  }
  return "";
}

TEST(host_lists, a_list_is_copied_only_if_it_must_change_or_may_be_overwritten) {
  std::vector<i64> list{2, 0, 1};
  std::vector<i64> other(3);
  const auto serves = [&](std::vector<i64>& destination) {
    const detail::host_indices checked{{"op", false, 0, 3}, view_of(list), view_of(destination)};
    EXPECT_TRUE(std::ranges::equal(checked.values(), std::array{2, 0, 1}));
    return checked.values().data() == list.data();
  };
  EXPECT_TRUE(serves(other));
  EXPECT_FALSE(serves(list));
  list[0] = -1;
  EXPECT_FALSE(serves(other));
}

TEST(host_lists, the_first_index_out_of_range_is_named) {
  std::vector<i64> list = counting<i64>(200'000);
  EXPECT_EQ(refusal_of(list, 200'000, false), "");
  list[199'999] = 200'000;
  list[70'000] = std::numeric_limits<i64>::min();
  EXPECT_EQ(refusal_of(list, 200'000, false),
            "op: index -9223372036854775808, at position 70000, is out of range for axis 0, whose "
            "extent is 200000");
  EXPECT_EQ(refusal_of<std::int8_t>({-3, -4}, 3, false),
            "op: index -4, at position 1, is out of range for axis 0, whose extent is 3");
  EXPECT_NE(refusal_of<std::uint64_t>({~std::uint64_t{0}}, 3, false), "");
  EXPECT_NE(refusal_of<i64>({-1}, 3, true), "");
  EXPECT_NE(refusal_of<i64>({0}, 0, false), "");
}

TEST(host_lists, a_repeat_is_found_however_far_away_and_however_sparse_the_list) {
  for (const i64 extent : {i64{140'000}, i64{1} << 40}) {
    std::vector<std::int32_t> list = counting<std::int32_t>(140'000);
    EXPECT_EQ(refusal_of(list, extent, true), "");
    list.back() = 5;
    EXPECT_EQ(refusal_of(list, extent, true), "op: index 5 is repeated, at positions 5 and 139999");
  }
  EXPECT_EQ(refusal_of<i64>({64, 0, 64}, 65, true),
            "op: index 64 is repeated, at positions 0 and 2");
}

}  // namespace
}  // namespace restride::test
