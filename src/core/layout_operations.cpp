// The operations that make one layout from another.

#include <bitset>
#include <optional>

#include <fmt/core.h>
#include <restride/error.hpp>
#include <restride/layout.hpp>

#include "core/axis.hpp"

namespace restride {
namespace {

using detail::resolve_axis;

/// For strides that overflow only where no element lies, and so may be anything.
std::int64_t product_or_zero(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? 0 : product;
}

/// `wanted`, with its -1 worked out.
dims complete_shape(const layout& from, dims wanted) {
  std::int64_t* unknown = nullptr;
  std::int64_t known = 1;
  bool valid = true;
  for (std::int64_t& extent : wanted) {
    if (extent == -1 && unknown == nullptr) {
      unknown = &extent;
    } else if (extent < 0 || __builtin_mul_overflow(known, extent, &known)) {
      valid = false;
    }
  }
  if (!valid ||
      (unknown != nullptr ? known == 0 || from.size() % known != 0 : known != from.size())) {
    throw shape_error{fmt::format("reshape: the {} elements of shape {} do not make shape {}",
                                  from.size(), from.shape().to_string(), wanted.to_string())};
  }
  if (unknown != nullptr) *unknown = from.size() / known;
  return wanted;
}

/// Deals evenly spaced runs of the old elements out to the new axes, from the innermost.
std::optional<dims> strides_without_copy(const layout& from, const dims& shape) {
  dims strides = shape;
  int old_axis = from.rank();
  std::int64_t run = 1;
  std::int64_t step = from.dtype().size();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    while (run % shape[axis] != 0) {
      const std::int64_t extent = from.shape()[--old_axis];
      const std::int64_t stride = from.strides()[old_axis];
      if (extent == 1) continue;
      if (run == 1) {
        step = stride;
      } else if (std::int64_t next = 0;
                 __builtin_mul_overflow(step, run, &next) || next != stride) {
        return std::nullopt;
      }
      run *= extent;
    }
    strides[axis] = step;
    run /= shape[axis];
    step = product_or_zero(step, shape[axis]);
  }
  return strides;
}

}  // namespace

layout layout::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
  const int index = resolve_axis("slice", axis, rank());
  const std::int64_t length = shape_[index];
  if (step == 0) throw range_error{fmt::format("slice: the step on axis {} is 0", axis)};
  const bool inside = step > 0 ? 0 <= begin && begin <= end && end <= length
                               : -1 <= end && end <= begin && begin < length;
  if (!inside) {
    throw range_error{fmt::format("slice: {}:{}:{} is out of range for axis {} of extent {}", begin,
                                  end, step, axis, length)};
  }
  layout result = *this;
  if (begin == end) {
    result.shape_[index] = 0;
    return result;
  }
  const std::int64_t count = (end - begin - (step > 0 ? 1 : -1)) / step + 1;
  result.shape_[index] = count;
  result.strides_[index] = product_or_zero(strides_[index], step);
  result.offset_ += begin * strides_[index];
  return result;
}

layout layout::select(int axis, std::int64_t index) const {
  const int dropped = resolve_axis("select", axis, rank());
  if (index < 0 || index >= shape_[dropped]) {
    throw range_error{fmt::format("select: index {} is out of range for axis {} of extent {}",
                                  index, axis, shape_[dropped])};
  }
  dims new_shape;
  dims new_strides;
  for (int i = 0; i < rank(); ++i) {
    if (i == dropped) continue;
    new_shape.push_back(shape_[i]);
    new_strides.push_back(strides_[i]);
  }
  return {type_, new_shape, new_strides, offset_ + index * strides_[dropped]};
}

layout layout::flip(int axis) const {
  const int index = resolve_axis("flip", axis, rank());
  return slice(index, shape_[index] - 1, -1, -1);
}

layout layout::permute(const dims& axes) const {
  if (axes.size() != rank()) {
    throw shape_error{fmt::format("permute: {} names {} axes, but shape {} has {}",
                                  axes.to_string(), axes.size(), shape_.to_string(), rank())};
  }
  layout result = *this;
  std::bitset<max_rank> taken;
  for (int i = 0; i < rank(); ++i) {
    const int axis = resolve_axis("permute", axes[i], rank());
    if (taken[axis]) {
      throw shape_error{fmt::format("permute: axis {} is repeated in {}", axis, axes.to_string())};
    }
    taken[axis] = true;
    result.shape_[i] = shape_[axis];
    result.strides_[i] = strides_[axis];
  }
  return result;
}

layout layout::reshape(const dims& shape) const {
  const dims new_shape = complete_shape(*this, shape);
  if (size() == 0) return {type_, new_shape, layout{type_, new_shape}.strides(), offset_};
  const auto new_strides = strides_without_copy(*this, new_shape);
  if (!new_strides) {
    throw shape_error{fmt::format("reshape: shape {} with strides {} needs a copy to become {}",
                                  shape_.to_string(), strides_.to_string(), new_shape.to_string())};
  }
  return {type_, new_shape, *new_strides, offset_};
}

layout layout::broadcast(const dims& shape) const {
  const int added = shape.size() - rank();
  bool fits = added >= 0;
  dims new_strides;
  for (int i = -added; fits && i < rank(); ++i) {
    const bool kept = i >= 0 && shape_[i] == shape[i + added];
    fits = kept || i < 0 || shape_[i] == 1;
    new_strides.push_back(kept ? strides_[i] : 0);
  }
  if (!fits) {
    throw shape_error{fmt::format("broadcast: shape {} cannot be repeated to make {}",
                                  shape_.to_string(), shape.to_string())};
  }
  return {type_, shape, new_strides, offset_};
}

layout layout::reinterpret(restride::dtype type) const {
  if (type.size() == type_.size()) return {type, shape_, strides_, offset_};
  const int last = rank() - 1;
  const auto refusal = [&](std::string_view reason) {
    return shape_error{fmt::format("reinterpret: {} of shape {} with strides {} cannot be {}: {}",
                                   type_.name(), shape_.to_string(), strides_.to_string(),
                                   type.name(), reason)};
  };
  if (last < 0) throw refusal("there is no axis to resize");
  if (shape_[last] > 1 && size() > 0 && strides_[last] != type_.size()) {
    throw refusal("the last axis is not contiguous");
  }
  const std::int64_t row_bytes = shape_[last] * type_.size();
  if (row_bytes % type.size() != 0) {
    throw refusal(fmt::format("a row of {} bytes is not a multiple of {}", row_bytes, type.size()));
  }
  dims new_shape = shape_;
  dims new_strides = strides_;
  new_shape[last] = row_bytes / type.size();
  new_strides[last] = type.size();
  return {type, new_shape, new_strides, offset_};
}

layout layout::components(restride::dtype type) const {
  if (type_.size() % type.size() != 0) {
    throw type_error{fmt::format("components: {} of {} bytes does not split into {} of {} bytes",
                                 type_.name(), type_.size(), type.name(), type.size())};
  }
  dims new_shape = shape_;
  dims new_strides = strides_;
  new_shape.push_back(type_.size() / type.size());
  new_strides.push_back(type.size());
  return {type, new_shape, new_strides, offset_};
}

}  // namespace restride
