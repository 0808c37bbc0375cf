#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <restride/stream.hpp>
#include <restride/view.hpp>

namespace RESTRIDE_EXPORT restride {

/// How an array is allocated. Combine the constants below with `|`.
struct allocation {
  bool pitched = false;
  bool uninitialized = false;
  bool pinned = false;

  friend constexpr allocation operator|(allocation a, allocation b) noexcept {
    return {a.pitched || b.pitched, a.uninitialized || b.uninitialized, a.pinned || b.pinned};
  }
};

/// Each row of the last axis starts at a multiple of the device's `row_alignment`.
inline constexpr allocation pitched{.pitched = true};
/// The elements are not zeroed.
inline constexpr allocation uninitialized{.uninitialized = true};
/// Host memory that the stream's device reads and writes asynchronously. Its device is the CPU.
inline constexpr allocation pinned{.pinned = true};

namespace detail {
class owned_block;
}

/// Owns elements whose type and rank are chosen at run time, on its stream's device.
///
/// It is row-major and zeroed, in stream order, and keeps its stream alive. It is freed after the
/// work that restride has queued on it, on any stream. A moved-from array has no elements. Members
/// that a view has too throw as a view's do.
class any_array {
 public:
  /// Throws `shape_error` if the size overflows, and `memory_error` if it does not fit.
  any_array(const restride::stream& s, restride::dtype type, const dims& shape,
            allocation how = {});
  any_array(any_array&& other) noexcept;
  any_array& operator=(any_array&& other) noexcept;
  any_array(const any_array&) = delete;
  any_array& operator=(const any_array&) = delete;
  ~any_array();

  [[nodiscard]] any_view view() & { return view_; }
  [[nodiscard]] any_const_view view() const& { return view_; }
  /// A view of a temporary would outlive its memory. The array itself may be an argument.
  void view() const&& = delete;
  operator any_view() & { return view_; }
  operator any_const_view() const { return view_; }

  [[nodiscard]] const restride::stream& stream() const noexcept { return stream_; }
  [[nodiscard]] restride::device device() const noexcept { return view_.device(); }
  [[nodiscard]] restride::dtype dtype() const noexcept { return view_.dtype(); }
  [[nodiscard]] int rank() const noexcept { return view_.rank(); }
  [[nodiscard]] const dims& shape() const& noexcept { return view_.shape(); }
  [[nodiscard]] dims shape() const&& noexcept { return view_.shape(); }
  /// In bytes.
  [[nodiscard]] const dims& strides() const& noexcept { return view_.strides(); }
  [[nodiscard]] dims strides() const&& noexcept { return view_.strides(); }
  [[nodiscard]] std::int64_t extent(int axis) const { return view_.extent(axis); }
  [[nodiscard]] std::int64_t stride(int axis) const { return view_.stride(axis); }
  [[nodiscard]] std::int64_t size() const noexcept { return view_.size(); }
  [[nodiscard]] std::int64_t size_bytes() const noexcept { return view_.size_bytes(); }
  [[nodiscard]] void* data() { return view_.data(); }
  [[nodiscard]] const void* data() const { return view_.data(); }

 private:
  restride::stream stream_;
  std::unique_ptr<detail::owned_block> block_;
  any_view view_;
};

/// Owns elements of type `T` and rank `N`. Otherwise it is an `any_array`.
template <class T, std::size_t N>
class array {
 public:
  using element_type = T;

  array(const restride::stream& s, const fixed_dims<N>& shape, allocation how = {})
      : elements_{s, dtype(), shape, how} {}

  [[nodiscard]] restride::view<T, N> view() & { return elements_.view().template as<T, N>(); }
  [[nodiscard]] restride::view<const T, N> view() const& {
    return elements_.view().template as<T, N>();
  }
  void view() const&& = delete;
  operator restride::view<T, N>() & { return view(); }
  operator restride::view<const T, N>() const { return view(); }
  operator any_view() & { return elements_.view(); }
  operator any_const_view() const { return elements_.view(); }

  [[nodiscard]] const restride::stream& stream() const noexcept { return elements_.stream(); }
  [[nodiscard]] restride::device device() const noexcept { return elements_.device(); }
  static constexpr restride::dtype dtype() noexcept { return restride::dtype::of<T>(); }
  static constexpr int rank() noexcept { return N; }
  [[nodiscard]] std::array<std::int64_t, N> shape() const { return view().shape(); }
  /// In bytes.
  [[nodiscard]] std::array<std::int64_t, N> strides() const { return view().strides(); }
  [[nodiscard]] std::int64_t extent(int axis) const { return elements_.extent(axis); }
  [[nodiscard]] std::int64_t stride(int axis) const { return elements_.stride(axis); }
  [[nodiscard]] std::int64_t size() const noexcept { return elements_.size(); }
  [[nodiscard]] std::int64_t size_bytes() const noexcept { return elements_.size_bytes(); }
  [[nodiscard]] T* data() { return static_cast<T*>(elements_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(elements_.data()); }

 private:
  any_array elements_;
};

}  // namespace RESTRIDE_EXPORT restride
