#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "plan/stats/gpu_launch.hpp"
#include "plan/stats/shallow_launch.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using namespace gpu;
using namespace kernels;

kernel_id reduce_kernel(dtype type, bool columns) {
  if (type.is_float() && type.size() <= 4)
    return {kernel_family::reduce_floats, type.size(), columns, type == dtype::bfloat16};
  if (type.size() <= 2) return {kernel_family::reduce_integers, type.size(), columns};
  return {kernel_family::reduce_wide, type.size(), columns, type.is_integer()};
}

kernel_id merge_kernel(kernel_id reducing, const stats_args& args) {
  const kernel_family family = args.keeps_shares != 0 ? reducing.family() : kernel_family::merge;
  return {kernel_family::merge, family == kernel_family::reduce_floats     ? SHARES_FLOATS
                                : family == kernel_family::reduce_integers ? SHARES_INTEGERS
                                                                           : SHARES_MOMENTS};
}

void require_support(dtype type, const device_traits& traits) {
  const bool lacks_subnormals = !traits.has_float32_subnormals &&
                                type.facts().exponent_bits == dtype::float32.facts().exponent_bits;
  if (traits.has_float64 && !lacks_subnormals) return;
  throw unsupported_error{fmt::format("stats: the device lacks {}, which statistics of {} need",
                                      traits.has_float64
                                          ? "subnormal float32 numbers (CL_FP_DENORM)"
                                          : "float64 arithmetic (cl_khr_fp64)",
                                      type.name())};
}

/// The size of the fields if they are all float64 or all float32, and plain enough. Otherwise 0.
u32 quickly_written_size(const output_args& output) {
  if (output.wanted == 0 || output.repeats != 1 || output.sums != 0 || output.are_whole != 0)
    return 0;
  for (const u32 size : {8U, 4U}) {
    bool are_all = true;
    for (int field = FIELD_MEAN; field < FIELDS; ++field) {
      are_all = are_all && ((output.wanted >> field & 1) == 0 ||
                            output.types[field] == (size << WRITTEN_SIZE_SHIFT | WRITTEN_FLOAT));
    }
    if (are_all) return size;
  }
  return 0;
}

class reduction_plan final : public launch_plan {
 public:
  reduction_plan(const stats_problem& problem, const device_traits& traits)
      : problem_{problem}, traits_{traits} {
    require_support(problem.type, traits);
    if (traits.is_cpu) traits_.max_block_threads = 1;
    aligned_ = plan_stats(problem, traits_, 0);
    shallow_ = plan_shallow(problem, traits_);
    kernels = {reduce_kernel(problem.type, aligned_.columns)};
    if (aligned_.scratch_bytes != 0) kernels.push_back(merge_kernel(kernels[0], aligned_.args));
    if (shallow_) kernels.emplace_back(kernel_family::reduce_shallow, problem.type.size());
  }

  void bind(const bindings& run, launch_list& launches) const override {
    if (shallow_ && bind_shallow(*shallow_, aligned_.threads, run, launches)) return;
    const i64 offset = run.operands[0].offset;
    const i64 misalignment = offset & (ROW_VECTOR_BYTES - 1);
    stats_launch plan = misalignment == 0 ? aligned_ : plan_stats(problem_, traits_, misalignment);
    for (i64* place : {&plan.args.origin, &plan.args.source_begin, &plan.args.source_end})
      *place += offset - misalignment;
    std::array<i32, FIELDS> to{};
    for (i32 field = 0; field < FIELDS; ++field) {
      const bool is_given = field + 1 < std::ssize(run.operands);
      to[field] = is_given ? field + 1 : no_pointer;
      plan.args.output.offsets[field] = is_given ? run.operands[field + 1].offset : 0;
    }
    plan.args.output.wanted = wanted_fields(run);
    const field_formats formats = formats_of(run);
    std::ranges::transform(formats.types, plan.args.output.types, [](dtype type) {
      const int kind = type == dtype::bfloat16    ? WRITTEN_BFLOAT
                       : type.is_float()          ? WRITTEN_FLOAT
                       : type.is_signed_integer() ? WRITTEN_SIGNED
                                                  : WRITTEN_UNSIGNED;
      return static_cast<u8>(type.size() << WRITTEN_SIZE_SHIFT | kind);
    });
    plan.args.output.sums = formats.sums ? 1 : 0;
    plan.args.output.are_whole = formats.are_whole ? 1 : 0;
    plan.args.output.float_size = quickly_written_size(plan.args.output);
    launches.push_back({kernels[0],
                        plan.blocks,
                        plan.threads,
                        {0, scratch_memory, to[0], to[1], to[2], to[3], to[4], to[5]},
                        plan.args});
    launches.back().may_start_early = true;
    if (plan.scratch_bytes == 0) return;
    launches.back().scratch_bytes = plan.scratch_bytes;
    plan.merge.output = plan.args.output;
    launches.push_back({merge_kernel(kernels[0], plan.args),
                        plan.merge_blocks,
                        plan.threads,
                        {scratch_memory, to[0], to[1], to[2], to[3], to[4], to[5]},
                        plan.merge});
    launches.back().may_start_early = true;
  }

  [[nodiscard]] std::string describe() const override { return aligned_.describe(); }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, problem_); }

 private:
  stats_problem problem_;
  device_traits traits_;
  stats_launch aligned_;
  std::optional<shallow_args> shallow_;
};

class read_plan final : public launch_plan {
 public:
  read_plan(i64 vectors, const device_traits& traits)
      : vectors_{vectors}, threads_{std::min<int>(STATS_THREADS, traits.max_block_threads)} {
    kernels = {kernel_family::read};
  }

  void bind(const bindings& run, launch_list& launches) const override {
    launches.push_back({kernels[0],
                        divide_up(vectors_, i64{threads_} * READ_VECTORS),
                        threads_,
                        {0, no_pointer},
                        read_args{run.operands[0].offset, static_cast<u64>(vectors_), 0}});
  }

  [[nodiscard]] std::string describe() const override {
    return describe_launches(1, "a plain read");
  }
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this); }

 private:
  i64 vectors_;
  int threads_;
};

}  // namespace

std::unique_ptr<launch_plan> plan_launches(const stats_problem& problem,
                                           const device_traits& traits) {
  return std::make_unique<reduction_plan>(problem, traits);
}

std::unique_ptr<launch_plan> plan_launches(const read_problem& read, const device_traits& traits) {
  return std::make_unique<read_plan>(read.vectors, traits);
}

}  // namespace restride::detail
