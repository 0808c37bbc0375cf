#include "results.hpp"

#include <algorithm>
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

}  // namespace

dtype result_type(const result_request& request, dtype kept) {
  const std::string_view operation = request.operation;
  if (!request.type.is_none()) return to_dtype({operation, request.type_name}, request.type);
  if (!needs_result_type(kept, request.options)) return kept;
  throw type_error{
      std::string{operation} + ": " + kept.name() +
      " would round and saturate the results of scale, bias, mean or std. Name the result's type: "
      "dtype='float32' keeps them, and dtype='" +
      kept.name() + "' rounds and saturates"};
}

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

destination::destination(const result_request& request, const operand& source, const dims& shape,
                         reach able)
    : request_{request},
      is_new_{request.out.is_none()},
      object_{nb::borrow(request.out)},
      like_{source.origin},
      array_{is_new_ ? create(source, shape, result_type(request, source.view.dtype()))
                     : request.take_out()} {
  const std::string_view operation = request.operation;
  const nb::handle type = request.type;
  if (!is_new_) require_same_opaque_type(operation, source, array_);
  // NumPy and restride ask for them when they allocate.
  if (is_new_ && request.rehearsal == nullptr && array_.from->kind == library_kind::torch &&
      view().device().is_cpu() && source.view.device().is_cpu())
    detail::prefer_huge_pages(view().data(), view().size_bytes());
  if (!request.where.is_none()) {
    const device wanted = to_device(request.where);
    if (wanted != view().device()) {
      throw device_error{std::string{operation} + ": device is " + wanted.to_string() +
                         ", but out is on " + view().device().to_string()};
    }
    const bool is_between_gpus =
        wanted != source.view.device() && !wanted.is_cpu() && !source.view.device().is_cpu();
    if (is_new_ && able == reach::across_bus && is_between_gpus) {
      temporary_ =
          request.rehearsal != nullptr
              ? request.rehearsal->make(source.view.device(), view().dtype(), shape)
              : allocate(default_queue(source.view.device()), view().dtype(), shape, uninitialized);
    }
  }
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
  const argument role{operation, request.type_name};
  if (const dtype asked = to_dtype(role, type); asked != view().dtype()) {
    throw type_error{role.says("is " + asked.name() + ", but " + std::string{request.out_name} +
                               " is " + view().dtype().name())};
  }
}

operand destination::create(const operand& source, const dims& shape, dtype type) {
  const std::string_view operation = request_.operation;
  const nb::handle stream = request_.how.stream;
  const device where = request_.where.is_none() ? source.view.device() : to_device(request_.where);
  const bool keeps_opaque_type = type == source.view.dtype() && source.opaque_type.is_valid();
  if (request_.rehearsal != nullptr) {
    operand array = request_.rehearsal->make(where, type, shape);
    if (keeps_opaque_type) array.opaque_type = source.opaque_type;
    return array;
  }
  const bool moves = where != source.view.device();
  if (auto tensor =
          type == source.view.dtype() && !moves ? new_tensor_like(source, shape) : std::nullopt) {
    object_ = tensor->origin;
    return *std::move(tensor);
  }
  const library& from = *source.from;
  const auto type_name = [&] {
    if (keeps_opaque_type) return source.opaque_type;
    // A type that restride cannot make is refused by the work, which says why.
    const bool is_libraries_own = type.is_opaque() && from.kind == library_kind::torch &&
                                  !PyUnicode_Check(request_.type.ptr());
    return is_libraries_own ? nb::borrow(request_.type) : nb::object{to_str(type.name())};
  };
  if (from.kind != library_kind::own && moves) {
    object_ = from.adapter.attr("empty_on")(to_str(where.to_string()), source.origin,
                                            to_tuple(shape), type_name());
  } else if (from.kind != library_kind::own) {
    static const nb::handle empty = interned("empty");
    object_ = from.adapter.attr(empty)(source.origin, to_tuple(shape), type_name());
    if (from.kind == library_kind::jax || object_.is_none()) adopter_ = &from;
  }
  if (!object_.is_none()) {
    operand array = take({operation, "out"}, object_);
    // Nobody else has seen it yet, and its adopter is made to wait.
    array.read_only = false;
    array.has_unknown_stream = false;
    return array;
  }
  queue_ptr home = stream.is_none() || moves ? source.home : to_queue(operation, stream, where);
  // A borrowed stream may be destroyed before the array is.
  if (!home || home->is_borrowed || home->stream.device() != where) home = default_queue(where);
  operand array = allocate(home, type, shape, uninitialized);
  if (keeps_opaque_type) array.opaque_type = source.opaque_type;
  return array;
}

nb::object destination::result() const {
  if (request_.rehearsal != nullptr) return nb::none();
  if (temporary_) {
    const std::array uses{use{&array_, access::create}, use{&*temporary_, access::read}};
    submission{request_.operation, uses}.run(
        [&](const stream& s) { copy(s, temporary_->view, array_.view); });
  }
  if (adopter_ == nullptr && !object_.is_none()) return object_;
  nb::object array = nb::cast(owned_operand{array_});
  return adopter_ == nullptr ? array : adopter_->adapter.attr("adopt")(like_, array);
}

}  // namespace restride::python
