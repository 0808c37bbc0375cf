#include <deque>
#include <numeric>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;
using pages_list = std::vector<i64>;

RESTRIDE_SUITE_ON_EVERY_DEVICE(page_copies);

/// Arrays of one layout: in buffers of their own, or at uneven alignments in one.
class pool {
 public:
  pool(const stream& s, const layout& elements, i64 count, bool is_one_buffer, i64 its_guard) {
    const i64 size = elements.dtype().size();
    const i64 spacing = (elements.footprint().end / size + 3) * size;
    dims shape{count};
    dims strides{spacing};
    for (int axis = 0; axis < elements.rank(); ++axis) {
      shape.push_back(elements.extent(axis));
      strides.push_back(elements.stride(axis));
    }
    for (i64 i = 0; i < count; ++i) {
      if (!is_one_buffer) {
        mirror& own = buffers_.emplace_back(s, elements, i + its_guard, its_guard);
        views.push_back(own.view());
        twins.push_back(own.twin());
        continue;
      }
      if (i == 0)
        buffers_.emplace_back(s, layout{elements.dtype(), shape, strides, elements.offset()},
                              its_guard, its_guard);
      views.push_back(buffers_[0].view().select(0, i));
      twins.push_back(buffers_[0].twin().select(0, i));
    }
  }

  [[nodiscard]] std::vector<any_const_view> sources() const { return {views.begin(), views.end()}; }
  [[nodiscard]] bool agrees(bool converted = false) const {
    return std::ranges::all_of(buffers_,
                               [&](const mirror& next) { return bool{next.agrees(converted)}; });
  }

  std::vector<any_view> views;
  std::vector<any_view> twins;

 private:
  std::deque<mirror> buffers_;
};

pages_list distinct_pages(dice& roll, i64 count, i64 extent) {
  pages_list all(extent);
  std::iota(all.begin(), all.end(), 0);
  for (i64 i = 0; i < count; ++i) std::swap(all[i], all[roll.between(i, extent - 1)]);
  all.resize(count);
  return all;
}

any_array placed(const stream& s, const pages_list& list, bool is_on_device) {
  const stream home = is_on_device ? s : stream{device::cpu()};
  any_array result{home, dtype::int32, {std::ssize(list)}};
  copy(home, host_view(list.data(), {std::ssize(list)}), result);
  return result;
}

void reference_pages(const pool& from, const pages_list& read, const pool& to,
                     const pages_list& written, int axis, const copy_options& options = {}) {
  for (std::size_t k = 0; k < from.twins.size(); ++k) {
    for (std::size_t i = 0; i < read.size(); ++i) {
      if (read[i] >= 0 && written[i] >= 0)
        reference_copy(from.twins[k].select(axis, read[i]), to.twins[k].select(axis, written[i]),
                       options);
    }
  }
}

TEST_P(page_copies, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(80, [&](dice& roll) {
    dims shape = random_shape(roll, roll.between(2, 3000));
    if (shape.empty()) shape.push_back(3);
    const auto axis = static_cast<int>(roll.below(shape.size()));
    const i64 count = roll.pick({1, 2, 5, 70});
    const bool converts = roll.one_in(3);
    const dtype type =
        converts ? dtype::int16 : roll.pick({dtype::uint8, dtype::float32, dtype::opaque(16)});
    const copy_options options = converts ? copy_options{.scale = {0.5}} : copy_options{};
    const bool is_one_buffer = roll.one_in(2);
    const pool from{s, random_layout(roll, type, shape, side::source), count, is_one_buffer, 0};
    const i64 source_pages = std::exchange(shape[axis], roll.between(1, 2 * shape[axis]));
    const pool to{s,
                  random_layout(roll, converts ? dtype::float32 : type, shape, side::destination),
                  count, is_one_buffer, guard};
    pages_list written =
        distinct_pages(roll, roll.between(0, std::min<i64>(shape[axis], 90)), shape[axis]);
    pages_list read(written.size());
    const bool ignores = roll.one_in(2);
    for (std::size_t i = 0; i < read.size(); ++i) {
      read[i] = roll.below(source_pages);
      if (ignores && roll.one_in(4)) (roll.one_in(2) ? read : written)[i] = -1;
    }
    copy_pages(s, from.sources(), placed(s, read, roll.one_in(2)), to.views,
               placed(s, written, roll.one_in(2)), axis, options,
               {ignores ? std::optional<i64>{-1} : std::nullopt});
    s.synchronize();
    reference_pages(from, read, to, written, axis, options);
    return testing::AssertionResult{to.agrees(converts)} << count << " arrays of " << shape
                                                         << ", on axis " << axis;
  }));
}

TEST_P(page_copies, one_pool_is_refused_only_for_a_page_that_is_read_and_written) {
  dice roll{1};
  for (const auto& [count, extent] :
       {std::pair<i64, i64>{1, 9}, {40, 101}, {40, 20'011}, {4100, 9001}}) {
    for (const bool is_on_device : {false, true}) {
      const pool cache{s, {dtype::int16, {2, extent, 3}}, 2, true, guard};
      const page_plan plan{s.device(), cache.sources(), cache.views, 1};
      const pages_list all = distinct_pages(roll, 2 * count, extent);
      pages_list read(all.begin(), all.begin() + count);
      const pages_list written(all.begin() + count, all.end());
      const auto run = [&] {
        plan(s, placed(s, read, is_on_device), placed(s, written, is_on_device));
        s.synchronize();
      };
      run();
      reference_pages(cache, read, cache, written, 1);
      EXPECT_TRUE(cache.agrees());
      read[0] = written.back();
      EXPECT_REFUSED(run(), overlap_error, "both read and written");
    }
  }
}

TEST_P(page_copies, bad_lists_and_unlike_arrays_are_refused_with_nothing_written) {
  const pool from{s, {dtype::int16, {5, 4}}, 2, false, 0};
  const pool to{s, {dtype::int16, {7, 4}}, 2, false, guard};
  const auto run = [&](const std::vector<any_const_view>& sources, const pages_list& read,
                       const std::vector<any_view>& destinations, const pages_list& written) {
    copy_pages(s, sources, read, destinations, written, 0);
  };
  const auto all = from.sources();
  EXPECT_REFUSED(run(all, {0, 1}, to.views, {0}), shape_error, "2 pages to read", "1 to write");
  EXPECT_REFUSED(run(all, {0, 5}, to.views, {0, 1}), range_error, "index 5");
  EXPECT_REFUSED(run(all, {0, 1}, to.views, {0, -1}), range_error, "index -1");
  EXPECT_REFUSED(run(all, {0, 1}, to.views, {3, 3}), overlap_error, "repeated");
  EXPECT_REFUSED(run({all[0]}, {0}, to.views, {0}), shape_error, "1 sources and 2 destinations");
  EXPECT_REFUSED(run({all[0], all[1].flip(1)}, {0}, to.views, {0}), shape_error, "share a layout",
                 "source 1");
  EXPECT_REFUSED(run({all[0].slice(1, 0, 3)}, {0}, {to.views[0]}, {0}), shape_error, "only axis 0");
  EXPECT_REFUSED(run(all, {0}, {to.views[0], to.views[0]}, {0}), overlap_error,
                 "overlaps destination");
  EXPECT_REFUSED(run({to.views[0].flip(1)}, {0}, {to.views[0]}, {1}), overlap_error,
                 "overlaps source");
  EXPECT_TRUE(to.agrees());
}

TEST_P(page_copies, a_thousand_inputs_of_any_extents_join) {
  for (const bool is_ragged : {false, true}) {
    const pool inputs{s, {dtype::int16, {3, 37}}, 1000, true, 0};
    std::vector<any_const_view> sources;
    sources.reserve(1000);
    for (i64 i = 0; i < 1000; ++i)
      sources.emplace_back(inputs.views[i].slice(1, 0, is_ragged ? i % 38 : 37));
    mirror to{s, {dtype::float32, concatenated_shape(sources, 1)}, 1, guard};
    concatenate(s, sources, to.view(), 1);
    for (i64 i = 0, start = 0; i < 1000; start += sources[i++].extent(1)) {
      const i64 extent = sources[i].extent(1);
      reference_copy(inputs.twins[i].slice(1, 0, extent),
                     to.twin().slice(1, start, start + extent));
    }
    EXPECT_TRUE(to.agrees());
  }
}

}  // namespace
}  // namespace restride::test
