#include "results.hpp"

#include <array>

#include "arguments.hpp"
#include "exit_gate.hpp"
#include "libraries.hpp"
#include "tensors.hpp"

namespace restride::python {
namespace {

/// It may wait for the device, which may wait for Python code.
void free_array(void* unused) noexcept {
  const call_scope inside;
  const nb::gil_scoped_release released;
  delete static_cast<any_array*>(unused);
}

dtype result_type(std::string_view operation, const operand& source, nb::handle type,
                  const copy_options& options) {
  if (!type.is_none()) return to_dtype({operation, "dtype"}, type);
  const dtype kept = source.view.dtype();
  if (!loses_fractions(kept, options)) return kept;
  throw type_error{
      std::string{operation} + ": the scale or bias gives fractions, which " + kept.name() +
      " would round away. Name the result's type: dtype='float32' keeps them, and dtype='" +
      kept.name() + "' rounds"};
}

}  // namespace

owned_operand allocate(const queue_ptr& home, dtype type, const dims& shape, allocation how) {
  std::unique_ptr<any_array> elements;
  {
    const nb::gil_scoped_release released;
    elements = std::make_unique<any_array>(home->stream, type, shape, how);
  }
  const any_view view = elements->view();
  nb::capsule owner{elements.release(), free_array};
  return {{.view = view, .from = &own_library(), .home = home, .owner = std::move(owner)}};
}

operand duplicate(const operand& source, device where) {
  const any_view& from = source.view;
  operand result = allocate(default_queue(where), from.dtype(), from.shape(), uninitialized);
  const std::array uses{use{&result, access::create}, use{&source, access::read}};
  submission{"copy", uses}.run([&](const stream& s) { copy(s, from, result.view); });
  return result;
}

destination::destination(std::string_view operation, nb::handle out, const operand& source,
                         const dims& shape, nb::handle type, const copy_options& options,
                         nb::handle stream)
    : is_new_{out.is_none()},
      object_{nb::borrow(out)},
      like_{source.origin},
      array_{is_new_ ? create(operation, source, shape,
                              result_type(operation, source, type, options), stream)
                     : take_writable({operation, "out"}, out)} {
  if (!is_new_) require_same_opaque_type(operation, source, array_);
  if (type.is_none()) return;
  if (array_.opaque_type.is_valid() && !PyUnicode_Check(type.ptr()) &&
      !array_.opaque_type.equal(type)) {
    throw type_error{std::string{operation} + ": there is no conversion to " +
                     nb::str(type).c_str()};
  }
  if (is_new_) {
    if (!array_.opaque_type.is_valid()) array_.opaque_type = to_opaque_type(view().dtype(), type);
    return;
  }
  const dtype asked = to_dtype({operation, "dtype"}, type);
  if (asked != view().dtype()) {
    throw type_error{std::string{operation} + ": dtype is " + asked.name() + ", but out is " +
                     view().dtype().name()};
  }
}

operand destination::create(std::string_view operation, const operand& source, const dims& shape,
                            dtype type, nb::handle stream) {
  if (auto tensor = type == source.view.dtype() ? new_tensor_like(source, shape) : std::nullopt) {
    object_ = tensor->origin;
    return *std::move(tensor);
  }
  const library& from = *source.from;
  const device where = source.view.device();
  const bool keeps_opaque_type = type == source.view.dtype() && source.opaque_type.is_valid();
  if (from.kind != library_kind::own) {
    static const nb::handle empty = interned("empty");
    object_ = from.adapter.attr(empty)(
        source.origin, to_tuple(shape),
        keeps_opaque_type ? source.opaque_type : nb::object{to_str(type.name())});
    if (from.kind == library_kind::jax || object_.is_none()) adopter_ = &from;
  }
  if (!object_.is_none()) {
    operand array = take({operation, "out"}, object_);
    // Nobody else has seen it yet, and its adopter is made to wait.
    array.read_only = false;
    array.has_unknown_stream = false;
    return array;
  }
  queue_ptr home = stream.is_none() ? source.home : to_queue(operation, stream, where);
  // A borrowed stream may be destroyed before the array is.
  if (!home || home->is_borrowed || home->stream.device() != where) home = default_queue(where);
  operand array = allocate(home, type, shape, uninitialized);
  if (keeps_opaque_type) array.opaque_type = source.opaque_type;
  return array;
}

nb::object destination::result() const {
  if (adopter_ == nullptr && !object_.is_none()) return object_;
  nb::object array = nb::cast(owned_operand{array_});
  return adopter_ == nullptr ? array : adopter_->adapter.attr("adopt")(like_, array);
}

}  // namespace restride::python
