#include "plan/stats/shallow_launch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {

using namespace kernels;

std::optional<shallow_args> plan_shallow(const stats_problem& problem,
                                         const device_traits& traits) {
  const i64 size = problem.type.size();
  const i64 depth = problem.depth();
  const auto is_aligned = [&](const source_axis& axis) { return axis.stride % size == 0; };
  if (size > 4 || depth == 0 || depth > SHALLOW_DEPTH || problem.repeats != 1 || problem.skip_nan ||
      problem.no_data || problem.kept.empty() || problem.kept.size() > SHALLOW_AXES ||
      problem.results() > traits.max_launch_items ||
      std::abs(problem.kept[0].stride) > tuning::gpu_launch::widest_shallow_step * size ||
      !std::ranges::all_of(problem.kept, is_aligned) ||
      !std::ranges::all_of(problem.reduced, is_aligned))
    return std::nullopt;

  shallow_args args{};
  args.origin = problem.shift;
  args.results = static_cast<u32>(problem.results());
  args.depth = static_cast<u32>(depth);
  args.kind = kind_of(problem.type);
  args.cast.source_size = static_cast<u32>(size);
  i64 earlier = 1;
  i64 passed = 0;
  for (const source_axis& axis : problem.kept) {
    args.axes[args.rank++] = {axis.stride - passed, divisor_of(earlier)};
    passed = axis.extent * axis.stride;
    earlier *= axis.extent;
  }
  for (i64 i = 0; i < depth; ++i) {
    i64 offset = 0;
    i64 rest = i;
    for (const source_axis& axis : problem.reduced)
      offset += std::exchange(rest, rest / axis.extent) % axis.extent * axis.stride;
    if (!std::in_range<i32>(offset)) return std::nullopt;
    args.offsets[i] = static_cast<i32>(offset);
  }
  return args;
}

bool bind_shallow(shallow_args args, int threads, const bindings& run, launch_list& launches) {
  const unsigned wanted = wanted_fields(run);
  const u32 size = args.cast.source_size;
  if (!std::has_single_bit(wanted) || run.operands[0].offset % size != 0 ||
      (wanted & (1U << FIELD_MEAN | 1U << FIELD_MIN | 1U << FIELD_MAX)) == 0)
    return false;
  const int field = std::countr_zero(wanted);
  const field_formats formats = formats_of(run);
  args.field = field;
  args.origin += run.operands[0].offset;
  args.destination_origin = run.operands[1 + field].offset;
  args.cast.destination_kind = kind_of(formats.types.at(field));
  args.cast.destination_size = static_cast<u32>(formats.types.at(field).size());
  const u32 divisor = field == FIELD_MEAN && !formats.sums ? args.depth : 1;
  args.divisor = std::has_single_bit(divisor) ? 0 : divisor;
  args.reciprocal = std::bit_cast<u64>(1.0 / divisor);
  launches.push_back({{kernel_family::reduce_shallow, size},
                      divide_up(i64{args.results}, i64{threads} * SHALLOW_LANES),
                      threads,
                      {0, 1 + field},
                      args});
  return true;
}

}  // namespace restride::detail::gpu
