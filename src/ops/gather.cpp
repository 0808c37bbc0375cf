#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/gather.hpp>

#include "core/axis.hpp"
#include "ops/checks.hpp"
#include "ops/listed.hpp"

namespace restride {
namespace {

using namespace detail;
using i64 = std::int64_t;

void run_indexed(const stream& s, bool scatters, const any_const_view& source,
                 const any_view& destination, const any_const_view& indices, int axis,
                 const copy_options& options, const index_options& how) {
  const std::string_view operation = scatters ? "scatter" : "gather";
  dims wanted = scatters ? destination.shape() : source.shape();
  axis = resolve_axis(operation, axis, wanted.size());
  require_list(operation, indices);
  wanted[axis] = indices.size();
  if (wanted != (scatters ? source.shape() : destination.shape())) {
    throw shape_error{fmt::format(
        "{}: the source has shape {} and the destination {}, but with {} indices on axis {} the {} "
        "must have shape {}",
        operation, source.shape().to_string(), destination.shape().to_string(), indices.size(),
        axis, scatters ? "source" : "destination", wanted.to_string())};
  }
  require_reachable(operation, s.device(),
                    {{"source", source.device()}, {"destination", destination.device()}});
  check_conversion(operation, source.dtype(), destination.dtype(), destination.shape(), options);
  require_distinct_elements(operation, destination);
  require_disjoint(operation, "source", source, destination);
  submit_listed(s, {operation,
                    {&source, 1},
                    {&destination, 1},
                    axis,
                    scatters ? nullptr : &indices,
                    scatters ? &indices : nullptr,
                    options,
                    how});
}

}  // namespace

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const any_const_view& indices, int axis, const copy_options& options,
            const index_options& how) {
  run_indexed(s, false, source, destination, indices, axis, options, how);
}

void gather(const stream& s, const any_const_view& source, const any_view& destination,
            const std::vector<i64>& indices, int axis, const copy_options& options,
            const index_options& how) {
  gather(s, source, destination, view_of_list(indices), axis, options, how);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const any_const_view& indices, int axis, const copy_options& options,
             const index_options& how) {
  run_indexed(s, true, source, destination, indices, axis, options, how);
}

void scatter(const stream& s, const any_const_view& source, const any_view& destination,
             const std::vector<i64>& indices, int axis, const copy_options& options,
             const index_options& how) {
  scatter(s, source, destination, view_of_list(indices), axis, options, how);
}

}  // namespace restride
