// NumPy takes longer to export a buffer than restride does to copy a small array. So each type is
// learnt from one buffer, and later arrays are read from the fields that NumPy's C interface fixes.

#include "ndarrays.hpp"

#include <algorithm>
#include <vector>

#include "protocols.hpp"

namespace restride::python {
namespace {

struct ndarray_fields {
  PyObject head;
  void* data;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
  PyObject* base;
  PyObject* descriptor;
  int flags;
};

constexpr int is_writable_flag = 0x400;
constexpr unsigned warns_on_write_flag = 1U << 31;  // Of the results of `broadcast_arrays`.

struct known_descriptor {
  PyObject* array_type;  ///< Both are kept for good, so no other object gets their addresses.
  PyObject* descriptor;
  dtype type;
};

operand from_fields(nb::handle array, const ndarray_fields& fields, dtype type) {
  dims shape;
  dims strides;
  for (int axis = 0; axis < fields.rank; ++axis) {
    shape.push_back(fields.shape[axis]);
    strides.push_back(fields.strides[axis]);
  }
  const auto flags = static_cast<unsigned>(fields.flags);
  return {.view = host_view(fields.data, layout{type, shape, strides}),
          .owner = nb::borrow(array),
          .read_only = (flags & (is_writable_flag | warns_on_write_flag)) != is_writable_flag};
}

}  // namespace

std::optional<operand> take_ndarray(nb::handle array) {
  constexpr std::size_t most_known = 32;
  static auto* const known = new std::vector<known_descriptor>;
  const nb::handle kind = array.type();
  const auto* const fields = reinterpret_cast<const ndarray_fields*>(array.ptr());
  for (const known_descriptor& next : *known) {
    if (next.array_type == kind.ptr() && next.descriptor == fields->descriptor)
      return from_fields(array, *fields, next.type);
  }
  std::optional<operand> taken = take_buffer(array);
  if (taken && known->size() < most_known &&
      kind.is(nb::module_::import_("numpy").attr("ndarray")) &&
      nb::cast<int>(nb::handle{fields->descriptor}.attr("isbuiltin")) == 1) {
    known->push_back({kind.inc_ref().ptr(), nb::handle{fields->descriptor}.inc_ref().ptr(),
                      taken->view.dtype()});
    return from_fields(array, *fields, taken->view.dtype());
  }
  return taken;
}

}  // namespace restride::python
