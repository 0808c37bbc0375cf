#include <array>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/gather.hpp>

#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "ops/index_list.hpp"
#include "ops/mapped.hpp"

namespace restride {
namespace {

using namespace detail;
using i64 = std::int64_t;

struct indexed_call {
  std::string_view operation;
  bool scatters;
  any_const_view source;
  any_view destination;
  int axis;
  any_const_view indices;
  copy_options options;
};

void check_shapes(const indexed_call& call) {
  if (!call.indices.dtype().is_integer()) {
    throw type_error{fmt::format("{}: the indices are {}, not integers", call.operation,
                                 call.indices.dtype().name())};
  }
  if (call.indices.rank() != 1) {
    throw shape_error{fmt::format("{}: the indices have shape {}, but must have one axis",
                                  call.operation, call.indices.shape().to_string())};
  }
  dims wanted = call.scatters ? call.destination.shape() : call.source.shape();
  wanted[call.axis] = call.indices.size();
  const dims& given = call.scatters ? call.source.shape() : call.destination.shape();
  if (given == wanted) return;
  throw shape_error{fmt::format(
      "{}: the source has shape {} and the destination {}, but with {} indices on axis {} the {} "
      "must have shape {}",
      call.operation, call.source.shape().to_string(), call.destination.shape().to_string(),
      call.indices.size(), call.axis, call.scatters ? "source" : "destination",
      wanted.to_string())};
}

void check_call(const indexed_call& call, device where) {
  check_shapes(call);
  require_on(call.operation, "source", call.source, where);
  require_on(call.operation, "destination", call.destination, where);
  if (!call.indices.device().is_cpu())
    require_on(call.operation, "index list", call.indices, where);
  check_conversion(call.operation, call.source.dtype(), call.destination.dtype(),
                   call.destination.shape(), call.options);
  require_distinct_elements(call.operation, call.destination);
  require_disjoint(call.operation, "source", call.source, call.destination);
  // A host list is read before anything is written.
  if (!call.indices.device().is_cpu()) {
    require_disjoint(call.operation, "index list", call.indices, call.destination);
  }
}

any_const_view view_of_list(std::span<const i64> indices) {
  return host_view(static_cast<const void*>(indices.data()), {dtype::int64, {indices.size()}});
}

void submit_indexed(const stream& s, const indexed_call& call, std::span<const i64> on_host,
                    const list_checks& checks = {}) {
  if ((call.scatters ? call.source.size() : call.destination.size()) == 0) return;
  std::array<index_map, max_rank> maps;
  maps[call.axis].rule = call.scatters ? index_rule::scattered : index_rule::gathered;
  submit_mapped(s, {.operation = call.operation,
                    .sources = {&call.source, 1},
                    .destination = call.destination,
                    .maps = std::span{maps}.first(call.source.rank()),
                    .options = call.options,
                    .host_bytes = std::as_bytes(on_host),
                    .indices = &call.indices,
                    .checks = checks});
}

/// The CPU's loops follow every entry of a list, so they get only those that lead somewhere.
void submit_without_ignored(const stream& s, const indexed_call& call, std::span<const i64> list) {
  std::vector<i64> kept_positions;
  std::vector<i64> kept_indices;
  std::vector<i64> ignored_positions;
  for (i64 position = 0; position < std::ssize(list); ++position) {
    const bool is_kept = list[position] != host_indices::nowhere;
    (is_kept ? kept_positions : ignored_positions).push_back(position);
    if (is_kept) kept_indices.push_back(list[position]);
  }
  dims shape = call.source.shape();
  shape[call.axis] = std::ssize(kept_indices);
  any_array kept{s, call.source.dtype(), shape, uninitialized};
  submit_indexed(s, {call.operation, false, call.source, kept, call.axis, call.indices, {}},
                 call.scatters ? kept_positions : kept_indices);
  submit_indexed(
      s, {call.operation, true, kept, call.destination, call.axis, call.indices, call.options},
      call.scatters ? kept_indices : kept_positions);
  if (call.scatters) return;
  shape[call.axis] = std::ssize(ignored_positions);
  const any_array zero{s, call.destination.dtype(), {}};
  submit_indexed(s,
                 {call.operation,
                  true,
                  zero.view().broadcast(shape),
                  call.destination,
                  call.axis,
                  call.indices,
                  {}},
                 ignored_positions);
}

void run_indexed(const stream& s, indexed_call call, const index_options& how) {
  call.axis = resolve_axis(call.operation, call.axis,
                           call.scatters ? call.destination.rank() : call.source.rank());
  check_call(call, s.device());
  if (rehearsal::is_on()) return;
  if (!call.indices.device().is_cpu()) {
    const bool finds_repeats = call.scatters && !how.assume_unique && call.indices.size() > 1;
    const bool asserts = how.asserts && s.device().kind() == device_kind::cuda;
    return submit_indexed(s, call, {}, {how.ignore_index, finds_repeats, asserts});
  }
  const indexed_axis into{
      call.operation, call.scatters, call.axis,
      call.scatters ? call.destination.extent(call.axis) : call.source.extent(call.axis), how};
  const host_indices checked{into, call.indices, call.destination};
  if (!checked.has_ignored()) return submit_indexed(s, call, checked.values());
  if (s.device().is_cpu()) return submit_without_ignored(s, call, checked.values());
  submit_indexed(s, call, checked.values(), {host_indices::nowhere});
}

}  // namespace

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options,
            const index_options& how) {
  run_indexed(s, {"gather", false, source, destination, axis, indices, options}, how);
}

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<i64>& indices, int axis, const copy_options& options,
            const index_options& how) {
  gather(s, source, destination, view_of_list(indices), axis, options, how);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options,
             const index_options& how) {
  run_indexed(s, {"scatter", true, source, destination, axis, indices, options}, how);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<i64>& indices, int axis, const copy_options& options,
             const index_options& how) {
  scatter(s, source, destination, view_of_list(indices), axis, options, how);
}

}  // namespace restride
