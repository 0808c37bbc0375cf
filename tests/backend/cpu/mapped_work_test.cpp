// The CPU's mapped copies on every SIMD target, also made to stream and prefetch at sizes that are
// quick to check.

#include "backend/cpu/mapped/mapped_work.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <deque>
#include <numeric>
#include <optional>

#include "backend/cpu/runnable_targets.hpp"
#include "plan/mapped/mapped_copy.hpp"
#include "platform/arithmetic.hpp"
#include "support/random_case.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

using detail::index_map;
using detail::index_rule;
using i64 = std::int64_t;

constexpr std::array margin_rules{index_rule::constant, index_rule::edge, index_rule::reflect,
                                  index_rule::wrap};

constexpr index_map gathered_axis{.source_rule = index_rule::listed};
constexpr index_map scattered_axis{.destination_rule = index_rule::listed};

struct mapped_case {
  std::vector<layout> sources;
  layout destination;
  std::vector<index_map> maps;
  std::vector<i64> list{};
  copy_options options{};
  detail::constant_layout constants{};
};

/// Seeded elements whose span starts or ends at a page that cannot be read.
class fenced_source {
 public:
  fenced_source(const layout& elements, std::uint64_t seed, bool is_at_end) {
    const auto [begin, end] = elements.footprint();
    const i64 page = sysconf(_SC_PAGESIZE);
    const i64 room = detail::round_up(end - begin, page);
    size_ = room + 2 * page;
    mapped_ = mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::byte* first = static_cast<std::byte*>(mapped_) + page;
    EXPECT_EQ(mprotect(first, room, PROT_READ | PROT_WRITE), 0);
    if (is_at_end) first += room - (end - begin);
    const layout tight = shifted(elements, -begin);
    bytes contents = random_bytes(end - begin, seed);
    if (!tight.dtype().is_opaque()) fill_with_numbers(contents, tight, seed);
    std::ranges::copy(contents, first);
    view_ = host_view(first, tight);
  }
  fenced_source(const fenced_source&) = delete;
  fenced_source& operator=(const fenced_source&) = delete;
  ~fenced_source() { munmap(mapped_, size_); }

  [[nodiscard]] any_const_view view() const { return *view_; }

 private:
  std::optional<any_const_view> view_;
  void* mapped_;
  i64 size_;
};

/// The index of the source that index `i` of the destination takes, or -1.
i64 source_index(const mapped_case& c, const index_map& map, i64 i, i64 extent) {
  const i64 from = i - map.before;
  if (map.scatters()) {
    const auto entry = std::ranges::find(c.list, i);
    return entry == c.list.end() ? -1 : entry - c.list.begin();
  }
  switch (map.source_rule) {
    case index_rule::constant:
      return from >= 0 && from < extent ? from : -1;
    case index_rule::edge:
      return std::clamp<i64>(from, 0, extent - 1);
    case index_rule::reflect: {
      const i64 phase = extent == 1 ? 0 : std::abs(from) % (2 * extent - 2);
      return phase < extent ? phase : 2 * extent - 2 - phase;
    }
    case index_rule::wrap:
      return (from % extent + extent) % extent;
    case index_rule::listed:
      return c.list[i];
    default:
      return i;
  }
}

/// The source's elements in the destination's shape. Those that have none are null.
std::vector<const std::byte*> origins(const mapped_case& c, std::span<const any_const_view> from) {
  std::vector<const std::byte*> found(c.destination.size());
  for (std::size_t source = 0, start = 0; source < from.size(); ++source) {
    // Each axis multiplies the pairs of an element's number and its origin.
    std::vector<std::pair<i64, const std::byte*>> pairs{
        {0, static_cast<const std::byte*>(from[source].data())}};
    for (int axis = 0; axis < c.destination.rank(); ++axis) {
      const bool is_joined = c.maps[axis].source_rule == index_rule::joined;
      const i64 extent = from[source].extent(axis);
      const i64 count = c.destination.extent(axis);
      const i64 stride = from[source].stride(axis);
      const i64 first = is_joined ? static_cast<i64>(std::exchange(start, start + extent)) : 0;
      const auto outer = std::exchange(pairs, {});
      for (i64 i = 0; i < (is_joined ? extent : count); ++i) {
        const i64 index = source_index(c, c.maps[axis], i, extent);
        if (index < 0) continue;
        for (const auto& [number, origin] : outer)
          pairs.emplace_back(number * count + first + i, origin + index * stride);
      }
    }
    for (const auto& [number, origin] : pairs) found[number] = origin;
  }
  return found;
}

void reference(const mapped_case& c, std::span<const any_const_view> from, const bytes& constants,
               const layout& elements, bytes& buffer) {
  const std::vector<const std::byte*> found = origins(c, from);
  const layout gathered{from.empty() ? elements.dtype() : from[0].dtype(), elements.shape()};
  const layout cast{elements.dtype(), elements.shape()};
  const i64 source_size = gathered.dtype().size();
  const i64 size = cast.dtype().size();
  bytes before(found.size() * source_size);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] != nullptr) std::memcpy(&before[i * source_size], found[i], source_size);
  }
  bytes after(found.size() * size);
  reference_copy(host_view(before.data(), gathered), host_view(after.data(), cast), c.options);
  const i64 channel_axis = c.options.channel_axis.value_or(0);
  for_each_element(cast, elements, [&](const dims& index, i64 packed, i64 offset) {
    if (found[packed / size] != nullptr) {
      std::memcpy(&buffer[offset], &after[packed], size);
    } else if (c.list.empty()) {
      const i64 first = c.constants.vary ? index[detail::modulo(channel_axis, cast.rank())] : 0;
      for (i64 i = 0; i < size; ++i) {
        buffer[offset + i] =
            constants.empty() ? std::byte{} : constants[first * size + i % c.constants.bytes];
      }
    }
  });
}

testing::AssertionResult check(const mapped_case& c) {
  const dtype to = c.destination.dtype();
  const layout guarded = shifted(c.destination, 512);
  const bytes poison = random_bytes(guarded.footprint().end + 512, 1);
  const i64 channels = c.constants.vary
                           ? c.destination.extent(static_cast<int>(detail::modulo(
                                 c.options.channel_axis.value_or(0), c.destination.rank())))
                           : 1;
  const bytes constants = random_bytes(c.constants.bytes * channels, 2);
  bytes expected = poison;
  for (const bool is_large : {false, true}) {
    std::deque<fenced_source> fenced;
    std::vector<any_const_view> from;
    from.reserve(c.sources.size());
    for (const layout& source : c.sources)
      from.push_back(fenced.emplace_back(source, from.size(), is_large).view());
    if (!is_large) reference(c, from, constants, guarded, expected);

    bytes actual = poison;
    const any_view into = host_view(actual.data(), guarded);
    std::vector operands{detail::first_element(into)};
    for (const any_const_view& source : from) operands.push_back(detail::first_element(source));
    const std::array options{&c.options};
    const auto values = c.list.empty() ? std::span{constants} : std::as_bytes(std::span{c.list});
    detail::cpu::prepare_mapped(
        detail::map_copy(from, into, c.maps, c.options, c.constants, {std::ssize(c.list)}),
        is_large ? detail::cpu::cpu_traits{.streaming_bytes = 0, .prefetching_bytes = 0}
                 : detail::cpu::cpu_traits{})
        ->run({{operands, options, values}, "test", nullptr});

    auto result = same_contents(expected, std::move(actual), guarded,
                                !from.empty() && converts(from[0].dtype(), to, c.options));
    if (result) continue;
    result << "\n  to " << to << c.destination.shape() << " strides " << c.destination.strides();
    for (const index_map& map : c.maps)
      result << ", rule " << static_cast<int>(map.source_rule) << " from " << map.before;
    for (const layout& source : c.sources)
      result << "\n  from " << source.dtype() << source.shape() << " strides " << source.strides();
    return result;
  }
  return testing::AssertionSuccess();
}

/// A random copy, whose rules are yet to be chosen.
mapped_case random_start(dice& roll) {
  const copy_case copy = random_case(roll, {300, 100'000});
  mapped_case c{{copy.source}, copy.destination, std::vector<index_map>(copy.source.rank())};
  if (roll.one_in(2)) c.destination = {c.destination.dtype(), c.destination.shape()};
  c.options = copy.options;
  return c;
}

layout random_source(dice& roll, dtype type, const dims& shape) {
  return roll.one_in(2) ? random_layout(roll, type, shape, side::source) : layout{type, shape};
}

void choose_constants(dice& roll, mapped_case& c) {
  const i64 size = c.destination.dtype().size();
  const i64 part = c.destination.dtype().is_opaque() ? std::gcd(size, 4) : size;
  c.constants = roll.pick<detail::constant_layout>({{size}, {size, true}, {part}, {0}});
  if (c.constants.vary && !c.options.channel_axis)
    c.options.channel_axis = roll.below(c.destination.rank());
}

std::vector<i64> shuffled(dice& roll, i64 extent, i64 count) {
  dice own{static_cast<std::uint64_t>(roll.below(1000))};
  std::vector<i64> list(extent);
  std::iota(list.begin(), list.end(), 0);
  for (i64 i = 0; i < count; ++i) std::swap(list[i], list[own.between(i, extent - 1)]);
  list.resize(count);
  return list;
}

struct mapped_on_each_target : testing::TestWithParam<i64> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(, mapped_on_each_target, testing::ValuesIn(simd_targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(mapped_on_each_target, random_margins_match_the_reference) {
  EXPECT_TRUE(for_all(150, [](dice& roll) {
    mapped_case c = random_start(roll);
    dims shape = c.destination.shape();
    const index_rule usual = margin_rules[roll.below(4)];
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (roll.one_in(2)) continue;
      const i64 extent = shape[axis];
      shape[axis] = roll.pick<i64>(
          {std::max<i64>(extent - roll.below(9), 1), roll.between(1, extent), roll.between(1, 3)});
      c.maps[axis] = {roll.one_in(8) ? margin_rules[roll.below(4)] : usual,
                      roll.one_in(4) ? roll.between(-extent, extent)
                                     : roll.between(0, std::abs(extent - shape[axis]))};
    }
    c.sources = {random_source(roll, c.sources[0].dtype(), shape)};
    choose_constants(roll, c);
    return check(c);
  }));
}

TEST_P(mapped_on_each_target, random_fills_match_the_reference) {
  EXPECT_TRUE(for_all(30, [](dice& roll) {
    mapped_case c = random_start(roll);
    c.sources = {};
    c.options = {};
    choose_constants(roll, c);
    return check(c);
  }));
}

TEST_P(mapped_on_each_target, random_joins_match_the_reference) {
  EXPECT_TRUE(for_all(80, [](dice& roll) {
    mapped_case c = random_start(roll);
    const dtype type = std::exchange(c.sources, {})[0].dtype();
    dims shape = c.destination.shape();
    const auto axis = static_cast<int>(roll.below(shape.size()));
    c.maps[axis].source_rule = index_rule::joined;
    const i64 longest = shape[axis] / roll.pick({2, 5, 40}) + 1;
    for (i64 left = shape[axis]; left > 0; left -= shape[axis]) {
      shape[axis] = std::min(left, longest - roll.below(longest));
      c.sources.push_back(random_source(roll, type, shape));
    }
    return check(c);
  }));
}

TEST_P(mapped_on_each_target, random_lists_match_the_reference) {
  EXPECT_TRUE(for_all(120, [](dice& roll) {
    mapped_case c = random_start(roll);
    dims shape = c.destination.shape();
    const auto axis = static_cast<int>(roll.below(shape.size()));
    const i64 extent = shape[axis];
    if (extent > 2000 || roll.one_in(2)) {
      c.maps[axis] = gathered_axis;
      shape[axis] = roll.between(1, 2 * extent);
      c.list = shuffled(roll, 2 * extent, extent);
      for (i64& index : c.list) index %= shape[axis];
    } else {
      c.maps[axis] = scattered_axis;
      shape[axis] = roll.one_in(2) ? extent : roll.between(1, extent);
      c.list = shuffled(roll, extent, shape[axis]);
    }
    c.sources = {random_source(roll, c.sources[0].dtype(), shape)};
    return check(c);
  }));
}

TEST_P(mapped_on_each_target, columns_are_shuffled_out_of_any_number_of_windows) {
  dice roll{1};
  for (const i64 columns : {3, 13, 32, 45, 64, 90, 128, 190, 1100}) {
    const layout rows{dtype::uint8, {67, columns}};
    for (const index_map& map : {gathered_axis, scattered_axis})
      EXPECT_TRUE(check({{rows}, rows, {{}, map}, shuffled(roll, columns, columns)}));
  }
}

TEST_P(mapped_on_each_target, columns_of_every_size_are_transposed_and_woven) {
  dice roll{1};
  for (const i64 size : {1, 2, 3, 4, 8}) {
    const layout rows{dtype::opaque(size), {131, 77}};
    const std::vector<i64> list = shuffled(roll, 77, 77);
    EXPECT_TRUE(check({{rows.flip(0)}, rows, {{}, gathered_axis}, list}));
    EXPECT_TRUE(check({{rows.flip(1)}, rows, {gathered_axis, {}}, shuffled(roll, 131, 131)}));
  }
}

TEST_P(mapped_on_each_target, patches_take_windows_of_many_strides) {
  for (const i64 count : {2, 3, 4, 6, 8, 12, 15}) {
    std::vector<layout> columns;
    columns.reserve(count);
    for (i64 i = 0; i < count; ++i)
      columns.push_back(layout{dtype::uint8, {203, 1 + i % 2}}.slice(1, 0, 1));
    EXPECT_TRUE(check({columns, {dtype::uint8, {203, count}}, {{}, {index_rule::joined}}}));
  }
}

TEST_P(mapped_on_each_target, listed_rows_are_streamed_at_any_alignment) {
  dice roll{1};
  for (const i64 width : {8, 72, 300}) {
    const layout rows{dtype::uint64, {20, width}};
    for (i64 skew = 0; skew < 64; skew += 16) {
      for (const index_map& map : {gathered_axis, scattered_axis})
        EXPECT_TRUE(check({{rows}, shifted(rows, skew), {map, {}}, shuffled(roll, 20, 20)}));
    }
  }
}

TEST_P(mapped_on_each_target, listed_matrices_are_transposed_one_by_one) {
  const layout matrices = layout{dtype::int16, {3, 70, 60}}.permute({0, 2, 1});
  for (const index_map& map : {gathered_axis, scattered_axis}) {
    for (const int axis : {0, 1}) {
      copy_options options{.channel_axis = axis};
      for (i64 i = 0; i < matrices.extent(axis); ++i) options.scale.push_back(detail::real(i + 2));
      EXPECT_TRUE(check(
          {{matrices}, {dtype::float64, matrices.shape()}, {map, {}, {}}, {2, 0, 1}, options}));
    }
  }
}

TEST_P(mapped_on_each_target, any_number_of_planes_is_woven) {
  for (const i64 planes : {2, 3, 4, 5, 7, 11, 16, 17, 600}) {
    const i64 length = planes > 100 ? 17 : 301;
    EXPECT_TRUE(check({std::vector(planes, layout{dtype::uint8, {length, 1}}),
                       {dtype::uint8, {length, planes}},
                       {{}, {index_rule::joined}}}));
  }
}

TEST_P(mapped_on_each_target, margins_may_be_far_wider_than_the_source_and_span_tasks) {
  for (const index_rule rule : margin_rules) {
    for (const i64 extent : {2, 700}) {
      EXPECT_TRUE(check({.sources = {{dtype::uint64, {extent}}},
                         .destination = {dtype::uint64, {35'000}},
                         .maps = {{rule, 20'001}},
                         .constants = {8}}));
    }
  }
}

TEST_P(mapped_on_each_target, transposed_sources_lose_their_margins_to_other_parts) {
  for (const index_rule rule : margin_rules) {
    EXPECT_TRUE(check({.sources = {layout{dtype::int16, {60, 70}}.permute({1, 0})},
                       .destination = {dtype::float64, {77, 150}},
                       .maps = {{rule, 3}, {rule, 80}},
                       .constants = {8}}));
  }
}

TEST_P(mapped_on_each_target, elements_may_be_longer_than_a_band) {
  const dtype huge = dtype::opaque(9000);
  for (const i64 constant_bytes : {0, 4, 9000}) {
    EXPECT_TRUE(check({.sources = {{huge, {2}}},
                       .destination = {huge, {5}},
                       .maps = {{index_rule::constant, 1}},
                       .constants = {constant_bytes}}));
  }
  EXPECT_TRUE(check({{{huge, {2}}}, {huge, {3}}, {scattered_axis}, {2, 0}}));
}

}  // namespace
}  // namespace restride::test
