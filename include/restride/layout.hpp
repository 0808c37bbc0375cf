#pragma once

#include <cstdint>

#include <restride/dims.hpp>
#include <restride/dtype.hpp>

namespace RESTRIDE_EXPORT restride {

namespace detail {
struct view_access;
}

/// A half-open range of byte offsets.
struct byte_range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Where the elements of an array lie: a type, extents, byte strides, and the byte offset of the
/// element whose indices are all zero. It refers to no memory: a call that takes a layout says
/// where the offset counts from. A view's own layout counts from its `data()`, so its offset is 0.
///
/// The element count and every offset are known to fit 64 bits. A negative axis counts from the
/// last. An axis, index or slice out of range throws `range_error`.
class layout {
 public:
  /// Dense and row-major. Throws `shape_error` for a negative extent or a size that overflows.
  layout(restride::dtype type, const dims& shape);
  /// Also throws `shape_error` unless there is a stride for each axis.
  layout(restride::dtype type, const dims& shape, const dims& strides, std::int64_t offset = 0);

  [[nodiscard]] restride::dtype dtype() const noexcept { return type_; }
  [[nodiscard]] int rank() const noexcept { return shape_.size(); }
  // A temporary gives copies, here and in views and arrays, so that a range-for cannot dangle.
  [[nodiscard]] const dims& shape() const& noexcept { return shape_; }
  [[nodiscard]] dims shape() const&& noexcept { return shape_; }
  [[nodiscard]] const dims& strides() const& noexcept { return strides_; }
  [[nodiscard]] dims strides() const&& noexcept { return strides_; }
  [[nodiscard]] std::int64_t offset() const noexcept { return offset_; }
  [[nodiscard]] std::int64_t extent(int axis) const;
  [[nodiscard]] std::int64_t stride(int axis) const;
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept;
  /// From the lowest byte of any element to just past the highest, the offset included.
  [[nodiscard]] byte_range footprint() const noexcept;
  /// Whether the elements lie in row-major order with no gaps.
  [[nodiscard]] bool is_dense() const noexcept;

  /// Indices `begin`, `begin + step`, ... short of `end`. Nothing is clamped and no index wraps:
  /// with a negative step, an `end` of -1 runs through index 0. A step of 0 throws `range_error`.
  [[nodiscard]] layout slice(int axis, std::int64_t begin, std::int64_t end,
                             std::int64_t step = 1) const;
  /// One index of an axis, which is dropped.
  [[nodiscard]] layout select(int axis, std::int64_t index) const;
  [[nodiscard]] layout flip(int axis) const;
  /// Axis `i` of the result is axis `axes[i]` of this one. Throws `shape_error` unless each is
  /// listed once.
  [[nodiscard]] layout permute(const dims& axes) const;
  /// The same elements in row-major order. One extent may be -1. Throws `shape_error` where the
  /// strides would need a copy.
  [[nodiscard]] layout reshape(const dims& shape) const;
  /// Repeats axes of extent 1, and adds leading ones, with a stride of zero. Throws `shape_error`
  /// if any other extent differs.
  [[nodiscard]] layout broadcast(const dims& shape) const;
  /// The same bytes as another type. If the size differs, the last axis must have no gaps, and its
  /// extent changes to suit. Throws `shape_error` otherwise.
  [[nodiscard]] layout reinterpret(restride::dtype type) const;
  /// Splits each element into smaller ones along a new last axis: complex64 into two float32, say.
  /// Throws `type_error` unless the sizes divide.
  [[nodiscard]] layout components(restride::dtype type) const;

 private:
  friend struct detail::view_access;

  restride::dtype type_;
  std::int64_t offset_ = 0;
  dims shape_;
  dims strides_;
};

}  // namespace RESTRIDE_EXPORT restride
