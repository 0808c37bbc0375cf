#pragma once

#include <cstdint>
#include <type_traits>

#include <restride/detail/memory.hpp>
#include <restride/layout.hpp>

namespace RESTRIDE_EXPORT restride {

template <class T, std::size_t N>
class view;

/// Borrowed elements whose type and rank are chosen at run time. Use `any_view` or
/// `any_const_view`. `layout` describes each operation, and what it throws. None touches an
/// element.
template <class Void>
class basic_any_view {
 public:
  template <class Writable>
    requires(std::is_const_v<Void> && std::is_same_v<Writable, void>)
  basic_any_view(const basic_any_view<Writable>& other)
      : memory_{detail::memory_of(other)}, layout_{other.layout()} {}

  [[nodiscard]] restride::device device() const noexcept { return memory_.device; }
  /// Its offset is 0: it counts from `data()`, as `as_strided` and `host_view` do.
  [[nodiscard]] const restride::layout& layout() const& noexcept { return layout_; }
  [[nodiscard]] restride::layout layout() const&& noexcept { return layout_; }
  [[nodiscard]] restride::dtype dtype() const noexcept { return layout_.dtype(); }
  [[nodiscard]] int rank() const noexcept { return layout_.rank(); }
  [[nodiscard]] const dims& shape() const& noexcept { return layout_.shape(); }
  [[nodiscard]] dims shape() const&& noexcept { return layout_.shape(); }
  /// In bytes.
  [[nodiscard]] const dims& strides() const& noexcept { return layout_.strides(); }
  [[nodiscard]] dims strides() const&& noexcept { return layout_.strides(); }
  [[nodiscard]] std::int64_t extent(int axis) const { return layout_.extent(axis); }
  [[nodiscard]] std::int64_t stride(int axis) const { return layout_.stride(axis); }
  [[nodiscard]] std::int64_t size() const noexcept { return layout_.size(); }
  /// The bytes of the elements, without any gaps between them.
  [[nodiscard]] std::int64_t size_bytes() const noexcept { return size() * dtype().size(); }
  [[nodiscard]] bool is_dense() const noexcept { return layout_.is_dense(); }
  /// The address, on the view's device, of the element whose indices are all zero. Throws
  /// `device_error` on OpenCL, which has no addresses.
  [[nodiscard]] Void* data() const { return detail::address_of(memory_); }

  [[nodiscard]] basic_any_view slice(int axis, std::int64_t begin, std::int64_t end,
                                     std::int64_t step = 1) const {
    return {memory_, layout_.slice(axis, begin, end, step)};
  }
  [[nodiscard]] basic_any_view select(int axis, std::int64_t index) const {
    return {memory_, layout_.select(axis, index)};
  }
  [[nodiscard]] basic_any_view flip(int axis) const { return {memory_, layout_.flip(axis)}; }
  [[nodiscard]] basic_any_view permute(const dims& axes) const {
    return {memory_, layout_.permute(axes)};
  }
  [[nodiscard]] basic_any_view reshape(const dims& shape) const {
    return {memory_, layout_.reshape(shape)};
  }
  [[nodiscard]] basic_any_view broadcast(const dims& shape) const {
    return {memory_, layout_.broadcast(shape)};
  }
  [[nodiscard]] basic_any_view reinterpret(restride::dtype type) const {
    return {memory_, layout_.reinterpret(type)};
  }
  [[nodiscard]] basic_any_view components(restride::dtype type) const {
    return {memory_, layout_.components(type)};
  }

  /// Any other layout within this view's footprint. Its offset counts from this view's `data()`.
  /// Throws `range_error` if it reaches outside.
  [[nodiscard]] basic_any_view as_strided(const restride::layout& elements) const {
    return {memory_, detail::place_within(layout_, elements)};
  }

  /// The typed form. Throws `type_error` or `shape_error` if the type or the rank differs.
  template <class T, std::size_t N>
  [[nodiscard]] auto as() const {
    detail::require_type_and_rank(layout_, restride::dtype::of<T>(), N);
    using element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return detail::make_view<view<element, N>>(memory_, layout_);
  }

 private:
  friend struct detail::view_access;

  basic_any_view(const detail::memory& block, const restride::layout& elements)
      : memory_{detail::at_first_element(block, elements)}, layout_{elements} {
    detail::view_access::clear_offset(layout_);
  }

  detail::memory memory_;
  restride::layout layout_;
};

using any_view = basic_any_view<void>;
using any_const_view = basic_any_view<const void>;

/// Borrows host memory. The layout's offset counts from `data`. Throws `argument_error` if that is
/// null and there are elements.
inline any_view host_view(void* data, const layout& elements) {
  return detail::make_view<any_view>(detail::borrow_host_memory(data, elements), elements);
}
/// The same, for memory that is only read.
inline any_const_view host_view(const void* data, const layout& elements) {
  return detail::make_view<any_const_view>(detail::borrow_host_memory(data, elements), elements);
}

}  // namespace RESTRIDE_EXPORT restride
