#pragma once

/// @file
/// Conversions between host views and any `mdspan` with the standard's interface: `std::mdspan`,
/// `cuda::std::mdspan` or Kokkos's. The caller includes its header. For device memory, see
/// <restride/cuda/mdspan.hpp>.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include <restride/detail/accessor.hpp>
#include <restride/error.hpp>
#include <restride/view.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

template <class Mdspan>
layout layout_of_mdspan(const Mdspan& span) {
  static_assert(Mdspan::is_always_strided(), "a view has strides");
  constexpr dtype type = dtype::of<typename Mdspan::element_type>();
  dims shape;
  dims strides;
  if constexpr (Mdspan::rank() > 0) {
    for (std::size_t axis = 0; axis < Mdspan::rank(); ++axis) {
      shape.push_back(static_cast<std::int64_t>(span.extent(axis)));
      strides.push_back(static_cast<std::int64_t>(span.stride(axis)) * type.size());
    }
  }
  return {type, shape, strides};
}

template <class Mdspan, class T, std::size_t N>
Mdspan make_mdspan(const view<T, N>& elements, device_kind wanted) {
  static_assert(Mdspan::rank() == N, "the ranks must be equal");
  using index = typename Mdspan::index_type;
  using mapping = typename Mdspan::mapping_type;
  require_accessible("to_mdspan", elements, wanted, alignof(T));
  const auto refusal = [&](const char* reason) {
    return shape_error{"to_mdspan: shape " + dims{elements.shape()}.to_string() + " with strides " +
                       dims{elements.strides()}.to_string() + reason};
  };

  constexpr auto size = static_cast<std::int64_t>(sizeof(T));
  const layout placed = elements.layout();
  const auto matters = [&](int axis) { return placed.size() > 0 && placed.extent(axis) > 1; };
  if (!std::in_range<index>((placed.footprint().end - placed.offset()) / size)) {
    throw refusal(" does not fit the index type");
  }
  std::array<index, N> extents{};
  std::array<index, N> steps{};
  for (int axis = 0; axis < placed.rank(); ++axis) {
    const std::int64_t stride = matters(axis) ? placed.stride(axis) : size;
    if (stride <= 0 || stride % size != 0)
      throw refusal(" does not step forwards by whole elements");
    const std::size_t fixed = Mdspan::static_extent(axis);
    if (fixed != SIZE_MAX && std::cmp_not_equal(fixed, placed.extent(axis))) {
      throw refusal(" differs from the static extents");
    }
    extents[axis] = static_cast<index>(placed.extent(axis));
    steps[axis] = static_cast<index>(stride / size);
  }

  const auto shape = std::make_from_tuple<typename Mdspan::extents_type>(extents);
  if constexpr (!Mdspan::is_always_exhaustive()) {
    // Each library takes the strides in an array type of its own.
    decltype(std::declval<mapping>().strides()) own_steps{};
    std::copy(steps.begin(), steps.end(), own_steps.begin());
    return Mdspan{elements.data(), mapping{shape, own_steps}};
  } else {
    const Mdspan dense{elements.data(), mapping{shape}};
    const layout implied = layout_of_mdspan(dense);
    for (int axis = 0; axis < placed.rank(); ++axis) {
      if (matters(axis) && implied.stride(axis) != placed.stride(axis)) {
        throw refusal(" needs layout_stride");
      }
    }
    return dense;
  }
}

}  // namespace detail

/// Throws `device_error` unless the view is on the CPU, and `shape_error` if `Mdspan` cannot
/// describe it: an mdspan's strides are positive, and count whole elements.
template <class Mdspan, class T, std::size_t N>
Mdspan to_mdspan(const view<T, N>& elements) {
  return detail::make_mdspan<Mdspan>(elements, device_kind::cpu);
}

/// Borrows the host memory that `span` refers to. Throws as `host_view` does.
template <class Mdspan>
view<typename Mdspan::element_type, Mdspan::rank()> from_mdspan(const Mdspan& span) {
  const layout elements = detail::layout_of_mdspan(span);
  return host_view(span.data_handle(), elements)
      .template as<typename Mdspan::value_type, Mdspan::rank()>();
}

}  // namespace RESTRIDE_EXPORT restride
