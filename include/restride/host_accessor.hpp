#pragma once

#include <restride/detail/accessor.hpp>

namespace RESTRIDE_EXPORT restride {

/// The elements of a host view or array, as `a(z, y, x)`. It is trivially copyable, owns nothing,
/// and waits for no stream.
template <class T, std::size_t N>
class host_accessor : public detail::basic_accessor<T, N> {
  using base = detail::basic_accessor<T, N>;
  using plain = std::remove_const_t<T>;

 public:
  /// Throws `device_error` unless the view is on the CPU, and `argument_error` if an element is not
  /// aligned for its type.
  explicit host_accessor(const view<T, N>& elements) : base{elements, device_kind::cpu} {}
  /// It would outlive a temporary array.
  explicit host_accessor(const array<plain, N>&&) = delete;

  /// One that writes converts to one that only reads.
  template <std::same_as<plain> Writable>
    requires std::is_const_v<T>
  host_accessor(const host_accessor<Writable, N>& other) : base{other} {}
};

template <class T, std::size_t N>
host_accessor(array<T, N>&) -> host_accessor<T, N>;
template <class T, std::size_t N>
host_accessor(const array<T, N>&) -> host_accessor<const T, N>;

}  // namespace RESTRIDE_EXPORT restride
