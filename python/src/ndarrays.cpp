// NumPy takes longer to export a buffer than restride does to copy a small array. So each type is
// learnt from one buffer, and later arrays are read from the fields that NumPy's C interface fixes.

#include "ndarrays.hpp"

#include <algorithm>
#include <vector>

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

std::vector<known_descriptor>& known_descriptors() {
  static auto* const known = new std::vector<known_descriptor>;
  return *known;
}

const ndarray_fields& fields_of(nb::handle array) {
  return *reinterpret_cast<const ndarray_fields*>(array.ptr());
}

}  // namespace

std::optional<dtype> known_type_of(nb::handle array) {
  for (const known_descriptor& next : known_descriptors()) {
    if (next.array_type == array.type().ptr() && next.descriptor == fields_of(array).descriptor)
      return next.type;
  }
  return {};
}

bool learn_type_of(nb::handle array, dtype type) {
  constexpr std::size_t most_known = 32;
  const nb::handle kind = array.type();
  if (known_descriptors().size() >= most_known ||
      !kind.is(nb::module_::import_("numpy").attr("ndarray")))
    return false;
  const nb::handle descriptor = fields_of(array).descriptor;
  if (nb::cast<int>(descriptor.attr("isbuiltin")) != 1) return false;
  known_descriptors().push_back({kind.inc_ref().ptr(), descriptor.inc_ref().ptr(), type});
  return true;
}

operand take_ndarray(nb::handle array, dtype type) {
  const ndarray_fields& fields = fields_of(array);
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

}  // namespace restride::python
