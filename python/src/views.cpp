// `View`, `Array`, and the functions that make them.

#include <array>
#include <bitset>

#include <restride/cuda/interop.hpp>
#include <restride/print.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "libraries.hpp"
#include "protocols.hpp"
#include "results.hpp"

namespace restride::python {
namespace {

layout with_new_axis(const layout& elements, int axis) {
  dims shape;
  dims strides;
  for (int i = 0; i <= elements.rank(); ++i) {
    shape.push_back(i == axis ? 1 : elements.extent(i < axis ? i : i - 1));
    strides.push_back(i == axis ? 0 : elements.stride(i < axis ? i : i - 1));
  }
  return {elements.dtype(), shape, strides, elements.offset()};
}

layout sliced(const layout& elements, int axis, nb::handle slice) {
  Py_ssize_t begin = 0;
  Py_ssize_t end = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &begin, &end, &step) != 0) throw nb::python_error{};
  const Py_ssize_t count = PySlice_AdjustIndices(elements.extent(axis), &begin, &end, step);
  if (count == 0) return elements.slice(axis, 0, 0);
  return count == 1 ? elements.slice(axis, begin, begin + 1)
                    : elements.slice(axis, begin, end, step);
}

layout selected(const layout& elements, int axis, nb::handle item) {
  const std::int64_t index = to_integer({"view", "an index that is not a slice"}, item);
  const std::int64_t extent = elements.extent(axis);
  if (index < -extent || index >= extent) {
    throw range_error{"view: index " + std::to_string(index) + " is outside an axis of extent " +
                      std::to_string(extent)};
  }
  return elements.select(axis, index < 0 ? index + extent : index);
}

/// NumPy's basic indexing.
operand indexed(const operand& array, nb::handle key) {
  const nb::tuple items =
      PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int unnamed_axes = array.view.rank();
  int ellipses = 0;
  for (const nb::handle item : items) {
    if (item.ptr() == Py_Ellipsis) {
      ++ellipses;
    } else if (!item.is_none()) {
      --unnamed_axes;
    }
  }
  if (ellipses > 1) throw range_error{"view: an index has more than one ellipsis"};
  if (unnamed_axes < 0) {
    throw range_error{"view: too many indices for shape " + array.view.shape().to_string()};
  }
  layout elements = array.view.layout();
  int axis = 0;
  for (const nb::handle item : items) {
    if (item.ptr() == Py_Ellipsis) {
      axis += unnamed_axes;
    } else if (item.is_none()) {
      elements = with_new_axis(elements, axis++);
    } else if (PySlice_Check(item.ptr())) {
      elements = sliced(elements, axis++, item);
    } else {
      elements = selected(elements, axis, item);
    }
  }
  return array.with(array.view.as_strided(elements));
}

/// Both `f(1, 2)` and `f((1, 2))`.
dims spread(const argument& role, const nb::args& values) {
  return to_dims(role, values.size() == 1 ? nb::handle{values[0]} : nb::handle{values});
}

operand reversed_axes(const operand& array) {
  dims axes;
  for (int axis = array.view.rank() - 1; axis >= 0; --axis) axes.push_back(axis);
  return array.with(array.view.permute(axes));
}

operand permuted(const operand& array, const nb::args& axes) {
  return array.with(array.view.permute(spread({"transpose", "an axis"}, axes)));
}

operand flipped(const operand& array, nb::handle axes) {
  any_view view = array.view;
  if (axes.is_none()) {
    for (int axis = 0; axis < view.rank(); ++axis) view = view.flip(axis);
  } else {
    const argument role{"flip", "axis"};
    std::bitset<max_rank> seen;
    for (const nb::handle given : to_tuple(to_dims(role, axes))) {
      const int axis = to_axis(role, given);
      view = view.flip(axis);
      const int index = axis < 0 ? axis + view.rank() : axis;
      if (seen[index]) throw shape_error{role.says(std::to_string(index) + " is repeated")};
      seen.set(index);
    }
  }
  return array.with(view);
}

operand retyped(const operand& array, const any_view& elements, nb::handle type) {
  operand result = array.with(elements);
  result.opaque_type = to_opaque_type(elements.dtype(), type);
  result.is_retyped = true;
  return result;
}

nb::str printed(nb::handle view) {
  if (nb::cast<const operand&>(view).sliced) return nb::repr(view);
  const operand array = take({"print", "the view"}, view);
  const std::array uses{use{&array, access::read}};
  std::string text;
  submission{"print", uses}.run([&](const stream& s) { text = to_string(s, array.view); });
  return to_str(text);
}

/// For another library, which then uses the memory on streams of its own.
std::uintptr_t exported_address(nb::handle view) {
  const operand array = take({"export", "the view"}, view);
  if (array.view.device().kind() == device_kind::cuda) cuda::share(array.view);
  return reinterpret_cast<std::uintptr_t>(array.view.data());
}

void bind_properties(nb::class_<operand>& view) {
  view.def_prop_ro("shape", [](const operand& self) { return to_tuple(self.view.shape()); })
      .def_prop_ro(
          "strides", [](const operand& self) { return to_tuple(self.view.strides()); }, "In bytes.")
      .def_prop_ro(
          "dtype", [](const operand& self) { return to_str(self.view.dtype().name()); },
          "The name of the element type, such as 'float32'.")
      .def_prop_ro(
          "device", [](const operand& self) { return to_str(self.view.device().to_string()); },
          "'cpu', 'cuda:N' or 'opencl:N'.")
      .def_prop_ro("ndim", [](const operand& self) { return self.view.rank(); })
      .def_prop_ro("size", [](const operand& self) { return self.view.size(); })
      .def_prop_ro("itemsize", [](const operand& self) { return self.view.dtype().size(); })
      .def_prop_ro("nbytes", [](const operand& self) { return self.view.size_bytes(); })
      .def_prop_ro("readonly", [](const operand& self) { return self.read_only; })
      .def_prop_ro(
          "is_dense", [](const operand& self) { return self.view.is_dense(); },
          "Whether the elements lie in row-major order with no gaps.")
      .def_prop_ro("_has_own_memory", &operand::has_own_memory)
      .def_prop_ro("_address", exported_address, gated{})
      .def_prop_ro(
          "_stream_handle", [](const operand& self) { return handle_of(*home_of(self)); }, gated{})
      .def_prop_ro("_opaque_type",
                   [](const operand& self) {
                     return self.opaque_type.is_valid() ? self.opaque_type : nb::none();
                   })
      .def("__len__",
           [](const operand& self) {
             if (self.view.rank() == 0) throw type_error{"len: the view has shape ()"};
             return self.view.extent(0);
           })
      .def("__str__", printed, gated{});
}

void bind_layout_operations(nb::class_<operand>& view) {
  view.def("__getitem__", indexed, nb::arg("key").none(), gated{})
      .def_prop_ro("T", reversed_axes, "The axes in reverse order.")
      .def(
          "transpose",
          [](const operand& self, const nb::args& axes) {
            return axes.size() == 0 ? reversed_axes(self) : permuted(self, axes);
          },
          gated{},
          "Axis `i` of the result is axis `axes[i]` of this view. With no axes, reverses them.")
      .def("permute", permuted, gated{}, "`transpose`, by PyTorch's name.")
      .def("flip", flipped, nb::arg("axis") = nb::none(), gated{},
           "Reverses one axis, several, or all.")
      .def(
          "reshape",
          [](const operand& self, const nb::args& shape) {
            return self.with(self.view.reshape(spread({"reshape", "an extent"}, shape)));
          },
          gated{},
          "The same elements in row-major order. Raises `ValueError` if that needs a copy.")
      .def(
          "broadcast_to",
          [](const operand& self, nb::handle shape) {
            operand result =
                self.with(self.view.broadcast(to_dims({"broadcast_to", "shape"}, shape)));
            result.read_only = true;
            return result;
          },
          nb::arg("shape"), gated{},
          "Repeats axes of extent 1, and adds leading ones. It is read-only.")
      .def(
          "reinterpret",
          [](const operand& self, nb::handle type) {
            return retyped(self, self.view.reinterpret(to_dtype({"reinterpret", "dtype"}, type)),
                           type);
          },
          nb::arg("dtype"), gated{},
          "The same bytes as another type. The last extent changes to suit.")
      .def(
          "components",
          [](const operand& self, nb::handle type) {
            return retyped(self, self.view.components(to_dtype({"components", "dtype"}, type)),
                           type);
          },
          nb::arg("dtype"), gated{},
          "Splits each element along a new last axis: complex into pairs, say.");
}

/// What is easier to say in Python is in _export.py.
void bind_exports(nb::class_<operand>& view) {
  const auto call = [](const char* name) {
    return [name](nb::handle self) {
      const call_scope inside;
      return package_attribute("_export", name)(self);
    };
  };
  view.def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", export_dlpack, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
           nb::arg("copy") = nb::none(), gated{})
      .def_prop_ro("__cuda_array_interface__", call("cuda_array_interface"))
      .def(
          "__array__",
          [](nb::handle self, nb::handle type, nb::handle copy) {
            return package_attribute("_export", "as_array")(self, type, copy);
          },
          nb::arg("dtype") = nb::none(), nb::arg("copy") = nb::none(), gated{})
      .def("numpy", call("to_numpy"),
           "A NumPy array: of the same memory on the CPU, and a copy of a GPU's or a file's.")
      .def("tolist", call("to_list"), "The elements as nested lists.")
      .def("__repr__", call("represent"))
      .def("__reduce__", call("reduce"));
}

/// A NumPy array may be written later, and a view of its snapshot would not show that.
operand borrow_any(nb::handle source) {
  const bool is_numpy =
      !nb::isinstance<operand>(source) && library_of(source.type()).kind == library_kind::numpy;
  const argument role{"view", "the source"};
  return lasting(is_numpy ? take(role, source, snapshot::refused)
                          : take_unread(role, source, false));
}

owned_operand make_array(nb::handle shape, nb::handle type, const stream_object& on,
                         bool is_pitched, bool is_zeroed, nb::handle opaque_type) {
  const device where = on.shared->stream.device();
  if (is_zeroed && where.kind() == device_kind::cuda &&
      (capture_by(library_kind::torch, where) || capture_by(library_kind::cupy, where))) {
    throw unsupported_error{
        "zeros: a graph is being captured, and its replays would not clear the array; use empty "
        "and fill"};
  }
  owned_operand array =
      allocate(on.shared, to_dtype({"array", "dtype"}, type), to_dims({"array", "shape"}, shape),
               {.pitched = is_pitched, .uninitialized = !is_zeroed});
  array.opaque_type =
      opaque_type.is_none() ? to_opaque_type(array.view.dtype(), type) : nb::borrow(opaque_type);
  return array;
}

}  // namespace

void bind_views(nb::module_& module) {
  static const PyType_Slot slots[]{{Py_bf_getbuffer, reinterpret_cast<void*>(export_buffer)},
                                   {0, nullptr}};
  nb::class_<operand> view{
      module, "View", nb::type_slots(slots), nb::is_weak_referenceable(),
      "Elements of some array, which it keeps alive. `view` makes one.\n\n"
      "Indexing and the other methods move no data. They raise `RangeError` for a bad index or\n"
      "axis, and `ValueError` for a shape that does not suit."};
  bind_properties(view);
  bind_layout_operations(view);
  bind_exports(view);
  const nb::class_<owned_operand, operand> array{
      module, "Array", "An array of restride's own. `array`, `empty` and `zeros` make one."};

  module.def("view", borrow_any, nb::arg("source").none(), gated{},
             "Borrows any array, to slice, flip and transpose as in NumPy, with no copy.\n\n"
             "`copy` of the view gives an array of the source's library. Raises `TypeError` for\n"
             "anything else.");
  module.def("allocate", make_array, nb::arg("shape").none(), nb::arg("dtype").none(),
             nb::arg("stream"), nb::arg("pitched"), nb::arg("zeroed"),
             nb::arg("opaque_type") = nb::none(), gated{});
}

}  // namespace restride::python
