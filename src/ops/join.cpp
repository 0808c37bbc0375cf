#include <fmt/core.h>
#include <restride/blocks.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/join.hpp>

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "core/axis.hpp"
#include "ops/calibrate.hpp"
#include "ops/checks.hpp"
#include "ops/mapped.hpp"
#include "plan/common/simplify.hpp"
#include "plan/profile/cpu.hpp"
#include "platform/trace.hpp"

namespace restride {
namespace {

using namespace detail;
using view_list = std::vector<any_const_view>;

struct join {
  std::string_view operation;
  const view_list& sources;
  bool adds_axis;
  int axis;
  dims shape{};
};

dims with_axis(const dims& values, int axis, std::int64_t value) {
  dims longer;
  for (int i = 0; i <= values.size(); ++i)
    longer.push_back(i == axis ? value : values[i < axis ? i : i - 1]);
  return longer;
}

void require_like_first(const join& call, std::size_t index) {
  const any_const_view& first = call.sources[0];
  const any_const_view& source = call.sources[index];
  if (source.dtype() != first.dtype() &&
      (source.dtype().is_opaque() || first.dtype().is_opaque())) {
    throw type_error{fmt::format("{}: input {} is {}, but input 0 is {}", call.operation, index,
                                 source.dtype().name(), first.dtype().name())};
  }
  if (source.device() != first.device()) {
    throw device_error{fmt::format("{}: input {} is on {}, but input 0 is on {}", call.operation,
                                   index, source.device().to_string(), first.device().to_string())};
  }
  bool fits = source.rank() == first.rank();
  for (int axis = 0; fits && axis < first.rank(); ++axis)
    fits = source.shape()[axis] == first.shape()[axis] || (axis == call.axis && !call.adds_axis);
  if (fits) return;
  throw shape_error{
      fmt::format("{}: input {} has shape {}, but input 0 has {}{}", call.operation, index,
                  source.shape().to_string(), first.shape().to_string(),
                  call.adds_axis ? "" : fmt::format(", and only axis {} may differ", call.axis))};
}

/// Checks the sources, resolves the axis, and finds the shape.
join checked(join call) {
  if (call.sources.empty())
    throw argument_error{fmt::format("{}: the list of inputs is empty", call.operation)};
  const dims& first = call.sources[0].shape();
  call.axis = resolve_axis(call.operation, call.axis, first.size() + (call.adds_axis ? 1 : 0));
  call.shape = call.adds_axis ? with_axis(first, call.axis, 0) : first;
  std::int64_t& extent = call.shape[call.axis];
  extent = 0;
  for (std::size_t i = 0; i < call.sources.size(); ++i) {
    require_like_first(call, i);
    if (__builtin_add_overflow(extent, call.adds_axis ? 1 : call.sources[i].shape()[call.axis],
                               &extent)) {
      throw shape_error{
          fmt::format("{}: axis {} outgrows 64 bits at input {}", call.operation, call.axis, i)};
    }
  }
  return call;
}

/// Small arrays that only follow each other in host memory take less time to copy than to plan.
bool appends_without_plan(const stream& s, const join& call, const any_view& destination,
                          const copy_options& options) {
  const any_const_view& first = call.sources[0];
  const std::int64_t bytes = destination.size_bytes();
  if (!s.device().is_cpu() || first.dtype() != destination.dtype() || is_affine(options) ||
      !destination.is_dense() || destination.stride(call.axis) * call.shape[call.axis] != bytes ||
      bytes / std::ssize(call.sources) > cpu::tuning::join::largest_appended_bytes ||
      bytes >= cpu::processor_traits().streaming_bytes)
    return false;
  auto* const begin = static_cast<std::byte*>(destination.data());
  std::vector<std::int64_t> ends{0};
  ends.reserve(call.sources.size() + 1);
  for (const any_const_view& source : call.sources) {
    const auto* const from = static_cast<const std::byte*>(source.data());
    const std::int64_t own = source.size_bytes();
    const bool is_apart =
        std::less_equal{}(from + own, begin) || std::less_equal{}(begin + bytes, from);
    if (!is_apart || !source.is_dense() || memory_of(source).file != nullptr) return false;
    ends.push_back(ends.back() + own);
  }
  if (rehearsal::is_on()) return true;
  const trace_range traced{call.operation};
  const std::int64_t count = std::ssize(call.sources);
  const std::int64_t tasks =
      std::clamp<std::int64_t>(bytes / cpu::tuning::join::task_bytes, 1, count);
  cpu::parallel_for(tasks, [&](std::int64_t task) {
    for (std::int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i)
      std::copy_n(static_cast<const std::byte*>(call.sources[i].data()), ends[i + 1] - ends[i],
                  begin + ends[i]);
  });
  return true;
}

void refuse_overlapping_inputs(const join& call, const any_view& destination) {
  for (const any_const_view& source : call.sources) {
    if (!share_bytes(source, destination)) continue;
    throw overlap_error{fmt::format("{}: input {}, {}, overlaps the destination, {}",
                                    call.operation, &source - call.sources.data(), describe(source),
                                    describe(destination))};
  }
}

void run(const stream& s, const join& call, const any_view& destination,
         const copy_options& options);

/// Neighbours of one type are a join of their own.
void run_by_type(const stream& s, const join& call, const any_view& destination,
                 const copy_options& options) {
  for (const any_const_view& source : call.sources) {
    options.calibration
        ? check_calibration(call.operation, s.device(), source.dtype(), destination, options)
        : check_conversion(call.operation, source.dtype(), destination.dtype(), call.shape,
                           options);
  }
  require_distinct_elements(call.operation, destination);
  refuse_overlapping_inputs(call, destination);
  dims origin = std::vector(call.shape.size(), 0);
  for (auto first = call.sources.begin(), end = first; first != call.sources.end(); first = end) {
    while (end != call.sources.end() && end->dtype() == first->dtype()) ++end;
    const view_list alike{first, end};
    const join part = checked({call.operation, alike, call.adds_axis, call.axis});
    const std::int64_t next = origin[call.axis] + part.shape[call.axis];
    if (next != origin[call.axis])
      run(s, part, destination.slice(call.axis, origin[call.axis], next),
          options_for_block(options, origin, part.shape));
    origin[call.axis] = next;
  }
}

void run(const stream& s, const join& call, const any_view& destination,
         const copy_options& options) {
  if (destination.shape() != call.shape) {
    throw shape_error{fmt::format("{}: the inputs make shape {}, but the destination has shape {}",
                                  call.operation, call.shape.to_string(),
                                  destination.shape().to_string())};
  }
  if (std::ranges::adjacent_find(call.sources, std::not_equal_to{}, &any_const_view::dtype) !=
      call.sources.end())
    return run_by_type(s, call, destination, options);
  if (options.calibration) {
    return calibrate_result(
        call.operation, s, call.sources[0].dtype(), destination, options,
        [&](const any_view& to, const copy_options& its) { run(s, call, to, its); });
  }
  require_reachable(
      call.operation, s.device(),
      {{"destination", destination.device()}, {"first input", call.sources[0].device()}});
  check_conversion(call.operation, call.sources[0].dtype(), destination.dtype(), call.shape,
                   options);
  require_distinct_elements(call.operation, destination);
  if (destination.size() == 0 || appends_without_plan(s, call, destination, options)) return;
  refuse_overlapping_inputs(call, destination);
  if (call.sources.size() == 1)
    return copy(s, call.sources[0].reshape(call.shape), destination, options);
  std::array<index_map, max_rank> maps;
  maps[call.axis].source_rule = index_rule::joined;
  submit_mapped(s, {call.operation, call.sources, destination,
                    std::span{maps}.first(destination.rank()), options});
}

}  // namespace

void concatenate(const stream& s, const view_list& sources, const any_view& destination, int axis,
                 const copy_options& options) {
  run(s, checked({"concatenate", sources, false, axis}), destination, options);
}

void stack(const stream& s, const view_list& sources, const any_view& destination, int axis,
           const copy_options& options) {
  run(s, checked({"stack", sources, true, axis}), destination, options);
}

dims concatenated_shape(const view_list& sources, int axis) {
  return checked({"concatenate", sources, false, axis}).shape;
}

dims stacked_shape(const view_list& sources, int axis) {
  return checked({"stack", sources, true, axis}).shape;
}

}  // namespace restride
