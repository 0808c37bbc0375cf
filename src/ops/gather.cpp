#include <array>

#include <fmt/core.h>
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

void run_indexed(const stream& s, indexed_call call) {
  call.axis = resolve_axis(call.operation, call.axis,
                           call.scatters ? call.destination.rank() : call.source.rank());
  check_call(call, s.device());
  const indexed_axis into{
      call.operation, call.scatters, call.axis,
      call.scatters ? call.destination.extent(call.axis) : call.source.extent(call.axis)};
  const host_indices checked = call.indices.device().is_cpu()
                                   ? host_indices{into, call.indices, call.destination}
                                   : host_indices{};
  if ((call.scatters ? call.source.size() : call.destination.size()) == 0) return;

  std::array<index_map, max_rank> maps;
  maps[call.axis].rule = call.scatters ? index_rule::scattered : index_rule::gathered;
  submit_mapped(s, {.operation = call.operation,
                    .sources = {&call.source, 1},
                    .destination = call.destination,
                    .maps = std::span{maps}.first(call.source.rank()),
                    .options = call.options,
                    .host_bytes = std::as_bytes(checked.values()),
                    .indices = &call.indices});
}

any_const_view view_of_list(const std::vector<i64>& indices) {
  return host_view(static_cast<const void*>(indices.data()), {dtype::int64, {indices.size()}});
}

}  // namespace

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options) {
  run_indexed(s, {"gather", false, source, destination, axis, indices, options});
}

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<i64>& indices, int axis, const copy_options& options) {
  gather(s, source, destination, view_of_list(indices), axis, options);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options) {
  run_indexed(s, {"scatter", true, source, destination, axis, indices, options});
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<i64>& indices, int axis, const copy_options& options) {
  scatter(s, source, destination, view_of_list(indices), axis, options);
}

}  // namespace restride
