#include "operand.hpp"

#include <unordered_map>

#include <restride/cuda/interop.hpp>

#include "arguments.hpp"
#include "protocols.hpp"
#include "queues.hpp"

namespace restride::python {
namespace {

const dlpack::exchange_api* exchange_api_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* api = static_cast<dlpack::exchange_api*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (api != nullptr && api->abi.major != dlpack::supported.major) api = api->older;
  return api != nullptr && api->describe != nullptr ? api : nullptr;
}

const library& library_of(nb::handle type) {
  static auto* const known = new std::unordered_map<PyObject*, library>;
  if (const auto found = known->find(type.ptr()); found != known->end()) return found->second;
  nb::object adapter = package_attribute("_libraries", "library_of")(type);
  const auto kind = static_cast<library_kind>(nb::cast<int>(adapter.attr("kind")));
  library entry{kind, std::move(adapter), exchange_api_of(type)};
  // The reference keeps another type from taking this one's address.
  return known->emplace(type.inc_ref().ptr(), std::move(entry)).first->second;
}

bool is_true(nb::handle object, nb::handle method) {
  const nb::object answer = nb::steal(PyObject_CallMethodNoArgs(object.ptr(), method.ptr()));
  if (!answer.is_valid()) throw nb::python_error{};
  return answer.ptr() == Py_True;
}

operand take_exchanged(const argument& role, nb::handle array, const library& from) {
  dlpack::tensor tensor{};
  if (from.exchange->describe(array.ptr(), &tensor) != 0) {
    nb::python_error cause;
    nb::raise_from(cause, PyExc_TypeError, "%s",
                   role.says("is not a strided array in memory").c_str());
  }
  return {.view = view_of(role, tensor), .owner = nb::borrow(array)};
}

/// The exchange API hands over the memory whatever PyTorch means by it, so that is checked here.
operand take_tensor(const argument& role, nb::handle tensor, const library& from) {
  static const nb::handle requires_grad = interned("requires_grad");
  static const nb::handle is_conj = interned("is_conj");
  static const nb::handle is_neg = interned("is_neg");
  if (nb::getattr(tensor, requires_grad).ptr() == Py_True) {
    throw argument_error{
        role.says("requires a gradient, which restride does not record; pass its .detach()")};
  }
  operand result = from.exchange != nullptr
                       ? take_exchanged(role, tensor, from)
                       : take_capsule(role, from.adapter.attr("capsule")(tensor));
  result.has_unknown_stream = false;
  if ((result.view.dtype().is_complex() && is_true(tensor, is_conj)) || is_true(tensor, is_neg)) {
    throw argument_error{
        role.says("is conjugated or negated lazily; pass its .resolve_conj().resolve_neg()")};
  }
  return result;
}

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
                 .read_only = nb::cast<bool>(said[4])};
  if (!stream.is_none()) {
    result.home = borrow_queue(to_integer(role, stream), result.view.device(), array);
  }
  return result;
}

operand take_unknown(const argument& role, nb::handle array, const library& from) {
  if (from.exchange != nullptr) return take_exchanged(role, array, from);
  if (PyCapsule_CheckExact(array.ptr())) return take_capsule(role, array);
  // This one names the producer's stream, so that the producer can be made to wait.
  if (nb::hasattr(array, "__cuda_array_interface__")) return take_described(role, array, from);
  if (nb::hasattr(array, "__dlpack__")) return take_dlpack(role, array);
  if (auto buffer = take_buffer(array)) return *std::move(buffer);
  return take_described(role, array, from);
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
      if (auto buffer = take_buffer(array); buffer && !is_scalar_as_bytes(array, buffer->view))
        return *std::move(buffer);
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

}  // namespace

std::string argument::says(std::string_view problem) const {
  return std::string{operation}.append(": ").append(name).append(" ").append(problem);
}

nb::object package_attribute(const char* module, const char* name) {
  return nb::module_::import_((std::string{"restride."} + module).c_str()).attr(name);
}

const library& own_library() {
  static const auto* const own = new library{library_kind::own, nb::none()};
  return *own;
}

operand take(const argument& role, nb::handle array) {
  static const nb::handle view_type = nb::type<operand>();
  if (PyObject_TypeCheck(array.ptr(), reinterpret_cast<PyTypeObject*>(view_type.ptr()))) {
    return nb::cast<const operand&>(array);
  }
  const library& from = library_of(array.type());
  operand result = take_foreign(role, array, from);
  result.from = &from;
  result.origin = nb::borrow(array);
  if (result.view.dtype().is_opaque() && nb::hasattr(array, "dtype")) {
    result.opaque_type = array.attr("dtype");
  }
  return result;
}

operand take_writable(const argument& role, nb::handle array) {
  operand result = take(role, array);
  if (result.read_only) throw argument_error{role.says("is read-only")};
  return result;
}

std::optional<operand> new_tensor_like(const operand& like, const dims& shape) {
  static const nb::handle new_empty = interned("new_empty");
  const library& from = *like.from;
  if (from.kind != library_kind::torch || from.exchange == nullptr || like.is_retyped) return {};
  nb::object tensor = nb::steal(
      PyObject_CallMethodOneArg(like.origin.ptr(), new_empty.ptr(), to_tuple(shape).ptr()));
  if (!tensor.is_valid()) {
    PyErr_Clear();
    return {};
  }
  operand result = take_exchanged({"copy", "out"}, tensor, from);
  result.from = &from;
  result.origin = std::move(tensor);
  result.opaque_type = like.opaque_type;
  return result;
}

operand lasting(operand array) {
  // A tensor can be given other memory in place. Its alias keeps what it has now.
  if (array.from->kind == library_kind::torch && array.owner.is(array.origin)) {
    array.origin = array.origin.attr("detach")();
    array.owner = array.origin;
  }
  return array;
}

void require_same_opaque_type(std::string_view operation, const operand& source,
                              const operand& destination) {
  const nb::object& from = source.opaque_type;
  const nb::object& to = destination.opaque_type;
  if (!from.is_valid() || !to.is_valid() || from.equal(to)) return;
  throw type_error{std::string{operation} + ": there is no conversion from " +
                   nb::str(from).c_str() + " to " + nb::str(to).c_str()};
}

}  // namespace restride::python
