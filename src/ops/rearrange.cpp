#include <algorithm>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/join.hpp>
#include <restride/rearrange.hpp>

#include "ops/calibrate.hpp"
#include "ops/checks.hpp"

namespace restride {

using namespace detail;

namespace {

void require_patterns_shape(const dims& shape, const any_view& destination) {
  if (shape == destination.shape()) return;
  throw shape_error{
      fmt::format("rearrange: the pattern makes shape {}, but the destination has shape {}",
                  shape.to_string(), destination.shape().to_string())};
}

}  // namespace

void rearrange(const stream& s, const any_const_view& source, const any_view& destination,
               std::string_view pattern, const axis_lengths& lengths, const copy_options& options) {
  const rearrangement how{pattern, source.rank(), lengths};
  const any_const_view parts = source.as_strided(how.arrange(source.layout()));
  const dims shape = how.merge(parts.shape());
  require_patterns_shape(shape, destination);
  if (options.calibration) {
    return calibrate_result("rearrange", s, source.dtype(), destination, options,
                            [&](const any_view& to, const copy_options& its) {
                              rearrange(s, source, to, pattern, lengths, its);
                            });
  }
  check_conversion("rearrange", source.dtype(), destination.dtype(), shape, options);
  if (const std::optional<copy_options> by_part = how.split(options, parts.shape()))
    return copy(s, parts, destination.reshape(parts.shape()), *by_part);
  // A copy's scales go by one axis.
  require_distinct_elements("rearrange", destination);
  if (rehearsal::is_on()) return;
  any_array merged{s, source.dtype(), shape, uninitialized};
  copy(s, parts, merged.view().reshape(parts.shape()));
  copy(s, merged, destination, options);
}

void rearrange(const stream& s, const std::vector<any_const_view>& sources,
               const any_view& destination, std::string_view pattern, const axis_lengths& lengths,
               const copy_options& options) {
  const dims whole = stacked_shape(sources);
  const dtype type = sources[0].dtype();
  const rearrangement how{pattern, whole.size(), lengths};
  const dims parts = how.arrange({dtype::uint8, whole}).shape();
  require_patterns_shape(how.merge(parts), destination);
  if (!options.calibration)
    check_conversion("rearrange", type, destination.dtype(), destination.shape(), options);
  std::optional<copy_options> by_part =
      options.calibration ? std::nullopt : how.split(options, parts);
  if (!by_part || how.source_axes()[0].size() != 1) {
    const bool are_alike =
        std::ranges::all_of(sources, [&](const auto& next) { return next.dtype() == type; });
    any_array stacked{s,
                      are_alike                          ? type
                      : destination.dtype().is_complex() ? dtype::complex128
                                                         : dtype::float64,
                      whole, uninitialized};
    stack(s, sources, stacked);
    return rearrange(s, stacked.view(), destination, pattern, lengths, options);
  }
  // The destination's parts, in the sources' order, are a stack of those.
  dims order;
  dims each;
  for (const rearrangement::part_list& own : how.source_axes()) {
    for (const int part : own) {
      if (!order.empty()) each.push_back(parts[part]);
      order.push_back(part);
    }
  }
  if (std::optional<int>& axis = by_part->channel_axis)
    *axis = static_cast<int>(std::ranges::find(order, *axis) - order.begin());
  std::vector<any_const_view> split;
  split.reserve(sources.size());
  for (const any_const_view& source : sources) split.push_back(source.reshape(each));
  stack(s, split, destination.reshape(parts).permute(order), 0, *by_part);
}

dims rearranged_shape(const dims& source, std::string_view pattern, const axis_lengths& lengths) {
  const rearrangement how{pattern, source.size(), lengths};
  return how.merge(how.arrange({dtype::uint8, source}).shape());
}

}  // namespace restride
