#include <algorithm>
#include <functional>
#include <span>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/fill.hpp>

#include "backend/prepare.hpp"
#include "ops/checks.hpp"
#include "plan/fill/fill_problem.hpp"
#include "runtime/staging.hpp"
#include "runtime/submit.hpp"

namespace restride {
namespace {

using namespace detail;
using bytes = std::vector<std::byte>;

/// The value as one element of `type`.
bytes element_from(std::string_view operation, const fill_value& value, dtype type) {
  const std::span given{static_cast<const std::byte*>(value.data()),
                        static_cast<std::size_t>(value.dtype().size())};
  if (value.dtype() == type) return {given.begin(), given.end()};
  bytes element(type.size());
  if (type.is_opaque()) {
    const auto is_clear = [](std::byte next) { return next == std::byte{}; };
    if (!value.dtype().is_opaque() && std::ranges::all_of(given, is_clear)) return element;
    throw type_error{fmt::format("{}: the value is {}, but {} takes only its own type, or 0",
                                 operation, value.dtype().name(), type.name())};
  }
  const any_const_view from = host_view(value.data(), {value.dtype(), {}});
  const any_view to = host_view(static_cast<void*>(element.data()), {type, {}});
  check_copy(operation, device::cpu(), from, to, {});
  copy(internal_stream(device::cpu()), from, to);
  return element;
}

void submit_fill(std::string_view operation, const stream& s, const any_view& region,
                 const bytes& element) {
  if (region.size() == 0) return;
  const fill_problem fill{region.layout(), first_element(region).alignment(), period_of(element)};
  const auto prepare_fill = [&] { return prepare(backend_of(s.device()), fill); };
  submit(s, {operation, std::array{operand(region)}, {}, element},
         plan_key{"fill", region, fill.period}, std::ref(prepare_fill));
}

void check_padding(const dims& inner, const dims& outer, const dims& before) {
  if (inner.size() != outer.size() || (!before.empty() && before.size() != outer.size())) {
    throw shape_error{fmt::format(
        "pad: the source has shape {}, the destination {} and before is {}: their ranks differ",
        inner.to_string(), outer.to_string(), before.to_string())};
  }
  for (int axis = 0; axis < outer.size(); ++axis) {
    const std::int64_t start = before.empty() ? 0 : before[axis];
    if (start >= 0 && start <= outer[axis] - inner[axis]) continue;
    throw range_error{
        fmt::format("pad: a source of shape {} from index {} of axis {} does not fit shape {}",
                    inner.to_string(), start, axis, outer.to_string())};
  }
}

}  // namespace

void fill(const stream& s, const any_view& destination, const fill_value& value) {
  require_on("fill", "destination", destination, s.device());
  require_distinct_elements("fill", destination);
  const bytes element = element_from("fill", value, destination.dtype());
  submit_fill("fill", s, destination, element);
}

void pad(const stream& s, const any_const_view& source, const any_view& destination,
         const dims& before, const fill_value& value, const copy_options& options) {
  check_padding(source.shape(), destination.shape(), before);
  require_on("pad", "destination", destination, s.device());
  require_distinct_elements("pad", destination);
  require_disjoint("pad", "source", source, destination);
  const bytes element = element_from("pad", value, destination.dtype());

  // Each axis in turn gives up a margin at both ends of what is left.
  any_view inside = destination;
  std::vector<any_view> margins;
  for (int axis = 0; axis < destination.rank(); ++axis) {
    const std::int64_t begin = before.empty() ? 0 : before[axis];
    const std::int64_t end = begin + source.extent(axis);
    for (const any_view& margin :
         {inside.slice(axis, 0, begin), inside.slice(axis, end, inside.extent(axis))}) {
      if (margin.size() != 0) margins.push_back(margin);
    }
    inside = inside.slice(axis, begin, end);
  }
  // The copy comes first, because it is what a device may still refuse.
  check_copy("pad", s.device(), source, inside, options);
  copy(s, source, inside, options);
  for (const any_view& margin : margins) submit_fill("pad", s, margin, element);
}

}  // namespace restride
