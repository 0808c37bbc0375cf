#include "c/values.hpp"

namespace rs = restride;
using namespace restride::detail::c;

namespace {

/// `view`, with `elements`, whose offset counts from its `data`.
restride_view with_layout(restride_view view, const rs::layout& elements) {
  view.offset = elements.offset();
  if (view.data != nullptr) {
    // As integers: an empty view may point anywhere.
    view.data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(view.data) +
                                        std::exchange(view.offset, 0));
  }
  view.dtype = to_c(elements.dtype());
  view.rank = elements.rank();
  std::ranges::copy(elements.shape(), view.shape);
  std::ranges::copy(elements.strides(), view.strides);
  return view;
}

restride_view borrowed(restride_device device, const void* data, const rs::layout& elements) {
  restride_view view{};
  view.data = const_cast<void*>(data);
  view.device = device;
  view = with_layout(view, elements);
  call_views{}(&view, "the view");  // So that a bad address is refused where it was given.
  return view;
}

template <class Change>
restride_status change(const char* function, restride_view* view, const Change& changed) noexcept {
  return guarded(function, [&] {
    const rs::layout elements = layout_of(required(view, "view"), "view");
    *view = with_layout(*view, changed(elements));
  });
}

}  // namespace

restride_status restride_view_row_major(restride_device device, const void* data, int32_t dtype,
                                        int32_t rank, const int64_t* shape, restride_view* result) {
  return guarded(__func__, [&] {
    required(result, "result") =
        borrowed(device, data, {dtype_of(dtype, "the view"), dims_of(shape, rank, "shape")});
  });
}

restride_status restride_view_column_major(restride_device device, const void* data, int32_t dtype,
                                           int32_t rank, const int64_t* shape,
                                           restride_view* result) {
  return guarded(__func__, [&] {
    rs::dims reversed = dims_of(shape, rank, "shape");
    std::ranges::reverse(reversed);
    rs::dims axes;
    for (int axis = rank - 1; axis >= 0; --axis) axes.push_back(axis);
    required(result, "result") =
        borrowed(device, data, rs::layout{dtype_of(dtype, "the view"), reversed}.permute(axes));
  });
}

restride_status restride_view_slice(restride_view* view, int32_t axis, int64_t begin, int64_t end,
                                    int64_t step) {
  return change(__func__, view,
                [&](const rs::layout& old) { return old.slice(axis, begin, end, step); });
}

restride_status restride_view_select(restride_view* view, int32_t axis, int64_t index) {
  return change(__func__, view, [&](const rs::layout& old) { return old.select(axis, index); });
}

restride_status restride_view_flip(restride_view* view, int32_t axis) {
  return change(__func__, view, [&](const rs::layout& old) { return old.flip(axis); });
}

restride_status restride_view_permute(restride_view* view, const int64_t* axes) {
  return change(__func__, view, [&](const rs::layout& old) {
    return old.permute(dims_of(axes, old.rank(), "axes"));
  });
}

restride_status restride_view_reshape(restride_view* view, int32_t rank, const int64_t* shape) {
  return change(__func__, view,
                [&](const rs::layout& old) { return old.reshape(dims_of(shape, rank, "shape")); });
}

restride_status restride_view_broadcast(restride_view* view, int32_t rank, const int64_t* shape) {
  return change(__func__, view, [&](const rs::layout& old) {
    return old.broadcast(dims_of(shape, rank, "shape"));
  });
}

restride_status restride_array_create(const restride_stream* stream, int32_t dtype, int32_t rank,
                                      const int64_t* shape, int32_t flags,
                                      restride_array** result) {
  return guarded(__func__, [&] {
    if ((flags & ~(RESTRIDE_PITCHED | RESTRIDE_UNINITIALIZED | RESTRIDE_PINNED)) != 0) {
      throw rs::argument_error{fmt::format("flags is {}, which has unknown bits", flags)};
    }
    const rs::allocation how{.pitched = (flags & RESTRIDE_PITCHED) != 0,
                             .uninitialized = (flags & RESTRIDE_UNINITIALIZED) != 0,
                             .pinned = (flags & RESTRIDE_PINNED) != 0};
    create(result, [&] {
      return rs::any_array{stream_of(stream), dtype_of(dtype, "the array"),
                           dims_of(shape, rank, "shape"), how};
    });
  });
}

restride_status restride_array_view(const restride_array* array, restride_view* result) {
  return guarded(__func__, [&] {
    const auto owner = object_of(array, "array");
    const rs::any_view whole = owner->elements.view();
    restride_view view{};
    if (whole.device().kind() != rs::device_kind::opencl) view.data = whole.data();
    view.array = array;
    view.device = to_c(whole.device());
    required(result, "result") = with_layout(view, whole.layout());
  });
}

restride_status restride_array_destroy(restride_array* array) {
  return destroy(__func__, array);
}
