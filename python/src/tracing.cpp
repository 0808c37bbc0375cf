#include "tracing.hpp"

#include <algorithm>

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "libraries.hpp"
#include "tensors.hpp"

namespace restride::python {
namespace {

thread_local bool runs_compiled_graph = false;

bool is_plain_number(nb::handle value) {
  if (is_sequence(value)) return std::all_of(value.begin(), value.end(), is_plain_number);
  return value.is_none() || PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()) ||
         PyObject_CheckBuffer(value.ptr()) != 0;
}

/// A quick test, which never says less than is so.
follower possible_follower(nb::handle array, const library& torch, bool has_gradients) {
  static const nb::handle requires_grad = interned("requires_grad");
  static const nb::handle is_meta = interned("is_meta");
  static const nb::handle plain_types = nb::getattr(torch.adapter, "plain_types").release();
  const auto is_of = [&](int plain) {
    return array.type().is(PyTuple_GetItem(plain_types.ptr(), plain));
  };
  if (!is_of(0) && !is_of(1)) return is_tensor(array) ? follower::any : follower::none;
  if (nb::getattr(array, is_meta).ptr() == Py_True) return follower::any;
  return has_gradients && nb::getattr(array, requires_grad).ptr() == Py_True ? follower::autograd
                                                                             : follower::none;
}

nb::object call_in_compiled_graph(nb::handle function, const nb::args& arguments,
                                  const nb::kwargs& keywords) {
  struct scope {
    bool was_inside = std::exchange(runs_compiled_graph, true);
    ~scope() { runs_compiled_graph = was_inside; }
  } const inside;
  return function(*arguments, **keywords);
}

}  // namespace

bool is_tensor(nb::handle value) {
  const library* const torch = imported_library(library_kind::torch);
  if (torch == nullptr) return false;
  static const nb::handle type =
      nb::object{nb::getattr(torch->adapter, "plain_types")[0]}.release();
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

bool leads_with_tensor(nb::handle arrays) {
  if (!PyTuple_CheckExact(arrays.ptr())) return is_tensor(arrays);
  return nb::len(arrays) != 0 && is_tensor(PyTuple_GetItem(arrays.ptr(), 0));
}

follower follower_of_tensors(nb::handle arrays, nb::handle out) {
  const bool are_several = PyTuple_CheckExact(arrays.ptr());
  const library& torch = *imported_library(library_kind::torch);
  const bool has_gradients = is_grad_enabled(torch);
  follower found =
      may_record_operations(torch) || may_have_tangents(torch) ? follower::any : follower::none;
  const auto add = [&](nb::handle array) {
    found = std::max(found, possible_follower(array, torch, has_gradients));
  };
  are_several ? void(std::for_each(arrays.begin(), arrays.end(), add)) : add(arrays);
  add(out);
  if (found != follower::any) return found;
  return nb::cast<bool>(torch.adapter.attr("is_followed")(
             are_several ? nb::borrow(arrays) : nb::make_tuple(arrays), out))
             ? follower::any
             : follower::none;
}

follower follower_of(nb::handle arrays, nb::handle out) {
  return leads_with_tensor(arrays) ? follower_of_tensors(arrays, out) : follower::none;
}

bool is_in_compiled_graph() {
  return runs_compiled_graph;
}

std::optional<std::int64_t> hint_of_symbol(nb::handle value) {
  const library* const torch =
      PyLong_Check(value.ptr()) ? nullptr : imported_library(library_kind::torch);
  if (torch == nullptr) return std::nullopt;
  static const nb::handle type = nb::getattr(torch->adapter, "symbol_type").release();
  if (!value.type().is(type)) return std::nullopt;
  return nb::cast<std::int64_t>(torch->adapter.attr("hint_of")(value));
}

late_numbers::late_numbers(nb::handle given) {
  if (is_plain_number(given)) return;
  for (const library_kind kind : {library_kind::torch, library_kind::cupy}) {
    from_ = imported_library(kind);
    if (from_ == nullptr ||
        !nb::cast<bool>(from_->adapter.attr("has_late_numbers")(given, runs_compiled_graph)))
      continue;
    given_ = nb::borrow(given);
    ones_ = from_->adapter.attr("ones_like")(given);
    return;
  }
}

operand late_numbers::take(const argument& role) const {
  const operand array = python::take(role, from_->adapter.attr("as_array")(given_));
  return array.with(array.view.reshape({-1}));
}

void refuse_in_capture(const argument& role, nb::handle given) {
  if (is_plain_number(given)) return;
  for (const library_kind kind : {library_kind::torch, library_kind::cupy}) {
    const library* const from = imported_library(kind);
    if (from != nullptr && nb::cast<bool>(from->adapter.attr("has_captured_numbers")(given)))
      throw unsupported_error{
          role.says("is on a GPU, where the host cannot read it while a graph is being captured")};
  }
}

// Each storage gets an address far from the others', so that overlaps are those of the tensors.
operand stand_ins::place(device where, const layout& elements, std::uintptr_t storage,
                         std::int64_t offset) {
  constexpr int spacing_bits = 42;
  std::uintptr_t address = ++count_ << spacing_bits;
  if (storage != 0) address = addresses_.try_emplace(storage, address).first->second;
  return {.view = detail::make_view<any_view>(
              {where, reinterpret_cast<void*>(address), false, offset}, elements),
          .from = &own_library()};
}

operand stand_ins::make(device where, dtype type, const dims& shape) {
  return place(where, {type, shape}, 0, 0);
}

// From an `Outline` of _torch/adapter.py.
operand stand_ins::of_tensor(const argument& role, nb::handle tensor) {
  const library& torch = *imported_library(library_kind::torch);
  if (by_ == follower::autograd) {
    if (std::optional<operand> real = look_at_tensor(role, tensor, torch)) return *std::move(real);
  }
  const nb::object said = torch.adapter.attr("outline")(tensor, role.says("").c_str());
  const dtype type = to_dtype(role, tensor.attr("dtype"));
  const int index = nb::cast<int>(said[4]);
  // A tracer may pretend to have a GPU.
  const bool is_on_gpu = index >= 0 && device::why_absent(device_kind::cuda).empty();
  operand result = place(is_on_gpu ? device{device_kind::cuda, index} : device::cpu(),
                         {type, to_dims(role, said[0]), to_dims(role, said[1])},
                         nb::cast<std::uintptr_t>(said[2]), nb::cast<std::int64_t>(said[3]));
  refuse_if_lazy(role, tensor, type);
  result.origin = nb::borrow(tensor);
  if (type.is_opaque()) result.opaque_type = tensor.attr("dtype");
  return result;
}

void bind_tracing(nb::module_& module) {
  module.def("call_in_compiled_graph", call_in_compiled_graph, gated{});
}

}  // namespace restride::python
