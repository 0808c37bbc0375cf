#include "tensors.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "arguments.hpp"
#include "libraries.hpp"
#include "protocols.hpp"
#include "queues.hpp"

namespace restride::python {
namespace {

nb::object call_method(nb::handle object, nb::handle method) {
  PyObject* const self = object.ptr();
  nb::object answer = nb::steal(PyObject_VectorcallMethod(method.ptr(), &self, 1, nullptr));
  if (!answer.is_valid()) throw nb::python_error{};
  return answer;
}

bool says_yes(nb::handle question) {
  const nb::object answer = nb::steal(PyObject_CallNoArgs(question.ptr()));
  if (!answer.is_valid()) throw nb::python_error{};
  return PyObject_IsTrue(answer.ptr()) != 0;
}

/// Autograd cannot see restride's work, so it would lose the gradient or the tangent.
void refuse_if_differentiated(const argument& role, nb::handle tensor, const library& from) {
  static const nb::handle requires_grad = interned("requires_grad");
  if ((nb::getattr(tensor, requires_grad).ptr() == Py_True && is_grad_enabled(from)) ||
      may_have_tangents(from)) {
    from.adapter.attr("refuse_if_differentiated")(tensor, role.says("").c_str());
  }
}

const void* address_in(nb::handle storage) {
  static const nb::handle data_ptr = interned("data_ptr");
  return PyLong_AsVoidPtr(call_method(storage, data_ptr).ptr());
}

bool lies_in_storage(const operand& tensor) {
  static const nb::handle nbytes = interned("nbytes");
  return lies_within(tensor.view, tensor.anchor,
                     nb::cast<std::int64_t>(call_method(tensor.storage, nbytes)));
}

/// PyTorch hands over an address whatever it means by the tensor, and whether or not memory is
/// there.
operand describe_tensor(const argument& role, nb::handle tensor, const library& from) {
  static const nb::handle untyped_storage = interned("untyped_storage");
  try {
    const auto describe = [&]() -> operand {
      if (from.exchange == nullptr) return take_capsule(role, from.adapter.attr("capsule")(tensor));
      dlpack::tensor described{};
      if (from.exchange->describe(tensor.ptr(), &described) != 0) throw nb::python_error{};
      return {.view = view_of(role, described, trust::full), .owner = nb::borrow(tensor)};
    };
    operand result = describe();
    result.has_unknown_stream = false;
    result.storage = call_method(tensor, untyped_storage);
    result.anchor = address_in(result.storage);
    return result;
  } catch (nb::python_error& cause) {
    if (!cause.matches(PyExc_Exception)) throw;
    nb::raise_from(
        cause, PyExc_TypeError, "%s",
        role.says("is not a strided array in memory, but perhaps a sparse or meta tensor").c_str());
  }
}

/// By the function that PyTorch's compiled code calls, which takes half the time of `new_empty`.
/// It makes plain tensors on the current device. Null if that will not do, or if it raised.
PyObject* quick_empty(const operand& like, const dims& shape) {
  static const nb::handle dtype_name = interned("dtype");
  static const nb::handle tools = nb::getattr(like.from->adapter, "allocators")().release();
  const auto tool = [](int index) { return nb::handle{PyTuple_GetItem(tools.ptr(), index)}; };
  const device where = like.view.device();
  if (!like.origin.type().is(tool(0)) ||
      (!where.is_cpu() && nb::cast<int>(tool(3)()) != where.index()))
    return nullptr;
  dims strides = shape;
  std::int64_t count = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = count;
    if (__builtin_mul_overflow(count, shape[axis], &count) || count <= 0) return nullptr;
  }
  return PyObject_CallFunctionObjArgs(tool(where.is_cpu() ? 1 : 2).ptr(), to_tuple(shape).ptr(),
                                      to_tuple(strides).ptr(),
                                      nb::getattr(like.origin, dtype_name).ptr(), nullptr);
}

struct recorded_use {
  nb::object storage;  ///< A weak reference.
  const void* data = nullptr;
};

/// The one entry that may hold a use of this address.
recorded_use& entry_for(const void* data) {
  constexpr int index_bits = 12;
  static auto* const recent = new std::array<recorded_use, 1 << index_bits>;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  return (*recent)[address * 0x9e3779b97f4a7c15U >> (64 - index_bits)];
}

}  // namespace

bool is_grad_enabled(const library& torch) {
  static const nb::handle question = nb::getattr(torch.adapter, "is_grad_enabled").release();
  return says_yes(question);
}

bool may_have_tangents(const library& torch) {
  static const nb::handle current_level = interned("_current_level");
  static const nb::handle forward_ad = nb::getattr(torch.adapter, "forward_ad").release();
  return PyLong_AsLong(nb::getattr(forward_ad, current_level).ptr()) >= 0;
}

bool may_record_operations(const library& torch) {
  static const nb::handle mode_tests = nb::getattr(torch.adapter, "mode_tests").release();
  const auto tests = nb::borrow<nb::tuple>(mode_tests);
  return std::any_of(tests.begin(), tests.end(), says_yes);
}

void refuse_if_lazy(const argument& role, nb::handle tensor, dtype type) {
  static const nb::handle is_conj = interned("is_conj");
  static const nb::handle is_neg = interned("is_neg");
  if (((type.is_complex() || type.is_opaque()) && call_method(tensor, is_conj).ptr() == Py_True) ||
      call_method(tensor, is_neg).ptr() == Py_True) {
    throw argument_error{role.says(
        "is conjugated or negated lazily; as a source, pass its .resolve_conj().resolve_neg()")};
  }
}

operand take_tensor(const argument& role, nb::handle tensor, const library& from) {
  refuse_if_differentiated(role, tensor, from);
  operand result = describe_tensor(role, tensor, from);
  if (!lies_in_storage(result)) {
    throw argument_error{
        role.says("has elements outside its storage, which has no memory or was cut short")};
  }
  refuse_if_lazy(role, tensor, result.view.dtype());
  return result;
}

std::optional<operand> look_at_tensor(const argument& role, nb::handle tensor,
                                      const library& torch) {
  dlpack::tensor described{};
  if (torch.exchange == nullptr || torch.exchange->describe(tensor.ptr(), &described) != 0) {
    PyErr_Clear();
    return {};
  }
  operand result{.view = view_of(role, described, trust::full),
                 .from = &own_library(),
                 .origin = nb::borrow(tensor)};
  refuse_if_lazy(role, tensor, result.view.dtype());
  if (result.view.dtype().is_opaque()) result.opaque_type = tensor.attr("dtype");
  return result;
}

std::optional<operand> new_tensor_like(const operand& like, const dims& shape) {
  const library& from = *like.from;
  if (from.kind != library_kind::torch || from.exchange == nullptr || like.is_retyped) return {};
  nb::object tensor = nb::steal(quick_empty(like, shape));
  dlpack::tensor described{};
  if (!tensor.is_valid() || from.exchange->describe(tensor.ptr(), &described) != 0) {
    PyErr_Clear();
    return {};
  }
  return operand{.view = view_of({"copy", "out"}, described, trust::full),
                 .from = &from,
                 .origin = tensor,
                 .owner = tensor,
                 .opaque_type = like.opaque_type};
}

void refuse_if_traced(std::string_view operation, const library& torch) {
  if (may_record_operations(torch)) torch.adapter.attr("refuse_if_traced")(to_str(operation));
}

void require_same_storage(const argument& role, const operand& tensor) {
  if (tensor.view.size() == 0) return;
  if (address_in(tensor.storage) != tensor.anchor || !lies_in_storage(tensor))
    throw has_moved(role);
}

void mark_tensor_written(const operand& tensor) {
  static const nb::handle method = interned("mark_written");
  tensor.from->adapter.attr(method)(nb::make_tuple(tensor.origin));
}

void record_tensor_use(const operand& tensor, const queue& stream) {
  static const nb::handle record_stream = interned("record_stream");
  // The allocator remembers a stream until the memory is freed. Small copies on the default stream
  // cannot afford to tell it again.
  if (handle_of(stream) == legacy_stream_handle) {
    recorded_use& last = entry_for(tensor.anchor);
    if (last.data == tensor.anchor && last.storage.is_valid() && last.storage().is(tensor.storage))
      return;
    last = {nb::weakref{tensor.storage}, tensor.anchor};
  }
  tensor.origin.attr(record_stream)(stream.keeper);
}

}  // namespace restride::python
