#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/copy.hpp>
#include <restride/error.hpp>

#include "api/copy_checks.hpp"
#include "api/placement.hpp"
#include "api/plan_cache.hpp"
#include "api/trace.hpp"
#include "plan/simplify.hpp"

namespace restride {
namespace {

bool changes_nothing(const any_const_view& source, const any_view& destination,
                     const copy_options& options) {
  return detail::distance_between(source, destination) == 0 &&
         source.dtype() == destination.dtype() && !detail::is_affine(options) &&
         detail::same_steps(source.layout(), destination.layout());
}

/// Axis `i` of the result is axis `i + shift` of the source, wrapping round.
any_const_view rotate_axes(std::string_view operation, const any_const_view& source, int shift) {
  const int rank = source.rank();
  if (rank == 0) {
    throw shape_error{fmt::format("{}: the source has shape (), so no channel axis", operation)};
  }
  dims axes;
  for (int i = 0; i < rank; ++i) axes.push_back((i + shift + rank) % rank);
  return source.permute(axes);
}

/// `copy`, with errors in the name of `operation`.
void copy_as(std::string_view operation, const stream& s, const any_const_view& source,
             const any_view& destination, const copy_options& options) {
  const detail::operation_scope scope{operation};
  detail::copy_request request{operation, s.device(), source, destination, options};
  detail::check_copy(operation, request.where, source, destination, options);
  if (destination.size() == 0) return;

  auto plan = detail::cached_plan(request);
  if (plan->overlaps(source, destination)) {
    if (changes_nothing(source, destination, options)) return;
    if (source.device() != destination.device()) {
      // Managed memory, seen from two devices.
      any_array temporary{s, source.dtype(), source.shape(), uninitialized};
      copy_as(operation, s, source, temporary, {});
      copy_as(operation, s, temporary, destination, options);
      return;
    }
    request.through_temporary = true;
    plan = detail::cached_plan(request);
  }
  plan->run({operation, s, source, destination, detail::coefficient_at(options, 0)});
}

}  // namespace

bool loses_fractions(dtype type, const copy_options& options) {
  const auto is_fraction = [](double value) { return value != std::trunc(value); };
  return (type.is_integer() || type == dtype::boolean) &&
         (std::ranges::any_of(options.scale, is_fraction) ||
          std::ranges::any_of(options.bias, is_fraction));
}

void copy(const stream& s, const any_const_view& source, const any_view& destination,
          const copy_options& options) {
  copy_as("copy", s, source, destination, options);
}

void interlace(const stream& s, const any_const_view& planes, const any_view& interlaced,
               const copy_options& options) {
  copy_as("interlace", s, rotate_axes("interlace", planes, 1), interlaced, options);
}

void deinterlace(const stream& s, const any_const_view& interlaced, const any_view& planes,
                 const copy_options& options) {
  copy_as("deinterlace", s, rotate_axes("deinterlace", interlaced, -1), planes, options);
}

}  // namespace restride
