#include <algorithm>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "kernels/packing/packing_types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/common/late_plan.hpp"
#include "plan/packing/packing_problem.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

sample_args encode_place(const sample_place& place) {
  constexpr u32 zero_of_group = 7;
  constexpr u32 zeros_of_word = 0x4444;
  sample_args args{zero_of_group << 12,
                   {place.shifts[0], place.shifts[1]},
                   {place.masks[0], place.masks[1]},
                   {zeros_of_word, zeros_of_word}};
  for (u32 i = 0; i < place.bytes.size(); ++i) {
    const int byte = place.bytes.at(i);
    args.picks |= (byte == no_byte ? zero_of_group : byte) << 4 * i;
    if (byte != no_byte) args.inverse_picks[byte / 4] ^= (4 ^ i) << 4 * (byte % 4);
  }
  return args;
}

class packing_launch final : public launch_plan {
 public:
  packing_launch(const packing_problem& problem, const device_traits& traits)
      : scaled_{.operation = problem.operation, .channels = problem.channels},
        threads_{std::min(packing_kernel_threads, traits.max_block_threads)},
        number_size_{problem.number_type().size()} {
    kernels.emplace_back(kernel_family::packing, conversion_of(problem.operation), problem.packs);
    const format_row& row = row_of(problem.format);
    args_.element = encode(problem.operation);
    if (!problem.channels.empty()) {
      args_.element.affine = AFFINE_PER_ELEMENT;
      values = tabulated::values;
    }
    args_.group_bytes = row.group_bytes;
    args_.samples = row.samples();
    args_.spare_bits = row.is_signed ? 32 - row.bits : 0;
    args_.lowest = row.lowest();
    args_.highest = row.highest();
    std::ranges::transform(row.places, args_.places, encode_place);

    // Each thread has its four groups in flight once or twice.
    const i64 samples = i64{threads_} * PACKING_LANES * std::clamp(row.samples(), 2, 4);
    const packing_tile tile = choose_packing_tile(problem, samples, 2 * i64{WARP_SIZE});
    lay_out_tile(problem, tile);
    for (std::size_t i = 0; i < problem.axes.size(); ++i) {
      const packing_axis& axis = problem.axes[i];
      const i64 step = i == 0 ? tile.columns : i == 1 ? tile.rows : 1;
      const i64 count = divide_up(axis.extent, step);
      if (count > traits.max_launch_items / tiles_)
        throw unsupported_error{"pack: the array has more than 2^31 tiles"};
      tiles_ *= count;
      args_.digits[i] = {(i == 0 ? i64{args_.groups} * row.group_bytes : step) * axis.byte_stride,
                         step * axis.number_stride, divisor_of(count), static_cast<u32>(count),
                         static_cast<u32>(step * axis.channel_stride)};
      stride_bits_ |= axis.number_stride;
    }
    args_.rank = static_cast<u32>(problem.axes.size());
  }

  void bind(const bindings& run, launch_list& launches) const override {
    launch& only = launches.emplace_back(
        kernels[0], tiles_, threads_,
        std::initializer_list<i32>{0, 1, values == tabulated::nothing ? no_pointer : scale_table},
        args_);
    only.shared_bytes = shared_bytes_;
    only.may_start_early = true;
    auto& args = only.arguments.as<packing_args>();
    args.bytes_origin = run.operands[0].offset;
    args.numbers_origin = run.operands[1].offset;
    args.is_unaligned = (stride_bits_ | args.numbers_origin) % number_size_ != 0 ? 1 : 0;
    bind_uniform(args.element, coefficient_at(*run.options[0], 0));
  }

  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override {
    std::vector<std::byte> table;
    append_channels(table, scaled_, *run.options[0]);
    return table;
  }
  [[nodiscard]] std::string describe() const override {
    return describe_launches(1, fmt::format("{} tiles of {} x {} samples", tiles_,
                                            args_.rows.extent, args_.columns.extent));
  }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, scaled_); }

 private:
  /// Shared memory has the numbers' order. Its odd pitch spreads the other order over the banks.
  void lay_out_tile(const packing_problem& problem, packing_tile tile) {
    const bool transposes = problem.transposes();
    const i64 pitch = (transposes ? tile.rows : tile.columns) | 1;
    const auto side = [](const packing_axis& axis, i64 extent, i64 smem_stride) {
      return tile_side{axis.byte_stride,
                       axis.number_stride,
                       static_cast<u32>(axis.channel_stride),
                       static_cast<u32>(smem_stride),
                       static_cast<u32>(extent),
                       static_cast<u32>((axis.extent - 1) % extent + 1)};
    };
    args_.columns = side(problem.axes[0], tile.columns, transposes ? pitch : 1);
    args_.rows = side(problem.axes[1], tile.rows, transposes ? 1 : pitch);
    args_.groups = static_cast<u32>(tile.columns / args_.samples);
    args_.by_groups = divisor_of(args_.groups);
    args_.by_fast = divisor_of(transposes ? tile.rows : tile.columns);
    args_.transposes = transposes ? 1 : 0;
    shared_bytes_ = pitch * (transposes ? tile.columns : tile.rows) * i64{sizeof(u32)};
  }

  copy_problem scaled_;  ///< Only for its table of channels.
  int threads_;
  i64 number_size_;
  i64 stride_bits_ = 0;
  i64 tiles_ = 1;
  i64 shared_bytes_ = 0;
  packing_args args_{};
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const packing_problem& problem,
                                           const device_traits& traits) {
  require_support(problem.operation, traits);
  if (problem.axes.size() > MOST_PACKING_AXES) {
    throw unsupported_error{
        fmt::format("{}: on a GPU, at most {} axes may remain once neighbours are merged",
                    problem.packs ? "pack" : "unpack", int{MOST_PACKING_AXES})};
  }
  return folding_late_values(std::make_unique<packing_launch>(problem, traits), problem.operation,
                             problem.channels, traits);
}

}  // namespace restride::detail
