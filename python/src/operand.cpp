#include "operand.hpp"

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"
#include "libraries.hpp"
#include "ndarrays.hpp"
#include "protocols.hpp"
#include "queues.hpp"
#include "sliced.hpp"
#include "tensors.hpp"

namespace restride::python {
namespace {

/// From a `Description` of _libraries.py.
operand take_described(const argument& role, nb::handle array, const library& from) {
  static const nb::handle describe = interned("describe");
  const nb::object said = from.adapter.attr(describe)(array, role.says("").c_str());
  auto* data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(said[0]));
  const dtype type = to_dtype(role, said[1]);
  const dims shape = to_dims(role, said[2]);
  const nb::object strides = said[3];
  const layout elements =
      strides.is_none() ? layout{type, shape} : layout{type, shape, to_dims(role, strides)};
  const nb::object device_name = said[5];
  const nb::object stream = said[6];
  std::optional<device> where;
  if (!device_name.is_none()) where = to_device(device_name);
  operand result{.view = where && where->is_cpu() ? host_view(data, elements)
                                                  : cuda::borrow_view(data, elements, where),
                 .owner = nb::borrow(array),
                 .read_only = nb::cast<bool>(said[4]) || nb::cast<bool>(said[7]),
                 .hides_fields = nb::cast<bool>(said[7])};
  if (!stream.is_none()) {
    result.home = borrow_queue(to_integer(role, stream), result.view.device(), array);
  }
  return result;
}

bool names_its_stream(nb::handle array) {
  const nb::object interface = nb::getattr(array, "__cuda_array_interface__", nb::none());
  return !interface.is_none() && !interface.attr("get")("stream").is_none();
}

operand take_unknown(const argument& role, nb::handle array, const library& from) {
  if (PyCapsule_CheckExact(array.ptr())) return take_capsule(role, array);
  // Naming the producer's stream lets each side wait for the other. With DLPack only restride
  // waits, and otherwise neither does.
  if (names_its_stream(array)) return take_described(role, array, from);
  if (nb::hasattr(array, "__dlpack__")) return take_dlpack(role, array);
  if (!nb::hasattr(array, "__cuda_array_interface__")) {
    if (auto buffer = take_buffer(array)) return *std::move(buffer);
  }
  operand result = take_described(role, array, from);
  result.has_unknown_stream = true;
  return result;
}

/// NumPy's scalar dates, durations and byte strings offer a buffer of plain bytes.
bool is_scalar_as_bytes(nb::handle array, const any_view& buffer) {
  static const nb::handle ndim = interned("ndim");
  return buffer.dtype() == dtype::uint8 && buffer.rank() == 1 &&
         nb::cast<int>(array.attr(ndim)) == 0;
}

operand take_foreign(const argument& role, nb::handle array, const library& from) {
  switch (from.kind) {
    case library_kind::torch:
      return take_tensor(role, array, from);
    case library_kind::numpy:
      if (const std::optional<dtype> type = known_type_of(array)) return take_ndarray(array, *type);
      if (auto buffer = take_buffer(array); buffer && !is_scalar_as_bytes(array, buffer->view)) {
        if (learn_type_of(array, buffer->view.dtype()))
          return take_ndarray(array, buffer->view.dtype());
        return *std::move(buffer);
      }
      [[fallthrough]];
    case library_kind::cupy:
      return take_described(role, array, from);
    case library_kind::jax: {
      operand result = take_dlpack(role, array);
      result.read_only = true;
      return result;
    }
    default:
      return take_unknown(role, array, from);
  }
}

/// An operand is large, so this makes it in its final place.
operand take_with_origin(const argument& role, nb::handle array, const library& from) {
  operand result = take_foreign(role, array, from);
  result.from = &from;
  result.origin = nb::borrow(array);
  if (!result.storage.is_valid()) result.anchor = result.view.data();
  if (result.view.dtype().is_opaque() && nb::hasattr(array, "dtype")) {
    result.opaque_type = array.attr("dtype");
  }
  return result;
}

bool is_view(nb::handle array) {
  static const nb::handle view_type = nb::type<operand>();
  return PyObject_TypeCheck(array.ptr(), reinterpret_cast<PyTypeObject*>(view_type.ptr())) != 0;
}

}  // namespace

std::string argument::says(std::string_view problem) const {
  return std::string{operation}.append(": ").append(name).append(" ").append(problem);
}

nb::object package_attribute(const char* module, const char* name) {
  return nb::module_::import_((std::string{"restride."} + module).c_str()).attr(name);
}

operand take(const argument& role, nb::handle array, snapshot policy) {
  if (is_view(array)) {
    operand kept = nb::cast<const operand&>(array);
    if (kept.sliced && policy == snapshot::allowed) return read_whole(kept);
    if (kept.sliced) {
      throw type_error{role.says(
          "can only be sliced, so this call would reach only a copy of its elements; use copy")};
    }
    refresh(role, kept);
    return kept;
  }
  const library& from = library_of(array.type());
  try {
    return take_with_origin(role, array, from);
  } catch (const nb::python_error& problem) {
    const bool may_convert = from.kind == library_kind::numpy || from.kind == library_kind::other;
    if (!may_convert || !problem.matches(PyExc_TypeError)) throw;
    static constinit package_function as_plain_array{"_foreign", "as_plain_array"};
    const nb::object plain =
        as_plain_array(array, policy == snapshot::refused, role.says("").c_str());
    if (plain.is_none()) throw;
    operand converted = take(role, plain, policy);
    converted.read_only = converted.read_only || policy == snapshot::allowed;
    return converted;
  }
}

operand take_writable(const argument& role, nb::handle array) {
  operand result = take(role, array, snapshot::refused);
  if (result.hides_fields) {
    throw argument_error{
        role.says("shows only some fields of its records, and the others would be overwritten; "
                  "pass one field at a time")};
  }
  if (result.read_only) throw argument_error{role.says("is read-only")};
  return result;
}

operand take_unread(const argument& role, nb::handle array, bool is_written) {
  std::optional<operand> sliced;
  if (is_view(array)) {
    if (const auto& kept = nb::cast<const operand&>(array); kept.sliced) sliced = kept;
  } else if (library_of(array.type()).kind == library_kind::other) {
    sliced = take_sliced(role, array);
  }
  if (!sliced) return is_written ? take_writable(role, array) : take(role, array);
  if (is_written && sliced->read_only) throw argument_error{role.says("is read-only")};
  return *std::move(sliced);
}

operand lasting(operand array) {
  // A tensor can be given other memory in place. Its alias keeps what it has now.
  if (array.from->kind == library_kind::torch && array.owner.is(array.origin)) {
    array.origin = array.origin.attr("detach")();
    array.owner = array.origin;
  }
  return array;
}

void refresh(const argument& role, operand& kept) {
  const library_kind kind = kept.from->kind;
  if (kind == library_kind::torch) return require_same_storage(role, kept);
  if (kind != library_kind::numpy && kind != library_kind::other) return;
  // A capsule keeps its memory in place. Asking for another makes restride wait for the producer.
  const bool is_held = PyCapsule_CheckExact(kept.owner.ptr());
  if (is_held && (kept.view.device().is_cpu() || PyCapsule_CheckExact(kept.origin.ptr()))) return;
  const operand now = take_foreign(role, kept.origin, *kept.from);
  kept.home = now.home;
  if (is_held || kept.view.size() == 0) return;
  const byte_range reach = now.view.layout().footprint();
  if (now.view.data() != kept.anchor ||
      !lies_within(kept.view, static_cast<const std::byte*>(kept.anchor) + reach.begin,
                   reach.end - reach.begin)) {
    throw has_moved(role);
  }
}

bool lies_within(const any_view& elements, const void* first, std::int64_t bytes) {
  const byte_range reach = elements.layout().footprint();
  const std::int64_t offset =
      reinterpret_cast<std::intptr_t>(elements.data()) - reinterpret_cast<std::intptr_t>(first);
  return elements.size() == 0 ||
         (first != nullptr && offset + reach.begin >= 0 && offset + reach.end <= bytes);
}

argument_error has_moved(const argument& role) {
  return argument_error{
      role.says("has had its memory moved, cut short or freed since the view or plan was made; "
                "make that again")};
}

std::string name_of_opaque_type(nb::handle type) {
  return nb::cast<nb::str>(nb::str(type).attr("removeprefix")("torch.")).c_str();
}

void require_same_opaque_type(std::string_view operation, const operand& source,
                              const operand& destination) {
  const nb::object& from = source.opaque_type;
  const nb::object& to = destination.opaque_type;
  if (!from.is_valid() || !to.is_valid()) return;
  // A file's type is only a name.
  const bool is_named = PyUnicode_Check(from.ptr()) || PyUnicode_Check(to.ptr());
  if (is_named ? name_of_opaque_type(from) == name_of_opaque_type(to) : from.equal(to)) return;
  throw type_error{std::string{operation} + ": there is no conversion from " +
                   nb::str(from).c_str() + " to " + nb::str(to).c_str()};
}

}  // namespace restride::python
