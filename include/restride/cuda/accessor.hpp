#pragma once

#include <utility>

#include <restride/detail/accessor.hpp>

namespace RESTRIDE_EXPORT restride {
namespace cuda {

/// The elements of a CUDA view or array, as `a(z, y, x)`. Make it on the host, and pass it by value
/// to a kernel. It is trivially copyable and owns nothing.
///
/// Extents, strides and offsets in bytes are of type `Index`. `std::int32_t` takes fewer
/// instructions, and reaches 2 GiB to either side of the first element.
template <class T, std::size_t N, class Index = std::int64_t>
class accessor : public detail::basic_accessor<T, N, Index> {
  using base = detail::basic_accessor<T, N, Index>;
  using plain = std::remove_const_t<T>;

 public:
  /// Throws `device_error` unless the view is on a CUDA device, `argument_error` if an element is
  /// not aligned for its type, and `shape_error` if the view does not fit `Index`.
  explicit accessor(const view<T, N>& elements) : base{elements, device_kind::cuda} {}
  /// It would outlive a temporary array.
  explicit accessor(const array<plain, N>&&) = delete;

  /// One that writes converts to one that only reads.
  template <std::same_as<plain> Writable>
    requires std::is_const_v<T>
  RESTRIDE_DETAIL_HOST_DEVICE accessor(const accessor<Writable, N, Index>& other) : base{other} {}
};

template <class T, std::size_t N>
accessor(array<T, N>&) -> accessor<T, N>;
template <class T, std::size_t N>
accessor(const array<T, N>&) -> accessor<const T, N>;

/// An accessor of a view or array with the given index type: `make_accessor<std::int32_t>(a)`.
/// Throws as `accessor`'s constructor does.
template <class Index, class Elements>
[[nodiscard]] auto make_accessor(Elements&& elements) {
  using deduced = decltype(accessor(std::forward<Elements>(elements)));
  return accessor<typename deduced::element_type, deduced::rank(), Index>(elements);
}

}  // namespace cuda
}  // namespace RESTRIDE_EXPORT restride
