#include "cli/slices.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/text.hpp"

namespace restride::cli {
namespace {

slice_item parse_item(std::string_view text) {
  if (text == "...") return ellipsis{};
  const auto parts = split(text, ':');
  if (parts.size() == 1) return parse_integer(text);
  if (parts.size() > 3) throw argument_error{fmt::format("'{}' has more than two colons", text)};

  const auto part = [&](std::size_t index) -> std::optional<std::int64_t> {
    if (index >= parts.size() || parts[index].empty()) return std::nullopt;
    return parse_clamped_integer(parts[index]);
  };
  const slice_range range{part(0), part(1), part(2).value_or(1)};
  if (range.step == 0) throw argument_error{fmt::format("'{}' has a step of zero", text)};
  return range;
}

std::int64_t count_ellipses(const std::vector<slice_item>& items) {
  return std::count_if(items.begin(), items.end(),
                       [](const auto& item) { return std::holds_alternative<ellipsis>(item); });
}

layout take_range(const layout& elements, int axis, const slice_range& range) {
  const std::int64_t extent = elements.extent(axis);
  const bool forward = range.step > 0;
  const std::int64_t lowest = forward ? 0 : -1;
  const std::int64_t highest = forward ? extent : extent - 1;
  const auto resolve = [&](std::optional<std::int64_t> bound, std::int64_t if_absent) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, highest) : if_absent;
  };
  const std::int64_t begin = resolve(range.start, forward ? lowest : highest);
  const std::int64_t end = resolve(range.stop, forward ? highest : lowest);
  if (forward ? begin >= end : begin <= end) return elements.slice(axis, 0, 0);
  // A longer step picks the same one element, and its stride might overflow.
  return elements.slice(axis, begin, end, std::clamp(range.step, -extent, extent));
}

layout take_index(const layout& elements, int axis, std::int64_t index, int original_axis) {
  const std::int64_t extent = elements.extent(axis);
  if (index < -extent || index >= extent) {
    throw range_error{fmt::format("slice: index {} is outside axis {}, whose extent is {}", index,
                                  original_axis, extent)};
  }
  return elements.select(axis, index < 0 ? index + extent : index);
}

}  // namespace

std::vector<slice_item> parse_slices(std::string_view text) {
  std::vector<slice_item> items;
  for (const auto item : split_list(text)) items.push_back(parse_item(item));
  if (count_ellipses(items) > 1) {
    throw argument_error{fmt::format("'{}' has more than one '...'", text)};
  }
  return items;
}

layout apply_slices(layout elements, const std::vector<slice_item>& items) {
  const int rank = elements.rank();
  const std::int64_t indexed = std::ssize(items) - count_ellipses(items);
  if (indexed > rank) {
    throw range_error{fmt::format("slice: {} axes are indexed, but shape {} has {}", indexed,
                                  elements.shape().to_string(), rank)};
  }
  int axis = 0;
  for (const auto& item : items) {
    if (const auto* range = std::get_if<slice_range>(&item)) {
      elements = take_range(elements, axis++, *range);
    } else if (const auto* index = std::get_if<std::int64_t>(&item)) {
      const int dropped = rank - elements.rank();
      elements = take_index(elements, axis, *index, axis + dropped);
    } else {
      axis += rank - static_cast<int>(indexed);
    }
  }
  return elements;
}

}  // namespace restride::cli
