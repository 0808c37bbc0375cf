#pragma once

#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <restride/array.hpp>
#include <restride/detail/host_device.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

/// Throws `device_error` unless the view is on a device of the `wanted` kind, and `argument_error`
/// unless every element is aligned.
void require_accessible(const char* operation, const any_const_view& elements, device_kind wanted,
                        std::size_t alignment);

/// Throws `shape_error` unless every extent, stride and offset from the first element fits
/// `std::int32_t`.
void require_32_bit_offsets(const layout& elements);

/// What the host's accessor and CUDA's share.
template <class T, std::size_t N, class Offset = std::int64_t>
class basic_accessor {
  static_assert(std::same_as<Offset, std::int32_t> || std::same_as<Offset, std::int64_t>,
                "restride: an accessor's index type is std::int32_t or std::int64_t");
  static constexpr bool is_narrow = std::same_as<Offset, std::int32_t>;

 public:
  using element_type = T;
  using index_type = Offset;

  /// Unless NDEBUG is defined, an index out of range fails an assertion.
  template <std::integral... Index>
    requires(sizeof...(Index) == N)
  RESTRIDE_DETAIL_HOST_DEVICE T& operator()(Index... index) const {
    byte* element = first_;
    [[maybe_unused]] int axis = 0;
    if constexpr (is_narrow) {
      Offset offset = 0;
      ((offset += offset_along(axis++, index)), ...);
      element += offset;
    } else {
      ((element += offset_along(axis++, index)), ...);
    }
    return *reinterpret_cast<T*>(element);
  }

  RESTRIDE_DETAIL_HOST_DEVICE static constexpr int rank() noexcept { return N; }
  /// A negative axis counts from the last.
  [[nodiscard]] RESTRIDE_DETAIL_HOST_DEVICE Offset extent(int axis) const {
    return extents_[position_of(axis)];
  }
  /// In bytes.
  [[nodiscard]] RESTRIDE_DETAIL_HOST_DEVICE Offset stride(int axis) const {
    return strides_[position_of(axis)];
  }
  [[nodiscard]] RESTRIDE_DETAIL_HOST_DEVICE T* data() const { return reinterpret_cast<T*>(first_); }

 protected:
  basic_accessor(const view<T, N>& elements, device_kind wanted) {
    require_accessible(wanted == device_kind::cpu ? "host_accessor" : "accessor", elements, wanted,
                       alignof(T));
    if constexpr (is_narrow) require_32_bit_offsets(elements.layout());
    first_ = reinterpret_cast<byte*>(elements.data());
    for (int axis = 0; axis < rank(); ++axis) {
      extents_[axis] = static_cast<Offset>(elements.shape()[axis]);
      strides_[axis] = static_cast<Offset>(elements.strides()[axis]);
    }
  }

  template <class Writable>
  RESTRIDE_DETAIL_HOST_DEVICE explicit basic_accessor(
      const basic_accessor<Writable, N, Offset>& other)
      : first_{reinterpret_cast<byte*>(other.data())} {
    for (int axis = 0; axis < rank(); ++axis) {
      extents_[axis] = other.extent(axis);
      strides_[axis] = other.stride(axis);
    }
  }

 private:
  using byte = std::conditional_t<std::is_const_v<T>, const char, char>;

  RESTRIDE_DETAIL_HOST_DEVICE static int position_of(int axis) {
    assert(-rank() <= axis && axis < rank() && "restride: the axis is out of range");
    return axis < 0 ? axis + rank() : axis;
  }

  template <class Index>
  [[nodiscard]] RESTRIDE_DETAIL_HOST_DEVICE Offset offset_along(int axis, Index index) const {
    const auto wide = static_cast<std::int64_t>(index);
    assert(0 <= wide && wide < extents_[axis] && "restride: the index is out of range");
#ifdef __CUDA_ARCH__
    // An index is not negative, and saying so halves the instructions of the product.
    if (!is_narrow && sizeof(Index) <= 4) return static_cast<std::uint32_t>(index) * strides_[axis];
#endif
    return static_cast<Offset>(wide) * strides_[axis];
  }

  byte* first_ = nullptr;
  // Device code cannot call std::array's functions.
  Offset extents_[N == 0 ? 1 : N]{};
  Offset strides_[N == 0 ? 1 : N]{};
};

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
