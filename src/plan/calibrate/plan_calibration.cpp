#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "plan/calibrate/calibration_problem.hpp"
#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

using folded_numbers = std::array<double, FOLDED_VALUES>;

std::optional<dtype> type_of(const calibration_problem& problem, int operand) {
  return operand == 0   ? problem.operation.source
         : operand == 1 ? problem.operation.destination
                        : problem.arrays.at(operand - 2);
}

int block_threads(const device_traits& traits) {
  return std::min(calibrating_kernel_threads, traits.max_block_threads);
}

/// All but a run's addresses and numbers.
calibration_args share_out(const calibration_problem& problem, int conversion,
                           const device_traits& traits) {
  const std::vector<calibration_axis>& axes = problem.axes;
  calibration_args args{};
  args.element = encode(problem.operation);
  args.has_bias = problem.has_bias ? 1 : 0;
  args.source_frame_stride = axes[1].strides[0];
  args.destination_frame_stride = axes[1].strides[1];
  args.rank = static_cast<u32>(axes.size());

  i64 stripe = divide_up(axes[0].extent, calibrated_lanes(conversion));
  if (stripe >= 8 * i64{WARP_SIZE}) stripe = round_up(stripe, WARP_SIZE);
  args.whole_stripes = static_cast<u32>(axes[0].extent / stripe);
  args.last_stripe_columns = static_cast<u32>(axes[0].extent % stripe);
  i64 items = stripe;
  for (std::size_t i = 1; i < axes.size(); ++i) items *= axes[i].extent;
  // A thread folds its values once for all its frames.
  namespace limits = tuning::calibration;
  const i64 wanted = std::clamp<i64>(
      items / (limits::fewest_threads_per_sm * traits.sm_count), 1,
      conversion == CONVERSION_WIDE ? limits::most_wide_frames : limits::most_narrow_frames);
  const i64 frames = divide_up(axes[1].extent, divide_up(axes[1].extent, wanted));
  args.frames_per_thread = static_cast<u32>(frames);
  args.last_frames = static_cast<u32>((axes[1].extent - 1) % frames + 1);

  items = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const i64 step = i == 1 ? frames : 1;
    const i64 count = i == 0 ? stripe : divide_up(axes[i].extent, step);
    if (count > traits.max_launch_items / items)
      throw unsupported_error{"copy: a calibration of this size needs more than 2^31 threads"};
    items *= count;
    args.axes[i].count = count_of(count);
    for (int which = 0; which < CALIBRATED_OPERANDS; ++which)
      args.axes[i].steps[which] = step * axes[i].strides.at(which);
  }
  args.items = static_cast<u32>(items);
  args.frame_groups = count_of(axes.size() == 2 ? args.axes[1].count.value : 1);
  args.blocks_in_group =
      static_cast<u32>(divide_up(items, block_threads(traits) * i64{args.frame_groups.value}));
  for (int i = 0; i < CALIBRATED_OPERANDS; ++i) {
    if (const std::optional<dtype> type = type_of(problem, i))
      args.operands[i] = {0, stripe * axes[0].strides.at(i), kind_of(*type),
                          static_cast<u16>(type->size()), 0};
  }
  return args;
}

class calibration_launch final : public launch_plan {
 public:
  calibration_launch(const calibration_problem& problem, const device_traits& traits)
      : threads_{block_threads(traits)},
        wide_{share_out(problem, CONVERSION_WIDE, traits)},
        narrow_{share_out(problem, CONVERSION_NARROW, traits)},
        has_narrow_types_{wide_.element.via == VIA_FLOAT32 &&
                          problem.operation.destination.size() <= 4} {
    for (int i = 0; i < CALIBRATED_OPERANDS; ++i) {
      for (const calibration_axis& axis : problem.axes) stride_bits_.at(i) |= axis.strides.at(i);
      const std::optional<dtype> type = type_of(problem, i);
      if (i != 1 && type && type->size() > 2 && *type != dtype::float32) has_narrow_types_ = false;
    }
    kernels.emplace_back(kernel_family::calibrate,
                         has_narrow_types_ ? CONVERSION_NARROW : CONVERSION_WIDE);
  }

  void bind(const bindings& run, launch_list& launches) const override {
    folded_numbers numbers{};
    std::memcpy(numbers.data(), run.host_bytes.data(), sizeof numbers);
    const auto is_unaligned = [&](int i) {
      const i64 size = wide_.operands[i].size;
      return size != 0 && (run.operands[i].offset | stride_bits_.at(i)) % size != 0;
    };
    bool is_narrow = has_narrow_types_ && folds_in_float32(numbers);
    for (int i = 0; i < CALIBRATED_OPERANDS; ++i) is_narrow = is_narrow && !is_unaligned(i);
    const calibration_args& chosen = is_narrow ? narrow_ : wide_;
    launch& only = launches.emplace_back(
        kernel_id{kernel_family::calibrate, is_narrow ? CONVERSION_NARROW : CONVERSION_WIDE},
        i64{chosen.blocks_in_group} * chosen.frame_groups.value, threads_,
        std::initializer_list<i32>{0, 1, 2, 3, 4, 5}, chosen);
    only.may_start_early = true;
    auto& args = only.arguments.as<calibration_args>();
    std::memcpy(args.numbers, numbers.data(), sizeof numbers);
    args.divides = is_number(numbers, FOLD_DEVIATION, 1) ? 0 : 1;
    for (int i = 0; i < CALIBRATED_OPERANDS; ++i) {
      args.operands[i].origin = run.operands[i].offset;
      args.operands[i].is_unaligned = is_unaligned(i) ? 1 : 0;
    }
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(1,
                             fmt::format("calibrates, {} frames to a thread",
                                         (has_narrow_types_ ? narrow_ : wide_).frames_per_thread));
  }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this); }

 private:
  [[nodiscard]] bool is_number(const folded_numbers& numbers, int value, double number) const {
    return wide_.operands[2 + value].size == 0 && numbers.at(value) == number;
  }

  /// Whether a factor and a term each round once: by one operation on numbers that float32 holds,
  /// or as a lone number does. One that became zero would take its sign from the other zero.
  [[nodiscard]] bool folds_in_float32(const folded_numbers& numbers) const {
    const bool are_exact = std::ranges::all_of(numbers, [](double x) {
      return std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x;
    });
    const bool subtracts = !is_number(numbers, FOLD_BIAS, 0) && !is_number(numbers, FOLD_MEAN, 0);
    const bool divides = !is_number(numbers, FOLD_DEVIATION, 1);
    const auto vanishes = [](double x) {
      return x != 0 && std::abs(x) < std::numeric_limits<float>::min();
    };
    return subtracts || divides ? are_exact && subtracts != divides
                                : std::ranges::none_of(numbers, vanishes);
  }

  int threads_;
  calibration_args wide_;
  calibration_args narrow_;
  bool has_narrow_types_;
  std::array<i64, CALIBRATED_OPERANDS> stride_bits_{};
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const calibration_problem& problem,
                                           const device_traits& traits) {
  require_support(problem.operation, traits);
  if (!traits.has_float64)
    throw unsupported_error{
        "copy: the device lacks float64 arithmetic (cl_khr_fp64), which a calibration needs"};
  if (problem.axes.size() > MOST_CALIBRATED_AXES) {
    throw unsupported_error{
        fmt::format("copy: on a GPU, a calibration has at most {} axes that cannot be merged",
                    MOST_CALIBRATED_AXES - 1)};
  }
  return std::make_unique<calibration_launch>(problem, traits);
}

}  // namespace restride::detail
