#include <algorithm>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/layout.hpp>

#include "core/axis.hpp"

namespace restride {
namespace {

/// Extents of zero are left out, so that no product of some of the extents can overflow later.
void require_size_fits(dtype type, const dims& shape) {
  std::int64_t bytes = type.size();
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      throw shape_error{fmt::format("layout: shape {} has a negative extent", shape.to_string())};
    }
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      throw shape_error{fmt::format("layout: the size of shape {} of {} overflows 64 bits",
                                    shape.to_string(), type.name())};
    }
  }
}

bool offsets_fit(dtype type, const dims& shape, const dims& strides, std::int64_t offset) {
  byte_range range{offset, offset};
  bool overflow = __builtin_add_overflow(offset, type.size(), &range.end);
  for (int i = 0; i < shape.size(); ++i) {
    std::int64_t reach = 0;
    overflow |= __builtin_mul_overflow(std::max<std::int64_t>(shape[i] - 1, 0), strides[i], &reach);
    std::int64_t& bound = reach < 0 ? range.begin : range.end;
    overflow |= __builtin_add_overflow(bound, reach, &bound);
  }
  std::int64_t length = 0;
  return !overflow && !__builtin_sub_overflow(range.end, range.begin, &length);
}

}  // namespace

int detail::resolve_axis(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw range_error{
        fmt::format("{}: axis {} is out of range for rank {}", operation, axis, rank)};
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

layout::layout(restride::dtype type, const dims& shape)
    : type_{type}, shape_{shape}, strides_{shape} {
  require_size_fits(type, shape);
  std::int64_t step = type.size();
  for (int i = rank() - 1; i >= 0; --i) {
    strides_[i] = step;
    step *= std::max<std::int64_t>(shape[i], 1);
  }
}

layout::layout(restride::dtype type, const dims& shape, const dims& strides, std::int64_t offset)
    : type_{type}, offset_{offset}, shape_{shape}, strides_{strides} {
  if (shape.size() != strides.size()) {
    throw shape_error{fmt::format("layout: shape {} and strides {} differ in rank",
                                  shape.to_string(), strides.to_string())};
  }
  require_size_fits(type, shape);
  if (!offsets_fit(type, shape, strides, offset)) {
    throw shape_error{
        fmt::format("layout: shape {} with strides {} and offset {} overflows 64 bits",
                    shape.to_string(), strides.to_string(), offset)};
  }
}

std::int64_t layout::extent(int axis) const {
  return shape_[detail::resolve_axis("extent", axis, rank())];
}

std::int64_t layout::stride(int axis) const {
  return strides_[detail::resolve_axis("stride", axis, rank())];
}

std::int64_t layout::size() const noexcept {
  std::int64_t count = 1;
  for (const std::int64_t length : shape_) count *= length;
  return count;
}

byte_range layout::footprint() const noexcept {
  byte_range range{offset_, offset_ + type_.size()};
  for (int i = 0; i < rank(); ++i) {
    if (shape_[i] == 0) return {offset_, offset_};
    const std::int64_t reach = (shape_[i] - 1) * strides_[i];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

bool layout::is_dense() const noexcept {
  if (size() == 0) return true;
  std::int64_t step = type_.size();
  for (int i = rank() - 1; i >= 0; --i) {
    if (shape_[i] > 1 && strides_[i] != step) return false;
    step *= shape_[i];
  }
  return true;
}

}  // namespace restride
