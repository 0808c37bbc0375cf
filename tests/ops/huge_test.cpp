// Offsets past 32 bits. The first test touches only a few rows, so a host needs the address space
// but not the memory.

#include "support/mirror.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(past_4_gib);

TEST_P(past_4_gib, gathers_joins_and_block_scales_reach_every_row) {
  constexpr i64 rows = 5;
  constexpr i64 columns = 1283;
  constexpr i64 pitch = (i64{1} << 30) + 4100;
  constexpr i64 bytes = (rows - 1) * pitch + (1 << 20);
  if (s.device().info().max_allocation_bytes < bytes)
    GTEST_SKIP() << "the device has no buffer that large";
  any_array huge{s, dtype::uint8, {bytes}, uninitialized};
  const auto spread = [&](dtype type, i64 width, i64 offset) {
    return huge.view().as_strided({type, {rows, width}, {pitch, type.size()}, offset});
  };
  const auto agrees = [&](const any_view& far, mirror& near) {
    copy(s, far, near.view());
    return near.agrees();
  };
  mirror numbers{s, {dtype::float32, {rows, columns}}, 1};
  for (i64 i = 0; i < rows * columns; ++i)  // Each row's largest is 127, so its scale is 1.
    static_cast<float*>(numbers.twin().data())[i] =
        i % columns == 0 ? 127.0F : static_cast<float>(i % 251 - 125);
  const any_view source = spread(dtype::float32, columns, 0);
  copy(s, numbers.twin(), source);

  const any_view gathered = spread(dtype::float32, columns, 1 << 16);
  const std::vector<i64> list{4, 0, 3, 4, 1};
  gather(s, source, gathered, list, 0);
  mirror rows_listed{s, {dtype::float32, {rows, columns}}, 2, guard};
  for (i64 i = 0; i < rows; ++i)
    reference_copy(numbers.twin().select(0, list[i]), rows_listed.twin().select(0, i));
  EXPECT_TRUE(agrees(gathered, rows_listed));

  const any_view joined = spread(dtype::float32, 2 * columns, 2 << 16);
  concatenate(s, {source, gathered}, joined, 1);
  mirror both{s, {dtype::float32, {rows, 2 * columns}}, 3, guard};
  reference_copy(numbers.twin(), both.twin().slice(1, 0, columns));
  reference_copy(rows_listed.twin(), both.twin().slice(1, columns, 2 * columns));
  EXPECT_TRUE(agrees(joined, both));

  const any_view narrow = spread(dtype::int8, columns, 3 << 16);
  quantize(s, source, narrow, spread(dtype::float32, 1, 4 << 16), {1, -1});
  mirror levels{s, {dtype::int8, {rows, columns}}, 4, guard};
  reference_copy(numbers.twin(), levels.twin());
  EXPECT_TRUE(agrees(narrow, levels));
}

TEST_P(past_4_gib, dense_results_have_all_their_elements) {
  if (!s.device().info().is_gpu) GTEST_SKIP() << "a host may not have the memory";
  constexpr i64 count = 4'200'007;
  constexpr i64 width = 1031;
  std::vector<float> levels(7 * width);
  for (i64 i = 0; i < std::ssize(levels); ++i)
    levels[i] = i % width == 0 ? 127.0F : static_cast<float>(i % 113);
  any_array table{s, dtype::float16, {7, width}};
  copy(s, host_view(levels.data(), {7, width}), table);
  std::vector<i64> list(count);
  for (i64 i = 0; i < count; ++i) list[i] = i % 7;
  any_array wide{s, dtype::float16, {count, width}};
  gather(s, table, wide, list, 0);
  any_array narrow{s, dtype::int8, {count, width}};
  any_array scales{s, dtype::float32, {count, 1}};
  quantize(s, wide, narrow, scales, {1, -1});
  any_array joined{s, dtype::int8, {count, width}};
  concatenate(s, {narrow.view().slice(0, 700, count), narrow.view().slice(0, 0, 700)}, joined, 0);
  const statistics found =
      stats(s, joined.view().reshape({count / 7, 7 * width}), {.axis = dims{0}}).get();
  for (i64 i = 0; i < 7 * width; ++i)
    ASSERT_TRUE(found.min[i] == levels[i] && found.max[i] == levels[i]) << i;
}

}  // namespace
}  // namespace restride::test
