#include <algorithm>
#include <cstring>

#include <fmt/core.h>
#include <restride/error.hpp>

#include "plan/calibrate/calibration_problem.hpp"
#include "plan/common/encoding.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

class calibration_launch final : public launch_plan {
 public:
  calibration_launch(const calibration_problem& problem, const device_traits& traits)
      : threads_{std::min(calibrating_kernel_threads, traits.max_block_threads)} {
    kernels.emplace_back(kernel_family::calibrate);
    const std::vector<calibration_axis>& axes = problem.axes;
    args_.element = encode(problem.operation);
    args_.has_bias = problem.has_bias ? 1 : 0;
    args_.columns = axes[0].extent;
    args_.frames = axes[1].extent;
    args_.rank = static_cast<u32>(axes.size());

    // A thread folds its values once for all its frames, so it takes as many as leave the GPU full.
    constexpr i64 most_frames = 32;
    constexpr i64 waves = 2;
    i64 items = divide_up(axes[0].extent, CALIBRATED_LANES);
    for (std::size_t i = 1; i < axes.size(); ++i) items *= axes[i].extent;
    const i64 wanted = std::clamp<i64>(items / (waves * traits.sm_count * traits.resident_threads),
                                       1, most_frames);
    const i64 frames = divide_up(axes[1].extent, divide_up(axes[1].extent, wanted));
    args_.frames_per_thread = static_cast<u32>(frames);

    items = 1;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const i64 count = divide_up(axes[i].extent, i == 0   ? i64{CALIBRATED_LANES}
                                                  : i == 1 ? frames
                                                           : 1);
      if (count > traits.max_launch_items / items)
        throw unsupported_error{"copy: a calibration of this size needs more than 2^31 threads"};
      items *= count;
      args_.axes[i].count = static_cast<u32>(count);
      args_.axes[i].by = divisor_of(count);
      std::ranges::copy(axes[i].strides, args_.axes[i].strides);
    }
    args_.items = static_cast<u32>(items);
    for (int i = 0; i < CALIBRATED_OPERANDS; ++i) {
      const std::optional<dtype> type = i == 0   ? problem.operation.source
                                        : i == 1 ? problem.operation.destination
                                                 : problem.arrays.at(i - 2);
      if (type)
        args_.operands[i] = {0, kind_of(*type), static_cast<u32>(type->size()), ACCESS_ELEMENTS, 0};
    }
  }

  void bind(const bindings& run, launch_list& launches) const override {
    launch& only =
        launches.emplace_back(kernel_family::calibrate, divide_up(i64{args_.items}, threads_),
                              threads_, std::initializer_list<i32>{0, 1, 2, 3, 4, 5}, args_);
    only.may_start_early = true;
    auto& args = only.arguments.as<calibration_args>();
    std::memcpy(args.numbers, run.host_bytes.data(), sizeof args.numbers);
    for (int i = 0; i < CALIBRATED_OPERANDS; ++i) {
      calibrated_operand& own = args.operands[i];
      own.origin = run.operands[i].offset;
      own.access = ACCESS_BYTES;  // So that no vector is loaded for a value that is no array.
      if (own.size == 0) continue;
      const i64 size = own.size;
      const i64 step = args.axes[0].strides[i];
      i64 bits = own.origin;
      for (u32 axis = 1; axis < args.rank; ++axis) bits |= args.axes[axis].strides[i];
      const bool has_vectors = size <= 4 && step == size && bits % (CALIBRATED_LANES * size) == 0;
      own.access = has_vectors                 ? ACCESS_VECTORS
                   : (bits | step) % size == 0 ? ACCESS_ELEMENTS
                                               : ACCESS_BYTES;
    }
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(
        1, fmt::format("calibrates, {} frames to a thread", args_.frames_per_thread));
  }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this); }

 private:
  int threads_;
  calibration_args args_{};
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
