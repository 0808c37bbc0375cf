#include <algorithm>
#include <array>
#include <vector>

#include <restride/blocks.hpp>

#include "kernels/stats/host_moments.hpp"
#include "ops/blocks/block_loop.hpp"
#include "ops/crossing.hpp"
#include "ops/summary.hpp"
#include "plan/profile/files.hpp"
#include "platform/arithmetic.hpp"
#include "platform/float_mode.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;

/// The results' shape, with the source's rank.
dims with_reduced_axes_of_one(dims shape, const axis_set& reduced) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (reduced[axis]) shape[axis] = 1;
  }
  return shape;
}

/// A box that reduces many elements to each result, along the axes with the shortest steps.
dims deep_box(const layout& source, const axis_set& reduced) {
  dims box = std::vector(source.rank(), 1);
  std::int64_t wanted = file_tuning::wanted_reduced_elements;
  for (const std::int64_t axis : axes_by_stride(source)) {
    if (!reduced[axis]) continue;
    box[axis] = std::clamp<std::int64_t>(source.shape()[axis], 1, wanted);
    wanted = divide_up(wanted, box[axis]);
  }
  return box;
}

/// Merges row-major sets into those at `place`, whose strides count sets.
void merge_into(const layout& place, const kernels::moments*& next, kernels::moments* all) {
  if (!place.is_dense()) {
    for (std::int64_t i = 0; i < place.extent(0); ++i) merge_into(place.select(0, i), next, all);
    return;
  }
  for (kernels::moments& set :
       std::span{all + place.offset(), static_cast<std::size_t>(place.size())})
    set = kernels::merge_moments(set, *next++);
}

}  // namespace

statistics stats_in_blocks(const stream& s, const stored_view& source, const stats_options& options,
                           const block_options& how) {
  const layout& elements = source.elements;
  refuse_capture("stats", s, "work on files");
  const auto total =
      std::make_shared<detail::summary>(kept_shape("stats", elements, options), options.ddof);
  if (elements.size() == 0) return stats(s, make_view<any_const_view>({}, elements), options).get();
  const axis_set reduced = reduced_axes("stats", elements.rank(), options.axis);
  const layout results{dtype::uint8, with_reduced_axes_of_one(elements.shape(), reduced)};
  total->sets.resize(results.size());

  std::array sides{side_of(source), side_of(source)};
  sides[1].chunk = deep_box(elements, reduced);
  const std::int64_t size = elements.dtype().size();
  const std::int64_t bytes_each = (s.device().is_cpu() ? 1 : 2) *
                                  (size + divide_up(std::int64_t{sizeof(kernels::moments)},
                                                    layout{dtype::uint8, sides[1].chunk}.size()));
  const bool is_thread_safe = source.store->is.is_thread_safe;
  const block_grid grid{
      elements.shape(),
      choose_block(sides, limits_for("stats", how.memory, bytes_each, size, is_thread_safe))};
  block_loop loop{grid.size(), layout{dtype::uint8, grid.block()}.size() * bytes_each,
                  is_thread_safe, how};
  loop.run([&](std::int64_t number, block_loop::buffers& own) {
    dims origin = grid.origin_of(number);
    const any_const_view block = source.store->read(grid.cut(elements, origin), own.read);
    const std::shared_ptr<const detail::summary> sums =
        stats_access::sums_of(stats(s, block, options));
    for (int axis = 0; axis < origin.size(); ++axis) {
      if (reduced[axis]) origin[axis] = 0;
    }
    loop.wait_for_turn(number);  // So that each run gives the same digits.
    const default_float_mode mode;
    const kernels::moments* next = sums->sets.data();
    merge_into(grid.cut(results, origin), next, total->sets.data());
    return block.size_bytes();
  });
  return stats_access::finish(total);
}

void stats_in_parts(const stream& s, const stored_view& source, const stats_options& options,
                    const block_options& how, const std::function<void(statistics)>& take) {
  // A result, with its sums, is held here, by `take`, and for the two merged.
  constexpr std::int64_t bytes_for_a_result = 512;
  constexpr std::int64_t most_results = 1 << 18;
  const layout& elements = source.elements;
  const block_options half{how.memory / 2, how.progress};
  if (layout{dtype::uint8, kept_shape("stats", elements, options)}.size() == 0)
    return take(stats_in_blocks(s, source, options, half));
  const axis_set reduced = reduced_axes("stats", elements.rank(), options.axis);
  const dims results = with_reduced_axes_of_one(elements.shape(), reduced);
  const std::int64_t most =
      std::clamp<std::int64_t>(half.memory / bytes_for_a_result, 1, most_results);
  const block_grid parts{
      results, choose_block(std::array{block_side{{dtype::uint8, results}, 1}}, {most, most})};
  for (std::int64_t number = 0; number < parts.size(); ++number) {
    const dims origin = parts.origin_of(number);
    layout part = elements;
    for (int axis = 0; axis < part.rank(); ++axis) {
      if (reduced[axis]) continue;
      part = part.slice(axis, origin[axis],
                        std::min(origin[axis] + parts.block()[axis], part.extent(axis)));
    }
    take(stats_in_blocks(s, {source.store, part}, options, half));
  }
}

}  // namespace restride
