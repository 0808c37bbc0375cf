#include <numeric>
#include <vector>

#include <restride/print.hpp>
#include <restride/stats.hpp>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

using index_list = std::vector<std::int64_t>;

RESTRIDE_SUITE_ON_EVERY_DEVICE(gathers);

void clear(const any_view& elements) {
  std::vector<std::byte> zero(elements.dtype().size());
  reference_copy(host_view(zero.data(), layout{elements.dtype(), {}}).broadcast(elements.shape()),
                 elements);
}

/// One slice at a time. An index out of range gives zeros in a gather, and nothing in a scatter.
void reference_indexed(bool scatters, const any_view& source, const any_view& destination, int axis,
                       const index_list& indices, const copy_options& options = {}) {
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    const std::int64_t extent = (scatters ? destination : source).extent(axis);
    const std::int64_t index = indices[i] < 0 && !scatters ? indices[i] + extent : indices[i];
    const std::int64_t from = scatters ? i : index;
    const std::int64_t to = scatters ? index : i;
    if (index < 0 || index >= extent) {
      if (!scatters) clear(destination.slice(axis, to, to + 1));
      continue;
    }
    copy_options one = options;
    if (options.channel_axis && (*options.channel_axis + source.rank()) % source.rank() == axis) {
      if (one.scale.size() > 1) one.scale = {options.scale[to]};
      if (one.bias.size() > 1) one.bias = {options.bias[to]};
    }
    reference_copy(source.slice(axis, from, from + 1), destination.slice(axis, to, to + 1), one);
  }
}

any_array upload(const stream& s, const index_list& indices, dtype type) {
  any_array result{s, type, {indices.size()}};
  std::vector<std::byte> narrow(indices.size() * type.size());
  const layout elements{type, {indices.size()}};
  if (indices.empty()) return result;
  reference_copy(host_view(indices.data(), {indices.size()}), host_view(narrow.data(), elements));
  copy(s, host_view(narrow.data(), elements), result);
  return result;
}

index_list shuffled(dice& roll, std::int64_t count) {
  index_list indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  for (auto i = count - 1; i > 0; --i) std::swap(indices[i], indices[roll.below(i + 1)]);
  return indices;
}

TEST_P(gathers, random_cases_match_the_reference_from_host_and_device_lists) {
  EXPECT_TRUE(for_all(400, [&](dice& roll) {
    copy_case c = random_case(roll, {1, 6'000});
    if (c.source.rank() == 0) return testing::AssertionSuccess();
    const int axis = static_cast<int>(roll.below(c.source.rank()));
    const bool scatters = roll.one_in(2);
    const std::int64_t extent = c.source.extent(axis);
    // The source is cut short, so that the options still suit the destination.
    const std::int64_t kept = extent == 0 ? 0 : roll.between(1, extent);
    c.source = c.source.slice(axis, 0, kept);
    index_list indices = shuffled(roll, extent);
    if (scatters) indices.resize(kept);
    if (!scatters) std::ranges::for_each(indices, [&](auto& index) { index %= kept; });
    const dtype index_type = roll.pick({dtype::int64, dtype::int32, dtype::int16, dtype::uint16});
    const stream home = roll.one_in(2) ? s : stream{device::cpu()};
    bool has_bad_index = false;
    for (std::int64_t& index : indices) {
      if (!scatters && index_type.is_signed_integer() && roll.one_in(4)) index -= kept;
      if (home.device().is_cpu() || !roll.one_in(2 * extent)) continue;
      index =
          index_type.is_signed_integer() && roll.one_in(2) ? (scatters ? -1 : -kept - 1) : extent;
      has_bad_index = c.source.size() != 0;
    }

    mirror from{s, c.source, 1};
    mirror to{s, c.destination, 2, guard};
    const any_array list = upload(home, indices, index_type);
    if (scatters) scatter(s, from.view(), to.view(), list, axis, c.options);
    if (!scatters) gather(s, from.view(), to.view(), list, axis - c.source.rank(), c.options);
    if (has_bad_index) {
      EXPECT_THROW(s.synchronize(), range_error);
    }
    s.synchronize();
    reference_indexed(scatters, from.twin(), to.twin(), axis, indices, c.options);
    return to.agrees(converts(c.source.dtype(), c.destination.dtype(), c.options))
           << "\n  " << (scatters ? "scatter" : "gather") << " on axis " << axis << ": " << c;
  }));
}

TEST_P(gathers, a_large_recording_takes_a_channel_map_and_gains) {
  dice roll{1};
  index_list map = shuffled(roll, 385);
  map.pop_back();
  copy_options gains{.channel_axis = 1};
  for (int i = 0; i < 384; ++i) gains.scale.push_back(0.5 + i);
  mirror recording{s, {dtype::int16, {5501, 385}}, 1};
  mirror volts{s, {dtype::float32, {5501, 384}}, 2, guard};
  gather(s, recording.view(), volts.view(), map, 1, gains);
  reference_indexed(false, recording.twin(), volts.twin(), 1, map, gains);
  EXPECT_TRUE(volts.agrees());
}

TEST_P(gathers, pages_move_while_two_axes_swap) {
  const index_list pages{4, 0, 2};
  mirror fresh{s, {dtype::bfloat16, {3, 16, 8, 128}}, 1};
  mirror cache{s, {dtype::bfloat16, {5, 8, 16, 128}}, 2, guard};
  scatter(s, fresh.view().permute({0, 2, 1, 3}), cache.view(), upload(s, pages, dtype::int32), 0);
  reference_indexed(true, fresh.twin().permute({0, 2, 1, 3}), cache.twin(), 0, pages);
  EXPECT_TRUE(cache.agrees());
}

TEST_P(gathers, a_complex_bias_along_the_list_moves_only_the_real_part) {
  const copy_options options{.scale = {2, 3, 4}, .bias = {10, 20, 30}, .channel_axis = 0};
  mirror from{s, {dtype::complex64, {2, 5}}, 1};
  mirror to{s, {dtype::complex128, {3, 5}}, 2, guard};
  scatter(s, from.view(), to.view(), {2, 0}, 0, options);
  reference_indexed(true, from.twin(), to.twin(), 0, {2, 0}, options);
  EXPECT_TRUE(to.agrees(true));
}

TEST_P(gathers, a_bad_device_index_raises_once_on_its_own_stream) {
  if (s.device().is_cpu()) GTEST_SKIP() << "every list on the CPU is a host list";
  const stream other{s.device()};
  for (const bool scatters : {false, true}) {
    // As an unsigned byte, -1 would be in range of a scatter.
    for (const auto& [type, bad] :
         {std::pair{dtype::int8, std::int64_t{-1}}, std::pair{dtype::int16, std::int64_t{-301}},
          std::pair{dtype::int32, std::int64_t{300}},
          std::pair{dtype::int64, std::int64_t{1} << 32}}) {
      if (bad == -1 && !scatters) continue;
      const index_list indices{7, bad, 0};
      mirror from{s, {dtype::int16, {scatters ? 3 : 300, 5}}, 1};
      mirror to{s, {dtype::int16, {scatters ? 300 : 3, 5}}, 2, guard};
      const any_array list = upload(s, indices, type);
      if (scatters) scatter(s, from.view(), to.view(), list, 0);
      if (!scatters) gather(s, from.view(), to.view(), list, 0);
      reference_indexed(scatters, from.twin(), to.twin(), 0, indices);
      EXPECT_TRUE(to.agrees());
      copy(s, from.twin(), from.twin().flip(0));  // It waits for the stream, and must not raise.
      EXPECT_NO_THROW(other.synchronize());
      EXPECT_REFUSED(s.synchronize(), range_error, "synchronize", "out of range");
      EXPECT_NO_THROW(s.synchronize());
    }
  }
}

TEST_P(gathers, a_bad_device_index_gives_zeros_in_every_row_of_a_long_recording) {
  if (s.device().is_cpu()) GTEST_SKIP() << "every list on the CPU is a host list";
  const index_list indices{2, 3, 0};
  mirror from{s, {dtype::int16, {601, 3}}, 1};
  mirror to{s, {dtype::int16, {601, 3}}, 2, guard};
  gather(s, from.view(), to.view(), upload(s, indices, dtype::uint8), 1);
  EXPECT_REFUSED(s.synchronize(), range_error, "out of range");
  reference_indexed(false, from.twin(), to.twin(), 1, indices);
  EXPECT_TRUE(to.agrees());
}

TEST_P(gathers, a_bad_index_is_reported_by_whatever_first_reads_results) {
  if (s.device().is_cpu()) GTEST_SKIP() << "every list on the CPU is a host list";
  const any_array from{s, dtype::int16, {1, 5}};
  any_array to{s, dtype::int16, {1, 5}};
  const any_array list = upload(s, {1}, dtype::int32);
  gather(s, from, to, list, 0);
  EXPECT_REFUSED(to_string(s, to), range_error, "print", "out of range");
  EXPECT_NO_THROW(s.synchronize());
  gather(s, from, to, list, 0);
  const pending_statistics pending = stats(s, to);
  EXPECT_REFUSED(pending.get(), range_error, "stats", "out of range");
  EXPECT_EQ(pending.get().count[0], 5);
  EXPECT_NO_THROW(s.synchronize());
}

TEST_P(gathers, every_index_of_an_empty_axis_is_out_of_range) {
  if (s.device().is_cpu()) GTEST_SKIP() << "every list on the CPU is a host list";
  any_array none{s, dtype::int16, {0, 5}};
  mirror some{s, {dtype::int16, {1, 5}}, 1};
  const any_array list = upload(s, {0}, dtype::int32);
  gather(s, none, some.view(), list, 0);
  EXPECT_REFUSED(s.synchronize(), range_error, "out of range");
  clear(some.twin());
  scatter(s, some.view(), none, list, 0);
  EXPECT_REFUSED(s.synchronize(), range_error, "out of range");
  EXPECT_TRUE(some.agrees());
}

TEST_P(gathers, bad_host_lists_and_shapes_are_refused_and_write_nothing) {
  mirror four{s, {dtype::int32, {4, 2}}, 1};
  mirror three{s, {dtype::int32, {3, 2}}, 2};
  EXPECT_REFUSED(gather(s, four.view(), three.view(), {0, 1, 4}, 0), range_error, "gather",
                 "index 4", "position 2");
  EXPECT_REFUSED(gather(s, four.view(), three.view(), {0, -5, 2}, 0), range_error, "index -5");
  EXPECT_REFUSED(scatter(s, three.view(), four.view(), {0, -1, 2}, 0), range_error, "index -1");
  EXPECT_REFUSED(scatter(s, three.view(), four.view(), {3, 1, 3}, 0), overlap_error, "scatter",
                 "index 3 is repeated", "0 and 2");
  EXPECT_REFUSED(gather(s, four.view(), three.view(), {0, 1}, 0), shape_error, "(2, 2)");
  EXPECT_REFUSED(gather(s, four.view(), three.view(), {0, 1, 2}, 2), range_error, "axis 2");
  EXPECT_REFUSED(gather(s, four.view(), four.view(), {3, 2, 1, 0}, 0), overlap_error, "source");
  const any_array floats{s, dtype::float32, {3}};
  EXPECT_REFUSED(gather(s, four.view(), three.view(), floats, 0), type_error, "float32");
  EXPECT_TRUE(four.agrees());
  EXPECT_TRUE(three.agrees());
}

}  // namespace
}  // namespace restride::test
