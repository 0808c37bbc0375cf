// Inputs of the kinds that broke other libraries. Those about casts, overlap and lifetimes are with
// the other tests of their topic.

#include <malloc.h>
#include <sys/mman.h>

#include <numeric>
#include <thread>
#include <vector>

#include <restride/restride.hpp>

#include "support/copy_case.hpp"
#include "support/devices.hpp"
#include "support/property.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(known_faults);

constexpr std::int64_t huge_rows = 65'536;
constexpr std::int64_t huge_columns = 65'537;
constexpr std::int64_t huge_bytes = huge_rows * huge_columns;

copy_case permuted(dtype type, const dims& shape, const dims& axes) {
  const layout source = layout{type, shape}.permute(axes);
  return {source, {type, source.shape()}};
}

TEST(huge_arrays, are_planned_without_touching_an_element) {
  void* reserved = mmap(nullptr, 2 * huge_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) GTEST_SKIP() << "needs 8 GiB of address space";
  auto* first = static_cast<std::uint8_t*>(reserved);
  const auto source = host_view(first, {huge_rows, huge_columns}).permute({1, 0});
  const auto clear = host_view(first + huge_bytes, source.shape());
  const auto one_byte_short = host_view(first + huge_bytes - 1, source.shape());
  EXPECT_NO_THROW((copy_plan{device::cpu(), source, clear}));
  EXPECT_THROW((copy_plan{device::cpu(), source, one_byte_short}), overlap_error);
  munmap(reserved, 2 * huge_bytes);
}

TEST_P(known_faults, over_four_billion_elements_are_transposed) {
  const device_info& info = s.device().info();
  if (!info.is_gpu || info.memory_bytes < 3 * huge_bytes ||
      info.max_allocation_bytes < huge_bytes) {
    GTEST_SKIP() << "needs a GPU with 13 GB of memory";
  }
  // Strides of (1, 3) over this ramp give a[i, j] = (i + 3j) mod 251.
  bytes ramp(huge_rows + 3 * huge_columns);
  for (std::size_t k = 0; k < ramp.size(); ++k) ramp[k] = static_cast<std::byte>(k % 251);
  buffer pattern{s, ramp};
  array<std::uint8_t, 2> a{s, {huge_rows, huge_columns}, uninitialized};
  array<std::uint8_t, 2> out{s, {huge_columns, huge_rows}};
  copy(s, pattern.view({dtype::uint8, {huge_rows, huge_columns}, {1, 3}}), a);
  copy(s, a.view().permute({1, 0}), out);

  std::vector<std::uint8_t> row(huge_rows);
  for (const std::int64_t j : {0, 1, 32'767, 32'768, 50'001, 65'535, 65'536}) {
    copy(s, out.view().select(0, j), host_view(row.data(), {huge_rows}));
    EXPECT_EQ(std::memcmp(row.data(), &ramp[3 * j], huge_rows), 0) << "row " << j;
  }
  EXPECT_EQ(row[65'535], 99);
}

TEST_P(known_faults, long_axes_do_not_hit_grid_limits) {
  EXPECT_TRUE(check_copy(s, permuted(dtype::float32, {65'536, 2, 3}, {1, 0, 2})));
  EXPECT_TRUE(check_copy(s, permuted(dtype::float32, {65'536, 2, 3}, {0, 2, 1})));
  EXPECT_TRUE(check_copy(s, permuted(dtype::float16, {4'194'305, 2}, {1, 0})));
  EXPECT_TRUE(check_copy(s, permuted(dtype::float16, {2, 4'194'305}, {1, 0})));
}

TEST_P(known_faults, a_batch_axis_of_one_is_not_mixed_up_with_the_others) {
  std::vector<int> counting(std::size_t{6001} * 64);
  std::iota(counting.begin(), counting.end(), 0);
  buffer from{s, bytes_of(counting)};
  buffer to{s, bytes(counting.size() * sizeof(int))};
  copy(s, from.view({dtype::int32, {1, 6001, 64}}).permute({0, 2, 1}),
       to.view({dtype::int32, {1, 64, 6001}}));
  const auto out = values_of<int>(to.download());
  for (int j = 0; j < 64; ++j) {
    for (int i = 0; i < 6001; ++i) ASSERT_EQ(out[j * 6001 + i], 64 * i + j);
  }
}

TEST_P(known_faults, bytes_are_exact_at_every_pair_of_alignments) {
  for (const copy_case& c :
       {permuted(dtype::uint8, {53}, {0}), permuted(dtype::uint8, {70'001}, {0}),
        permuted(dtype::uint8, {272, 256}, {1, 0})}) {
    for (int from = 0; from < 16; ++from) {
      for (int to = 0; to < 16; ++to) {
        ASSERT_TRUE(check_copy(s, {shifted(c.source, from), shifted(c.destination, to)}));
      }
    }
  }
}

void widen_pitched_rows_on_four_threads(device where, int calls) {
  const auto work = [&] {
    const copy_case c{{dtype::uint8, {9, 17}, {32, 1}}, {dtype::float32, {9, 17}}};
    EXPECT_TRUE(check_copy(stream{where}, c,
                           [&](const stream& own, const any_const_view& from, const any_view& to,
                               const copy_options&) {
                             for (int call = 1; call <= calls; ++call) {
                               copy(own, from, to);
                               // A driver keeps the memory of its longest queue.
                               if (call % 100 == 0) own.synchronize();
                             }
                           }));
  };
  const std::array threads{std::jthread{work}, std::jthread{work}, std::jthread{work},
                           std::jthread{work}};
}

std::int64_t heap_bytes_in_use() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST_P(known_faults, repeated_copies_of_an_odd_width_are_exact_and_leak_nothing) {
  widen_pitched_rows_on_four_threads(s.device(), 200);
  // The smallest leak, one block of 32 bytes a call, would be twice this. A sanitizer hides the
  // heap from this count, and reports leaks itself.
  const std::int64_t allowed = std::int64_t{4} * std::max(10'000, scaled(10'000)) * 16;
  // The pool of staging buffers grows, up to its limit, when threads happen to transfer at once. A
  // leak grows in every round.
  std::int64_t growth = allowed;
  for (int round = 0; round < 5 && growth >= allowed; ++round) {
    const std::int64_t before = heap_bytes_in_use();
    widen_pitched_rows_on_four_threads(s.device(), scaled(10'000));
    growth = heap_bytes_in_use() - before;
  }
  EXPECT_LT(growth, allowed);
}

TEST_P(known_faults, negative_strides_work_on_either_side) {
  const layout rows{dtype::int32, {2, 3}};
  buffer from{s, bytes_of<int>({0, 1, 2, 3, 4, 5})};
  for (const bool flip_source : {true, false}) {
    buffer to{s, bytes(24)};
    copy(s, from.view(flip_source ? rows.flip(1) : rows),
         to.view(flip_source ? rows : rows.flip(1)));
    EXPECT_EQ(values_of<int>(to.download()), (std::vector{2, 1, 0, 5, 4, 3}));
  }
}

TEST_P(known_faults, an_empty_array_is_transposed_and_nothing_is_written) {
  const copy_case c = permuted(dtype::float32, {0, 32}, {1, 0});
  EXPECT_EQ(c.source.shape(), (dims{32, 0}));
  EXPECT_TRUE(check_copy(s, c));
}

TEST_P(known_faults, pitch_is_not_taken_for_width) {
  bytes padded(16, std::byte{255});
  buffer image{s, padded};
  const any_view rows = image.view({dtype::uint8, {2, 3}, {8, 1}});
  const std::vector<std::uint8_t> pixels{1, 2, 3, 4, 5, 6};
  std::vector<std::uint8_t> downloaded(6);
  copy(s, host_view(pixels.data(), {2, 3}), rows);
  copy(s, rows, host_view(downloaded.data(), {2, 3}));
  EXPECT_EQ(downloaded, pixels);
  std::memcpy(padded.data(), pixels.data(), 3);
  std::memcpy(&padded[8], &pixels[3], 3);
  EXPECT_TRUE(image.download() == padded);
}

TEST_P(known_faults, a_pitch_need_not_be_a_multiple_of_the_element) {
  const dtype triple = dtype::opaque(12);
  for (const int rows : {3, 500}) {
    const layout padded{triple, {rows, 41}, {512, 12}};
    EXPECT_TRUE(check_copy(s, {padded, {triple, {rows, 41}}}));
    EXPECT_TRUE(check_copy(s, {layout{triple, {41, rows}}.permute({1, 0}), padded}));
  }
}

}  // namespace
}  // namespace restride::test
