#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "plan/common/encoding.hpp"
#include "plan/quantize/piece_design.hpp"
#include "plan/quantize/tile_design.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

/// Numbers the layers of one launch: those of a tile first, and then tiles in the source's order.
void encode_axes(tile_design& design, const device_traits& traits) {
  const std::vector<tiled_axis>& axes = design.tiles.axes;
  quantize_args& args = design.args;
  std::vector<int> order = design.tiles.order;
  std::erase_if(order, [](int i) { return i >= MOST_BLOCK_AXES; });
  i64 below = 1;
  const auto next_digit = [&](i64 count) -> layer_digit {
    if (count > traits.max_launch_items / below)
      throw unsupported_error{"quantize: the array has more than 2^31 tiles"};
    return {divisor_of(std::exchange(below, below * count)),
            {static_cast<u32>(count), divisor_of(count)}};
  };
  const bool has_layers = design.tiles.layers > 1;
  for (const int i : order) {
    const tiled_axis& axis = axes[i];
    args.axes[i] = {axis.extent,
                    axis.group,
                    axis.source_stride,
                    axis.destination_stride,
                    axis.scale_stride,
                    axis.zero_stride,
                    axis.maxima_stride,
                    {},
                    next_digit(has_layers ? axis.parts() : 1),
                    static_cast<u32>(axis.part),
                    static_cast<u32>(axis.blocks_in_tile()),
                    axis.is_packed ? 1U : 0U,
                    0};
  }
  for (const int i : order) {
    if (!has_layers) args.axes[i].which_part = next_digit(axes[i].parts());
    args.axes[i].which_group = next_digit(axes[i].groups());
  }
  args.rank = static_cast<u32>(order.size());
  args.layers = static_cast<u32>(design.tiles.layers);
  args.last_tile = static_cast<u32>(below / design.tiles.layers - 1);
  args.block_count = design.tiles.block_count;
}

void encode_types(const quantize_problem& problem, quantize_args& args) {
  const dtype wide = problem.widens() ? problem.destination : problem.source;
  args.wide_kind = kind_of(wide);
  args.narrow_kind = problem.stored
                         ? KIND_E2M1 + static_cast<u32>(*problem.stored)
                         : kind_of(problem.widens() ? problem.source : problem.destination);
  for (const auto& [own, type] :
       {std::pair{&args.zeros, problem.zeros}, {&args.tensor_scale, problem.tensor_scale}}) {
    if (type) *own = {0, kind_of(*type), static_cast<u32>(type->size()), 0, 0};
  }
  args.scale_kind = kind_of(problem.scales);
  args.scale_size = static_cast<u32>(problem.scales.size());
  args.is_float64 = wide == dtype::float64 ? 1 : 0;
  args.rules = problem.rules();
  args.largest_harmless_scale = std::bit_cast<u32>(problem.largest_harmless_scale());
  args.transposes = problem.transposes ? 1 : 0;
}

class block_launches final : public launch_plan {
 public:
  block_launches(const quantize_problem& problem, const device_traits& traits)
      : problem_{problem},
        pieces_{design_pieces(problem, traits)},
        designs_{design_tiles(problem, traits, true), design_tiles(problem, traits, false)} {
    for (tile_design& design : designs_) {
      encode_axes(design, traits);
      encode_types(problem, design.args);
    }
    kernels = {pieces_ ? direct_kernel(*pieces_) : kernel_for(designs_[0].has_fine_scales),
               kernel_for(designs_[1].has_fine_scales)};
  }

  void bind(const bindings& run, launch_list& launches) const override {
    const std::size_t which = run.operands[1].offset % VECTOR_BYTES == 0 ? 0 : 1;
    const tile_design& design = designs_[which];
    launch first{kernel_for(design.has_fine_scales),
                 design.args.last_tile + 1,
                 design.threads,
                 {0, 1, 2, design.takes_two_passes ? scratch_memory : no_pointer, 3, 4},
                 design.args};
    first.shared_bytes = design.shared_bytes;
    first.may_start_early = true;
    auto& args = first.arguments.as<quantize_args>();
    args.source_origin = run.operands[0].offset;
    args.destination_origin = run.operands[1].offset;
    args.scales_origin = run.operands[2].offset;
    block_numbers numbers{};
    std::memcpy(&numbers, run.host_bytes.data(), sizeof numbers);
    args.zeros.origin = run.operands[3].offset;
    args.zeros.number = std::bit_cast<u32>(numbers.zero);
    args.tensor_scale.origin = run.operands[4].offset;
    args.tensor_scale.number = std::bit_cast<u32>(numbers.tensor_scale);
    args.first_window = args.source_origin + problem_.readable.begin + 3;
    args.last_window = args.source_origin + problem_.readable.end - VECTOR_BYTES - 4;
    args.is_unaligned = has_unaligned_elements(run) ? 1 : 0;
    args.leads = 1;
    if (pieces_ && args.source_origin % pieces_->source_alignment == 0 &&
        args.destination_origin % pieces_->destination_alignment == 0 && args.is_unaligned == 0)
      return add_pieces(*pieces_, first, launches);
    if (design.loads_aligned && args.source_origin % VECTOR_BYTES == 0) args.load = MOVE_ALIGNED;

    const auto add_pass = [&](u32 pass) {
      args.pass = pass;
      add_for_each_index(first, design.tiles, MOST_BLOCK_AXES, launches);
    };
    if (!design.takes_two_passes) return add_pass(problem_.rule ? PASS_FUSED : PASS_GIVEN);
    launch& clearing = launches.emplace_back(first);
    clearing.arguments.as<quantize_args>().pass = PASS_CLEAR;
    clearing.blocks = divide_up(args.block_count, design.threads);
    clearing.scratch_bytes = args.block_count * i64{sizeof(u32)};
    add_pass(PASS_MEASURE);
    add_pass(PASS_APPLY);
  }

  [[nodiscard]] std::string describe() const override {
    if (pieces_) {
      return fmt::format("{}: {}in registers, by {} blocks of {} threads with {} vectors each\n",
                         pieces_->args.maxima != 0 ? "two passes" : "one pass",
                         problem_.transposes ? "turned " : "", pieces_->blocks, pieces_->threads,
                         pieces_->slots);
    }
    const tile_design& design = designs_[0];
    return fmt::format("{}: {}, each with {} threads and {} bytes of shared memory\n",
                       design.takes_two_passes ? "two passes" : "one pass", design.tiles.describe(),
                       design.threads, design.shared_bytes);
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return bytes_of(*this, problem_.axes, designs_);
  }

 private:
  [[nodiscard]] kernel_id kernel_for(bool has_fine_scales, int direct_slots = 0) const {
    return {kernel_family::quantize,
            std::min<i64>(problem_.source.size(), 4),
            std::min<i64>(problem_.destination.size(), 4),
            has_fine_scales,
            problem_.stored.has_value(),
            direct_slots,
            direct_slots != 0 && problem_.transposes};
  }

  [[nodiscard]] kernel_id direct_kernel(const piece_design& design) const {
    const bool is_plain = problem_.rule && design.args.maxima == 0 && !problem_.stored &&
                          !problem_.has_tensor_scale && has_plain_scales(designs_[0].args);
    return kernel_for(design.has_fine_scales, design.slots).with(plain_variant, is_plain ? 1 : 0);
  }

  /// `next` has the operands bound.
  void add_pieces(const piece_design& design, launch& next, launch_list& launches) const {
    auto& args = next.arguments.as<quantize_args>();
    args.pieces = design.args;
    args.last_tile = static_cast<u32>(design.blocks - 1);
    args.pass = problem_.rule ? PASS_FUSED : PASS_GIVEN;
    next.kernel = kernels[0];
    next.threads = design.threads;
    next.shared_bytes = design.threads * i64{sizeof(u32)};
    next.pointers[3] = design.args.maxima != 0 ? scratch_memory : no_pointer;
    if (design.args.maxima != 0) {
      args.pass = PASS_MEASURE;
      next.blocks = design.args.maxima;
      next.scratch_bytes = next.blocks * i64{sizeof(u32)};
      launches.push_back(next);
      args.pass = PASS_APPLY;
    }
    next.blocks = design.blocks;
    launches.push_back(next);
  }

  [[nodiscard]] bool has_unaligned_elements(const bindings& run) const {
    std::array bits{run.operands[0].offset, run.operands[1].offset, run.operands[2].offset,
                    run.operands[3].offset};
    for (const block_axis& axis : problem_.axes)
      bits = {bits[0] | axis.source_stride, bits[1] | axis.destination_stride,
              bits[2] | axis.scale_stride, bits[3] | axis.zero_stride};
    return bits[0] % problem_.source.size() != 0 || bits[1] % problem_.destination.size() != 0 ||
           bits[2] % problem_.scales.size() != 0 ||
           bits[3] % problem_.zeros.value_or(dtype::uint8).size() != 0 ||
           run.operands[4].offset % problem_.tensor_scale.value_or(dtype::uint8).size() != 0;
  }

  /// The arguments have no room for the axes from `first` on.
  static void add_for_each_index(const launch& start, const tiling& tiles, std::size_t first,
                                 launch_list& launches) {
    if (first >= tiles.axes.size()) return launches.push_back(start);
    const tiled_axis& axis = tiles.axes[first];
    for (i64 index = 0; index < axis.extent; ++index) {
      launch next = start;
      auto& args = next.arguments.as<quantize_args>();
      args.source_origin += index * axis.source_stride;
      args.destination_origin += index * axis.destination_stride;
      args.scales_origin += index / axis.block * axis.scale_stride;
      args.zeros.origin += index / axis.block * axis.zero_stride;
      args.maxima_origin += index / axis.block * axis.maxima_stride;
      if (index % axis.block != 0) args.leads = 0;
      add_for_each_index(next, tiles, first + 1, launches);
    }
  }

  quantize_problem problem_;
  std::optional<piece_design> pieces_;  ///< For aligned arrays.
  std::array<tile_design, 2> designs_;  ///< For an aligned destination, and for any other.
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const quantize_problem& problem,
                                           const device_traits& traits) {
  if (!traits.has_float64 || !traits.has_float32_subnormals) {
    throw unsupported_error{fmt::format("quantize: the device lacks {}",
                                        traits.has_float64
                                            ? "subnormal float32 numbers (CL_FP_DENORM)"
                                            : "float64 arithmetic (cl_khr_fp64)")};
  }
  return std::make_unique<block_launches>(problem, traits);
}

}  // namespace restride::detail
