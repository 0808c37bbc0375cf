#include "plan/quantize/quantize_problem.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

namespace restride::detail {
namespace {

using i64 = std::int64_t;

// The columns and the rows should have this many elements between them, to fill a tile.
constexpr i64 ample_plane = 8192;

float highest_of(dtype type) {
  if (type == dtype::int8) return 127;
  if (type == dtype::float8_e4m3fn) return 448;
  if (type == dtype::float8_e5m2) return 57344;
  if (type == dtype::float16) return 65504;
  return type == dtype::bfloat16 ? 0x1.fep127F : std::numeric_limits<float>::max();
}

std::optional<block_axis> merged(const block_axis& inner, const block_axis& outer) {
  if (outer.is_packed || outer.source_stride != inner.extent * inner.source_stride ||
      outer.destination_stride != inner.extent * inner.destination_stride)
    return std::nullopt;
  block_axis both = inner;
  both.extent *= outer.extent;
  if (inner.blocks() == 1) {
    both.block *= outer.block;
    both.scale_stride = outer.scale_stride;
    both.zero_stride = outer.zero_stride;
    return both;
  }
  const bool blocks_go_on = outer.block == 1 && inner.extent % inner.block == 0 &&
                            outer.scale_stride == inner.blocks() * inner.scale_stride &&
                            outer.zero_stride == inner.blocks() * inner.zero_stride;
  return blocks_go_on ? std::optional{both} : std::nullopt;
}

/// Words that lie apart become two axes: the elements of a word, and the words.
void add_packed_axes(const block_axis& axis, i64 word, bool widens, std::vector<block_axis>& all) {
  const auto [narrow_stride, wide_stride] =
      widens ? std::pair{&block_axis::source_stride, &block_axis::destination_stride}
             : std::pair{&block_axis::destination_stride, &block_axis::source_stride};
  block_axis inner = axis;
  inner.*narrow_stride = 1;
  inner.is_packed = true;
  if (axis.*narrow_stride == word || axis.extent == word) return all.push_back(inner);
  inner.extent = word;
  inner.block = std::min(axis.block, word);
  block_axis words = axis;
  words.extent /= word;
  words.block = divide_up(axis.block, word);
  words.*wide_stride *= word;
  words.scale_stride *= inner.blocks();
  words.zero_stride *= inner.blocks();
  all.insert(all.end(), {inner, words});
}

/// The axes are in the destination's order, and the first is the columns.
auto best_rows(std::vector<block_axis>& axes) {
  const auto others = std::ranges::subrange(axes.begin() + 1, axes.end());
  const auto most_blocked = std::ranges::max_element(others, {}, &block_axis::block);
  if (most_blocked->block > 1) return most_blocked;
  return std::ranges::max_element(others, {}, [&](const block_axis& axis) {
    return std::min(axis.extent * axes[0].extent, ample_plane);
  });
}

}  // namespace

i64 quantize_problem::element_count() const {
  i64 count = 1;
  for (const block_axis& axis : axes) count *= axis.extent;
  return count;
}

float quantize_problem::highest() const {
  if (!stored || widens()) return highest_of(destination);
  return stored == four_bits::float4_e2m1fn ? 6 : stored == four_bits::int4 ? 7 : 15;
}

kernels::scale_args quantize_problem::rules() const {
  using kernels::u32;
  constexpr u32 fraction = 0x7fffff;
  const auto bits = [](float value) { return std::bit_cast<u32>(value); };
  const bool is_float4 = stored == four_bits::float4_e2m1fn;
  const bool gives_powers = rule > scale_rule::absmax;
  const bool follows_exponents = rule >= scale_rule::ocp;
  const int digits = is_float4 ? 1 : destination.facts().fraction_bits;
  // The formats of the Open Compute Project use the least e8m0, which float32 holds as a subnormal.
  const float least = scales == dtype::float16                           ? 0x1p-24F
                      : scales == dtype::float8_e4m3fn                   ? 0x1p-6F
                      : follows_exponents || (is_float4 && gives_powers) ? 0x1p-127F
                                                                         : 0x1p-126F;
  const float largest = highest_of(scales);
  return {.highest = bits(highest()),
          .lowest = bits(stored == four_bits::int4    ? -8
                         : stored == four_bits::uint4 ? 0
                                                      : -highest()),
          .follows_exponents = follows_exponents ? 1U : 0U,
          .carry = rule == scale_rule::power_of_two ? fraction
                   : rule == scale_rule::even       ? 1U << (22 - digits)
                                                    : 0,
          .kept_bits = gives_powers ? ~fraction : ~0U,
          .exponent_shift = follows_exponents ? (bits(highest()) & ~fraction) - bits(1) : 0,
          .least = bits(least),
          .largest = bits(largest) & (gives_powers ? ~fraction : ~0U),
          .dropped_bits = gives_powers ? 0U : 23U - scales.facts().fraction_bits,
          .least_normal = bits(scales == dtype::float16 ? 0x1p-14F : 0),
          .least_divisor = bits(!rule               ? 0x1p-127F
                                : follows_exponents ? 0x1p-126F
                                                    : 1),
          .multiplies = is_float4 && (scales == dtype::float8_e4m3fn ||
                                      (!has_tensor_scale &&
                                       (gives_powers || scales == dtype::float8_e8m0fnu)))
                            ? 1U
                            : 0U,
          .saturates = !rule || follows_exponents || has_tensor_scale ||
                               (scales != dtype::float32 && scales != dtype::float8_e8m0fnu)
                           ? 1U
                           : 0U};
}

float quantize_problem::largest_harmless_scale() const {
  if (stored && stored != four_bits::float4_e2m1fn) return 0;  // Zeros may have any size.
  return highest() / (stored ? 6 : highest_of(source)) / 2;
}

quantize_problem simplify_blocks(const layout& source, const layout& destination,
                                 const layout& scales, const dims& block,
                                 std::optional<scale_rule> rule, const block_format& format,
                                 bool widens) {
  const auto [begin, end] = source.footprint();
  quantize_problem problem{source.dtype(),
                           destination.dtype(),
                           scales.dtype(),
                           rule,
                           {begin - source.offset(), end - source.offset()}};
  problem.stored = format.stored;
  if (format.stored) (widens ? problem.source : problem.destination) = dtype::uint8;
  const auto* const zeros = std::get_if<any_const_view>(&format.zeros);
  if (zeros != nullptr) problem.zeros = zeros->dtype();
  if (const auto* one = std::get_if<any_const_view>(&format.tensor_scale))
    problem.tensor_scale = one->dtype();
  problem.has_tensor_scale = format.tensor_scale.index() != 0;

  const auto narrow_stride = widens ? &block_axis::source_stride : &block_axis::destination_stride;
  std::vector<block_axis> all;
  for (int i = 0; i < source.rank(); ++i) {
    const i64 extent = (widens ? destination : source).extent(i);
    const auto step_of = [&](const layout& each) {
      return each.size() == 1 || each.extent(i) == 1 ? 0 : each.stride(i);
    };
    block_axis axis{extent,           block[i],
                    source.stride(i), destination.stride(i),
                    step_of(scales),  zeros != nullptr ? step_of(zeros->layout()) : 0};
    if (axis.scale_stride == 0 && axis.zero_stride == 0) axis.block = extent;
    // Until the axes have their order, the narrow side's strides count halves of bytes.
    if (format.stored) axis.*narrow_stride *= 2;
    if (format.stored && i == (format.pack_axis + source.rank()) % source.rank()) {
      add_packed_axes(axis, 2 * (widens ? source : destination).dtype().size(), widens, all);
    } else if (extent != 1) {
      all.push_back(axis);
    }
  }
  std::ranges::sort(all, {}, [](const block_axis& a) { return std::abs(a.destination_stride); });

  std::vector<block_axis>& axes = problem.axes;
  for (const block_axis& axis : all) {
    auto both = axes.empty() ? std::nullopt : merged(axes.back(), axis);
    // As rows of their own, long blocks of an odd length each start at a vector.
    if (both && axes.size() == 1 && both->blocks() > 1 && both->block % 8 != 0 &&
        both->block > 24 && axes[0].blocks() == 1)
      both.reset();
    (both ? axes.back() : axes.emplace_back()) = both.value_or(axis);
  }
  axes.resize(std::max<std::size_t>(axes.size(), 2));

  // An axis that repeats the source comes last.
  const auto columns = std::ranges::min_element(axes, {}, [](const block_axis& axis) {
    return static_cast<std::uint64_t>(std::abs(axis.source_stride) - 1);
  });
  problem.transposes = columns != axes.begin();
  std::rotate(axes.begin(), columns, columns + 1);
  if (!problem.transposes) std::iter_swap(axes.begin() + 1, best_rows(axes));
  for (block_axis& axis : axes) {
    if (format.stored && !axis.is_packed) axis.*narrow_stride /= 2;
  }
  return problem;
}

}  // namespace restride::detail
