#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/rearrange.hpp>

#include "core/axis.hpp"
#include "core/pattern.hpp"

namespace restride {
namespace {

using namespace detail;
using i64 = std::int64_t;

bool has_ellipsis(const pattern_axis& axis) {
  return std::ranges::count(axis.names, ellipsis, &pattern_name::text) != 0;
}

/// How many axes of the source `...` stands for.
int count_unnamed(std::string_view pattern, const std::vector<pattern_axis>& left, int rank) {
  const auto found = std::ranges::find_if(left, has_ellipsis);
  if (found != left.end() && found->is_bracketed)
    throw argument_error{point_at(pattern, found->place, "'...' cannot be split")};
  const bool is_open = found != left.end();
  const int named = static_cast<int>(left.size()) - (is_open ? 1 : 0);
  if (is_open ? rank >= named : rank == named) return rank - named;
  throw shape_error{point_at(pattern,
                             rank < std::ssize(left) ? left[rank].place : pattern.find("->"),
                             fmt::format("the left side has {}{} axes, but the source has {}",
                                         is_open ? "at least " : "", named, rank))};
}

/// The values along one part, if they vary along no other.
bool keep_one_part(std::vector<double>& values, i64 inner, i64 extent) {
  if (values.size() <= 1) return true;
  std::vector<double> kept(extent);
  for (i64 i = 0; i < extent; ++i) kept[i] = values[i * inner];
  for (i64 i = 0; i < std::ssize(values); ++i) {
    if (std::bit_cast<i64>(values[i]) != std::bit_cast<i64>(kept[i / inner % extent])) return false;
  }
  values = std::move(kept);
  return true;
}

}  // namespace

rearrangement::rearrangement(std::string_view pattern, int source_rank, const axis_lengths& lengths)
    : pattern_{pattern} {
  const auto [left, right] = parse_pattern(pattern);
  const int unnamed = count_unnamed(pattern, left, source_rank);
  for (const pattern_axis& axis : right) {
    const bool spreads = !axis.is_bracketed && has_ellipsis(axis);
    if (!spreads) result_axes_.emplace_back();
    for (const pattern_name& name : axis.names) {
      for (int i = 0; i < (name.text == ellipsis ? unnamed : 1); ++i) {
        (spreads ? result_axes_.emplace_back() : result_axes_.back()).push_back(lengths_.size());
        names_.emplace_back(name.text);
        lengths_.push_back(-1);
      }
    }
  }
  for (const auto& [name, length] : lengths) {
    i64& known = lengths_[part_named(name)];
    if (length < 0 || known >= 0) {
      throw argument_error{fmt::format("rearrange: the length of '{}' is {}", name,
                                       length < 0 ? "negative" : "given twice")};
    }
    known = length;
  }
  const auto first_unnamed = static_cast<int>(std::ranges::find(names_, ellipsis) - names_.begin());
  for (const pattern_axis& axis : left) {
    for (int i = 0; has_ellipsis(axis) && i < unnamed; ++i)
      source_axes_.push_back({first_unnamed + i});
    if (!has_ellipsis(axis)) {
      part_list& parts = source_axes_.emplace_back();
      for (const pattern_name& name : axis.names) parts.push_back(part_named(name.text));
      if (std::ranges::count_if(parts, [&](int part) { return lengths_[part] < 0; }) > 1) {
        throw argument_error{
            point_at(pattern, axis.place, "give the lengths of all these axes but one")};
      }
    }
    source_places_.resize(source_axes_.size(), axis.place);
  }
}

int rearrangement::part_named(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found != names_.end() && name != ellipsis) return static_cast<int>(found - names_.begin());
  throw argument_error{
      fmt::format("rearrange: '{}' is no axis of the pattern '{}'", name, pattern_)};
}

layout rearrangement::arrange(const layout& source) const {
  if (source.rank() != std::ssize(source_axes_)) {
    throw shape_error{fmt::format("rearrange: '{}' was read for rank {}, not for shape {}",
                                  pattern_, source_axes_.size(), source.shape().to_string())};
  }
  dims shape = lengths_;
  dims strides = lengths_;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const part_list& parts = source_axes_[axis];
    const i64 extent = source.extent(axis);
    const auto unknown = std::ranges::find_if(parts, [&](int part) { return shape[part] < 0; });
    i64 known = 1;
    bool overflows = false;
    for (const int part : parts)
      overflows =
          (shape[part] >= 0 && __builtin_mul_overflow(known, shape[part], &known)) || overflows;
    const bool fits = unknown == parts.end() ? known == extent : known != 0 && extent % known == 0;
    if (overflows) {
      throw shape_error{point_at(pattern_, source_places_[axis],
                                 "the product of these lengths overflows 64 bits")};
    }
    if (!fits) {
      throw shape_error{
          point_at(pattern_, source_places_[axis],
                   fmt::format("axis {} of shape {} is not {}{}", axis, source.shape().to_string(),
                               unknown == parts.end() ? "" : "a multiple of ", known))};
    }
    if (unknown != parts.end()) shape[*unknown] = extent / known;
    i64 inner = 1;
    for (auto part = parts.rbegin(); part != parts.rend(); inner *= shape[*part++])
      strides[*part] = source.size() != 0 && shape[*part] > 1 ? inner * source.stride(axis) : 0;
  }
  return {source.dtype(), shape, strides, source.offset()};
}

dims rearrangement::merge(const dims& arranged) const {
  dims shape;
  for (const part_list& parts : result_axes_) {
    shape.push_back(std::transform_reduce(parts.begin(), parts.end(), i64{1}, std::multiplies{},
                                          [&](int part) { return arranged[part]; }));
  }
  return shape;
}

std::optional<copy_options> rearrangement::split(const copy_options& options,
                                                 const dims& arranged) const {
  if (!options.channel_axis) return options;
  const int axis =
      resolve_axis("rearrange", *options.channel_axis, static_cast<int>(result_axes_.size()));
  i64 inner = merge(arranged)[axis];
  for (const std::vector<double>* values : {&options.scale, &options.bias}) {
    if (values->size() <= 1 || std::ssize(*values) == inner) continue;
    throw shape_error{fmt::format("rearrange: {} has {} values, but channel_axis {} has {}",
                                  values == &options.scale ? "scale" : "bias", values->size(), axis,
                                  inner)};
  }
  if (inner <= 1)
    return copy_options{options.scale, options.bias, {}, options.rounding, options.late};
  for (const int part : result_axes_[axis]) {
    copy_options along = options;
    along.channel_axis = part;
    inner /= arranged[part];
    if (keep_one_part(along.scale, inner, arranged[part]) &&
        keep_one_part(along.bias, inner, arranged[part]))
      return along;
  }
  return std::nullopt;
}

}  // namespace restride
