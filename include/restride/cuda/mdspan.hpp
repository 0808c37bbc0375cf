#pragma once

/// @file
/// Conversions between CUDA views and `cuda::std::mdspan`.

#include <cuda/std/mdspan>

#include <restride/cuda/interop.hpp>
#include <restride/mdspan.hpp>

namespace RESTRIDE_EXPORT restride {
namespace cuda {

/// Throws `device_error` unless the view is on a CUDA device, and `shape_error` unless its strides
/// are positive and count whole elements.
template <class T, std::size_t N>
auto to_mdspan(const view<T, N>& elements) {
  using strided =
      ::cuda::std::mdspan<T, ::cuda::std::dextents<std::int64_t, N>, ::cuda::std::layout_stride>;
  return detail::make_mdspan<strided>(elements, device_kind::cuda);
}

/// Borrows the device memory that `span` refers to, as `borrow_view` does.
template <class Mdspan>
view<typename Mdspan::element_type, Mdspan::rank()> from_mdspan(const Mdspan& span) {
  return borrow_view(span.data_handle(), detail::layout_of_mdspan(span))
      .template as<typename Mdspan::value_type, Mdspan::rank()>();
}

}  // namespace cuda
}  // namespace RESTRIDE_EXPORT restride
