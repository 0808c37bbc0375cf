#pragma once

// Seeded problems of every kind, planned for a GPU that need not be present.

#include <memory>
#include <vector>

#include "ops/frames.hpp"
#include "plan/batch/batch_problem.hpp"
#include "plan/calibrate/calibration_problem.hpp"
#include "plan/frames/resize_problem.hpp"
#include "plan/packing/packing_problem.hpp"
#include "plan/quantize/quantize_problem.hpp"
#include "plan/stats/stats_problem.hpp"
#include "support/numbers.hpp"
#include "support/random_case.hpp"

namespace restride::test {

/// A plan, and the launches of one run of it.
class random_plan {
 public:
  random_plan(dice& roll, const detail::gpu::device_traits& traits) : roll_{roll}, traits_{traits} {
    shape_ = random_shape(roll, std::int64_t{1} << roll.between(1, 24));
    if (shape_.empty()) shape_.push_back(5);
    do {
      from_ = numeric_types[roll.below(std::ssize(numeric_types))];
      to_ = roll.one_in(2) ? from_ : numeric_types[roll.below(std::ssize(numeric_types))];
    } while (!can_cast(from_, to_));
    if (roll.one_in(4)) options_.scale = {2};
    constexpr std::array makers{&random_plan::copy,   &random_plan::join,   &random_plan::pad,
                                &random_plan::pages,  &random_plan::batch,  &random_plan::quantize,
                                &random_plan::stats,  &random_plan::resize, &random_plan::calibrate,
                                &random_plan::packing};
    (this->*makers[roll.below(makers.size())])();
    const std::vector<const copy_options*> options(operands.size(), &options_);
    std::vector<std::byte> host_bytes(4096);
    const detail::field_formats formats;
    std::memcpy(host_bytes.data(), &formats, sizeof formats);
    plan->bind({operands, options, host_bytes}, launches);
  }

  std::unique_ptr<detail::gpu::launch_plan> plan;
  detail::gpu::launch_list launches;
  std::vector<detail::address> operands;

 private:
  any_const_view add(const layout& elements) {
    const auto view = detail::make_view<any_const_view>(
        {device::cpu(), reinterpret_cast<void*>((operands.size() + 1) << 40)}, elements);
    operands.push_back(detail::first_element(view));
    return view;
  }
  any_const_view source(const dims& shape) {
    return add(random_layout(roll_, from_, shape, side::source));
  }
  any_const_view destination(const dims& shape) {
    return add(random_layout(roll_, to_, shape, side::destination));
  }
  int any_axis() { return static_cast<int>(roll_.below(shape_.size())); }

  void copy() {
    const any_const_view from = source(shape_);
    plan = plan_launches(detail::place_copy(from, destination(shape_), options_), traits_);
  }

  void map(std::int64_t count, const dims& shape, int axis, detail::index_map rule,
           detail::index_lists lists = {}) {
    const any_const_view to = destination(shape);
    std::vector<any_const_view> sources;
    while (std::ssize(sources) < count) sources.push_back(source(shape_));
    lists.destination.operand = static_cast<int>(operands.size());
    add({dtype::int64, {1}});
    std::vector<detail::index_map> maps(shape.size());
    maps[axis] = rule;
    plan = plan_launches(detail::map_copy(sources, to, maps, options_, {}, lists), traits_);
  }

  void join() {
    const int axis = any_axis();
    const std::int64_t count = roll_.pick({2, 3, 64, 65, 130});
    dims shape = shape_;
    shape[axis] *= count;
    map(count, shape, axis, {detail::index_rule::joined});
  }

  void pad() {
    using enum detail::index_rule;
    const int axis = any_axis();
    dims shape = shape_;
    shape[axis] += 7;
    map(1, shape, axis, {roll_.pick({constant, edge, reflect, wrap}), 3});
  }

  void pages() {
    using enum detail::index_rule;
    const int axis = any_axis();
    detail::index_lists lists{.length = shape_[axis], .checks = {true, false}};
    lists.destination.is_on_device = true;
    map(1, shape_, axis, {roll_.pick({same, listed}), 0, listed}, lists);
  }

  void batch() {
    std::vector<detail::placed_copy> copies;
    std::vector<detail::memory> blocks;
    const bool are_alike = roll_.one_in(2);
    const layout read = random_layout(roll_, from_, shape_, side::source);
    const layout written = random_layout(roll_, to_, shape_, side::destination);
    for (int i = 0; i < 3; ++i) {
      const any_const_view from = are_alike ? add(read) : source(shape_);
      const any_const_view to = are_alike ? add(written) : destination(shape_);
      copies.push_back(detail::place_copy(from, to, options_));
      blocks.insert(blocks.end(), {detail::memory_of(from), detail::memory_of(to)});
    }
    plan = plan_launches(
        detail::batch_problem{copies, {blocks, std::vector<const copy_options*>(3, &options_)}},
        traits_);
  }

  void quantize() {
    const bool widens = roll_.one_in(2);
    from_ = roll_.pick({dtype::float16, dtype::bfloat16, dtype::float32, dtype::float64});
    to_ = roll_.pick({dtype::int8, dtype::float8_e4m3fn});
    block_format format;
    if (roll_.one_in(2)) {
      format = {roll_.pick({four_bits::float4_e2m1fn, four_bits::int4, four_bits::uint4}),
                any_axis()};
      to_ = roll_.pick({dtype::uint8, dtype::int32});
      shape_[format.pack_axis] *= 2 * to_.size();
    }
    const dims words = stored_shape(shape_, to_, format);
    if (widens) std::swap(from_, to_);
    dims block = shape_;
    for (std::int64_t& extent : block) extent = roll_.pick({1, 1, 32, 128, -1});
    const layout from = source(widens ? words : shape_).layout();
    const layout to = destination(widens ? shape_ : words).layout();
    const layout scales = add({dtype::float32, block_counts(shape_, block)}).layout();
    add(scales);
    add(scales);
    const auto rule = widens || roll_.one_in(3) ? std::nullopt : std::optional{scale_rule::absmax};
    plan = plan_launches(detail::simplify_blocks(from, to, scales, block, rule, format, widens),
                         traits_);
  }

  void few_real_axes() {
    while (shape_.size() > 6) shape_ = {shape_[0], shape_[1], shape_[2]};
    if (from_.is_complex()) from_ = dtype::float32;
    if (to_.is_complex()) to_ = dtype::float32;
  }

  void calibrate() {
    few_real_axes();
    const layout from = source(shape_).layout();
    const layout to = destination(shape_).layout();
    std::array<std::optional<layout>, 4> arrays;
    for (std::optional<layout>& array : arrays) {
      dims own = shape_;
      own[any_axis()] = 1;
      const any_const_view values = add({roll_.pick({dtype::float32, dtype::uint16}), own});
      if (roll_.one_in(2)) array = values.layout().broadcast(shape_);
    }
    plan = plan_launches(detail::simplify_calibration(from, to, arrays, calibrated({})), traits_);
  }

  void packing() {
    few_real_axes();
    const auto format = static_cast<sample_format>(roll_.below(10));
    shape_[shape_.size() - 1] *= 8;
    from_ = dtype::uint8;
    const layout packed =
        add(random_layout(roll_, from_, packed_shape(shape_, format), side::destination)).layout();
    const layout numbers = destination(shape_).layout();
    const bool packs = roll_.one_in(2);
    plan =
        plan_launches(detail::simplify_packing(packs, format, packed, numbers, options_), traits_);
  }

  void stats() {
    if (from_.is_complex()) from_ = dtype::float32;
    const detail::axis_set reduced{
        static_cast<unsigned long long>(roll_.below(1 << std::min(shape_.size(), 20)))};
    plan = plan_launches(detail::simplify_stats(source(shape_).layout(), reduced), traits_);
    add({dtype::float64, {1}});
    if (roll_.one_in(2)) return;
    operands.back() = {};
    add({dtype::float64, {1}});  // The mean alone.
  }

  void resize() {
    const std::int64_t channels = roll_.between(1, 4);
    const auto side = [&](int bits) {
      return roll_.between(1, std::int64_t{1} << roll_.between(0, bits));
    };
    const layout to = add({dtype::float16, {1, side(9), side(9), channels}}).layout();
    const frame image{add({dtype::uint8, {side(12), side(12), channels}})};
    const std::array sources{detail::frame_access::layout_of(image)};
    plan = plan_launches(detail::resize_problem{"resize", sources, to, {}}, traits_);
  }

  dice& roll_;
  detail::gpu::device_traits traits_;
  dims shape_;
  dtype from_ = dtype::uint8;
  dtype to_ = dtype::uint8;
  copy_options options_;
};

}  // namespace restride::test
