#pragma once

#include <restride/detail/accessor.hpp>

namespace restride::cuda {

/// The elements of a CUDA view or array, as `a(z, y, x)`. Make it on the host, and pass it by value
/// to a kernel. It is trivially copyable and owns nothing.
template <class T, std::size_t N>
class accessor : public detail::basic_accessor<T, N> {
  using base = detail::basic_accessor<T, N>;
  using plain = std::remove_const_t<T>;

 public:
  /// Throws `device_error` unless the view is on a CUDA device, and `argument_error` if an element
  /// is not aligned for its type.
  explicit accessor(const view<T, N>& elements) : base{elements, device_kind::cuda} {}

  /// One that writes converts to one that only reads.
  template <std::same_as<plain> Writable>
    requires std::is_const_v<T>
  RESTRIDE_HOST_DEVICE accessor(const accessor<Writable, N>& other) : base{other} {}
};

template <class T, std::size_t N>
accessor(array<T, N>&) -> accessor<T, N>;
template <class T, std::size_t N>
accessor(const array<T, N>&) -> accessor<const T, N>;

}  // namespace restride::cuda
