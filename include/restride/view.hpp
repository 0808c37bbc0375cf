#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <restride/any_view.hpp>

namespace RESTRIDE_EXPORT restride {

namespace detail {
template <std::size_t N>
dims to_dims(const any_integer (&values)[N]) {
  dims result;
  for (const auto entry : values) result.push_back(entry.value);
  return result;
}
}  // namespace detail

/// Borrowed elements of type `T` and rank `N`, on any device. `layout` describes each operation,
/// and what it throws. None touches an element. A view of `const T` cannot be a destination.
template <class T, std::size_t N>
class view {
  static_assert(N <= max_rank, "the rank is at most 64");

  template <class U>
  using like = std::conditional_t<std::is_const_v<T>, const U, U>;

 public:
  using element_type = T;

  template <class Writable>
    requires(std::is_const_v<T> && std::is_same_v<Writable, std::remove_const_t<T>>)
  view(const view<Writable, N>& other) : view{other.memory_, other.layout()} {}

  operator any_const_view() const { return detail::make_view<any_const_view>(memory_, layout()); }
  operator any_view() const
    requires(!std::is_const_v<T>)
  {
    return detail::make_view<any_view>(memory_, layout());
  }

  [[nodiscard]] restride::device device() const noexcept { return memory_.device; }
  /// Its offset is 0: it counts from `data()`, as `host_view` does.
  [[nodiscard]] restride::layout layout() const { return {dtype(), shape_, strides_}; }
  static constexpr restride::dtype dtype() noexcept { return restride::dtype::of<T>(); }
  static constexpr int rank() noexcept { return N; }
  [[nodiscard]] const std::array<std::int64_t, N>& shape() const& noexcept { return shape_; }
  [[nodiscard]] std::array<std::int64_t, N> shape() const&& noexcept { return shape_; }
  /// In bytes.
  [[nodiscard]] const std::array<std::int64_t, N>& strides() const& noexcept { return strides_; }
  [[nodiscard]] std::array<std::int64_t, N> strides() const&& noexcept { return strides_; }
  [[nodiscard]] std::int64_t extent(int axis) const { return layout().extent(axis); }
  [[nodiscard]] std::int64_t stride(int axis) const { return layout().stride(axis); }
  [[nodiscard]] std::int64_t size() const { return layout().size(); }
  /// The bytes of the elements, without any gaps between them.
  [[nodiscard]] std::int64_t size_bytes() const { return size() * dtype().size(); }
  [[nodiscard]] bool is_dense() const { return layout().is_dense(); }
  /// The address, on the view's device, of the element whose indices are all zero. Throws
  /// `device_error` on OpenCL, which has no addresses.
  [[nodiscard]] T* data() const { return static_cast<T*>(detail::address_of(memory_)); }

  [[nodiscard]] view slice(int axis, std::int64_t begin, std::int64_t end,
                           std::int64_t step = 1) const {
    return {memory_, layout().slice(axis, begin, end, step)};
  }
  [[nodiscard]] auto select(int axis, std::int64_t index) const
    requires(N > 0)
  {
    return view<T, N - 1>{memory_, layout().select(axis, index)};
  }
  [[nodiscard]] view flip(int axis) const { return {memory_, layout().flip(axis)}; }
  [[nodiscard]] view permute(const fixed_dims<N>& axes) const {
    return {memory_, layout().permute(axes)};
  }
  template <std::size_t M>
  [[nodiscard]] view<T, M> reshape(const detail::any_integer (&shape)[M]) const {
    return {memory_, layout().reshape(detail::to_dims(shape))};
  }
  template <std::size_t M>
  [[nodiscard]] view<T, M> broadcast(const detail::any_integer (&shape)[M]) const {
    return {memory_, layout().broadcast(detail::to_dims(shape))};
  }
  template <class U>
  [[nodiscard]] view<like<U>, N> reinterpret() const {
    return {memory_, layout().reinterpret(restride::dtype::of<U>())};
  }
  template <class U>
  [[nodiscard]] view<like<U>, N + 1> components() const {
    return {memory_, layout().components(restride::dtype::of<U>())};
  }

 private:
  friend struct detail::view_access;
  template <class, std::size_t>
  friend class view;

  view(const detail::memory& block, const restride::layout& elements)
      : memory_{detail::at_first_element(block, elements)} {
    std::copy_n(elements.shape().begin(), N, shape_.begin());
    std::copy_n(elements.strides().begin(), N, strides_.begin());
  }

  detail::memory memory_;
  std::array<std::int64_t, N> shape_{};
  std::array<std::int64_t, N> strides_{};
};

/// Borrows dense row-major host memory. Throws `shape_error` for a negative extent, and
/// `argument_error` if `data` is null and there are elements.
template <class T, std::size_t N>
view<T, N> host_view(T* data, const detail::any_integer (&shape)[N]) {
  const layout elements{dtype::of<T>(), detail::to_dims(shape)};
  return detail::make_view<view<T, N>>(detail::borrow_host_memory(data, elements), elements);
}

/// The same, with strides in bytes.
template <class T, std::size_t N>
view<T, N> host_view(T* data, const detail::any_integer (&shape)[N],
                     const detail::any_integer (&strides)[N]) {
  const layout elements{dtype::of<T>(), detail::to_dims(shape), detail::to_dims(strides)};
  return detail::make_view<view<T, N>>(detail::borrow_host_memory(data, elements), elements);
}

/// The same, in the shape of another view or array.
template <class T, std::size_t N>
view<T, N> host_view(T* data, const std::array<std::int64_t, N>& shape) {
  const layout elements{dtype::of<T>(), shape};
  return detail::make_view<view<T, N>>(detail::borrow_host_memory(data, elements), elements);
}

}  // namespace RESTRIDE_EXPORT restride
