#include <algorithm>
#include <bit>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "kernels/packing/packing_types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/common/late_plan.hpp"
#include "plan/packing/packing_problem.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

sample_args encode_place(const sample_place& place) {
  constexpr u32 zeros_of_word = 0x4444;
  sample_args args{0,
                   {place.shifts[0], place.shifts[1]},
                   {place.masks[0], place.masks[1]},
                   {zeros_of_word, zeros_of_word}};
  for (u32 i = 0; i < place.bytes.size(); ++i) {
    const int byte = place.bytes.at(i);
    if (byte == no_byte) continue;
    args.picks |= byte << 4 * i;
    args.inverse_picks[byte / 4] ^= (4 ^ i) << 4 * (byte % 4);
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
    args_.lowest = row.lowest();
    args_.highest = row.highest();
    std::ranges::transform(row.places, args_.places, encode_place);

    const packing_tile tile =
        problem.packs ? plan_packing(problem) : plan_unpacking(problem, traits);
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
    args.unpacking.first_vector += args.bytes_origin;
    args.unpacking.last_vector += args.bytes_origin;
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
  void encode_tile(const packing_problem& problem, packing_tile tile) {
    const auto side = [](const packing_axis& axis, i64 extent) {
      return tile_side{axis.byte_stride,
                       axis.number_stride,
                       static_cast<u32>(axis.channel_stride),
                       1,
                       static_cast<u32>(extent),
                       static_cast<u32>((axis.extent - 1) % extent + 1)};
    };
    args_.columns = side(problem.axes[0], tile.columns);
    args_.rows = side(problem.axes[1], tile.rows);
    args_.groups = static_cast<u32>(tile.columns / args_.samples);
    args_.transposes = problem.transposes() ? 1 : 0;
  }

  packing_tile plan_packing(const packing_problem& problem) {
    // Each thread has its four groups in flight once or twice.
    const i64 samples = i64{threads_} * packing_lanes(true) * std::clamp(args_.samples, 2U, 4U);
    const packing_tile tile = choose_packing_tile(problem, samples, 2 * i64{WARP_SIZE});
    encode_tile(problem, tile);
    // Shared memory has the numbers' order. Its odd pitch spreads the other order over the banks.
    const i64 fast = problem.transposes() ? tile.rows : tile.columns;
    (problem.transposes() ? args_.columns : args_.rows).smem_stride = static_cast<u32>(fast | 1);
    args_.by_groups = divisor_of(args_.groups);
    args_.by_fast = divisor_of(fast);
    shared_bytes_ = (fast | 1) * (tile.rows * tile.columns / fast) * i64{sizeof(u32)};
    return tile;
  }

  packing_tile plan_unpacking(const packing_problem& problem, const device_traits& traits) {
    i64 count = 1;
    for (const packing_axis& axis : problem.axes) count *= axis.extent;
    const i64 least = i64{threads_} * packing_lanes(false);
    i64 samples =
        std::clamp(count / (traits.sm_count * tuning::unpacking::tiles_per_sm) / least * least,
                   least, threads_ * tuning::unpacking::samples_per_thread);
    for (;; samples /= 2) {
      const packing_tile tile = choose_packing_tile(problem, samples, 2 * i64{WARP_SIZE});
      encode_tile(problem, tile);
      lay_out_bytes(problem, tile);
      if (shared_bytes_ > traits.shared_bytes * 2 / 3) continue;
      lay_tracks(problem, tile);
      return tile;
    }
  }

  void lay_out_bytes(const packing_problem& problem, packing_tile tile) {
    unpacking_args& how = args_.unpacking;
    const i64 row_bytes = i64{args_.groups} * args_.group_bytes;
    const i64 stride = problem.axes[1].byte_stride;
    const bool has_runs = problem.axes[0].byte_stride == 1;
    how.is_one_run = has_runs && stride >= row_bytes && stride <= row_bytes + SECTOR_BYTES ? 1 : 0;
    // No vector is shared by two rows, and an odd number of them spreads the rows over the banks.
    const i64 vectors = divide_up(row_bytes + VECTOR_BYTES - 1, VECTOR_BYTES);
    const i64 pitch =
        how.is_one_run != 0 ? stride : (vectors | 1) * VECTOR_BYTES + modulo(stride, VECTOR_BYTES);
    // The word after a group's is read too.
    shared_bytes_ = round_up((tile.rows - 1) * pitch + row_bytes, VECTOR_BYTES) + 2 * VECTOR_BYTES;
    how.run_vectors = count_of(how.is_one_run != 0 ? shared_bytes_ / VECTOR_BYTES - 1 : vectors);
    args_.rows.smem_stride = static_cast<u32>(pitch);
    how.first_vector = 0;
    how.last_vector = problem.axes[0].extent / args_.samples * args_.group_bytes - VECTOR_BYTES;
    for (const packing_axis& axis : std::span{problem.axes}.subspan(1)) {
      (axis.byte_stride < 0 ? how.first_vector : how.last_vector) +=
          (axis.extent - 1) * axis.byte_stride;
    }
    if (!has_runs) how.last_vector = how.first_vector - 1;
  }

  /// Tracks follow the numbers where those run far, and otherwise cross them.
  void lay_tracks(const packing_problem& problem, packing_tile tile) {
    unpacking_args& how = args_.unpacking;
    const bool transposes = problem.transposes();
    const i64 fast = transposes ? tile.rows : tile.columns;
    const i64 slow = transposes ? tile.columns : tile.rows;
    const bool follows = fast >= WARP_SIZE * packing_lanes(false);
    how.steps_down = follows == transposes ? 1 : 0;
    const i64 unit = follows ? u32{WARP_SIZE} : how.steps_down != 0 ? 4 : 4 * args_.samples;
    const i64 step = std::max(threads_ / (follows ? slow : fast) / unit, i64{1}) * unit;
    how.side_by_side = count_of(follows ? step : fast);
    how.tracks = static_cast<u32>(step * (follows ? slow : fast));
    how.by_step = divisor_of(step);
    const packing_axis& along = problem.axes[how.steps_down];
    how.number_step = step * along.number_stride;
    how.channel_step = static_cast<u32>(step * along.channel_stride);
    how.smem_step =
        static_cast<u32>(how.steps_down != 0 ? step * args_.rows.smem_stride
                                             : step / args_.samples * args_.group_bytes);
    how.sample_shift = std::countr_zero(args_.samples);
    how.sign = static_cast<u32>(-args_.lowest);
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
